"""The formats that can hold any table: logs and documents both come in them."""

from collections.abc import Callable

from tarazu.pipeline.inputs.columns import Columns
from tarazu.pipeline.inputs.delimited import read_delimited
from tarazu.pipeline.inputs.excel import read_excel
from tarazu.pipeline.inputs.json_lines import read_json
from tarazu.pipeline.inputs.parquet import read_parquet
from tarazu.pipeline.inputs.records import Records, parsed
from tarazu.pipeline.inputs.sources import Source
from tarazu.pipeline.inputs.streams import head
from tarazu.pipeline.messages.errors import InputError

TABLE_SUFFIXES = {
    ".csv": "csv",
    ".tsv": "csv",
    ".jsonl": "json",
    ".ndjson": "json",
    ".parquet": "parquet",
    ".xlsx": "excel",
}


def binary_table_format(source: Source) -> str | None:
    """`parquet` or `excel`, if the file's first bytes say so."""
    start = head(source, 4096)
    if start.startswith(b"\xd0\xcf\x11\xe0") and source.suffix in (".xls", ".xlsx"):
        raise InputError(f"{source.name} is an old or locked workbook. Save it as .xlsx or CSV.")
    if start[257:262] == b"ustar":
        raise InputError(f"{source.name} is a tar archive. Unpack it, and give the folder.")
    if start.startswith(b"PAR1"):
        return "parquet"
    zipped = start.startswith(b"PK\x03\x04")
    return "excel" if zipped and (b"xl/" in start or source.suffix == ".xlsx") else None


def read_rows(
    source: Source, format: str, columns: Columns, encoding: str = "", *, prose: bool = False
) -> Records:
    readers: dict[str, Callable[[], Records]] = {
        "parquet": lambda: read_parquet(source, columns),
        "excel": lambda: read_excel(source, columns),
        "json": lambda: parsed(read_json(source, columns, encoding)),
        "csv": lambda: read_delimited(source, columns, encoding, prose=prose),
    }
    return readers[format]()
