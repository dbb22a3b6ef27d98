"""Excel workbooks: every sheet that has the needed columns."""

import io
import itertools
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from tarazu.pipeline.inputs.cells import cell_text
from tarazu.pipeline.inputs.columns import Columns, pick
from tarazu.pipeline.inputs.records import Drop, Record, Records
from tarazu.pipeline.inputs.sources import Source
from tarazu.pipeline.inputs.streams import open_bytes, refuse_expansion
from tarazu.pipeline.messages.errors import InputError, TarazuError

_PREAMBLE = 30


def read_excel(source: Source, columns: Columns) -> Records:
    """Rows are numbered on through the sheets, so the first sheet's are Excel's own numbers."""
    with open_bytes(source) as stream:
        file = io.BytesIO(stream.read())
    try:
        with zipfile.ZipFile(file) as archive:
            refuse_expansion(source, sum(member.file_size for member in archive.infolist()))
        yield from _records(_sheets(file), source, columns)
    except TarazuError:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise InputError(
            f"{source.name} is not a readable Excel workbook: {error}. "
            "If it is an archive, unpack it."
        ) from None


def _sheets(file: io.BytesIO) -> Iterator[Iterator[list[str]]]:
    import openpyxl

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of styles and extensions, which are not read
        workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()  # some writers state a range that leaves rows out
        yield (_texts(row) for row in sheet.iter_rows(values_only=True))


def _texts(row: tuple[Any, ...]) -> list[str]:
    return [cell_text(cell).replace("_x000D_", "") for cell in row]


def _records(sheets: Iterator[Iterator[list[str]]], source: Source, columns: Columns) -> Records:
    number, found = 0, False
    names: list[str] = []
    for rows in sheets:
        start = list(itertools.islice(rows, _PREAMBLE))
        at = columns.header_among(start)
        if at is None:
            names = names or max(start, key=lambda row: sum(map(bool, row)), default=[])
        layout = None if at is None else columns.require(start[at], source.name)
        header = [] if at is None else start[at]
        skipped = 0 if at is None else at + 1
        found |= at is not None
        number += skipped
        for cells in itertools.chain(start[skipped:], rows):
            number += 1
            if not "".join(cells).strip() or cells == header:
                continue
            if layout is None:
                yield Drop(number, f"on a sheet with no {columns.essential[0]} column", False)
            else:
                yield Record(number, pick(layout, cells + [""] * (len(header) - len(cells))))
    if not found:
        raise columns.missing(names, source.name)
