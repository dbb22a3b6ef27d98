"""Parquet files, as batches of text columns by role."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.errors import InputError
from pipeline.inputs.cells import cell_text
from pipeline.inputs.columns import Columns
from pipeline.inputs.lines import bad_bytes, undecoded
from pipeline.inputs.records import Drop, Record, Records
from pipeline.inputs.sources import Source
from pipeline.inputs.streams import open_bytes, refuse_expansion
from pipeline.inputs.utf8 import is_utf8

_BATCH = 1024


@contextmanager
def open_parquet(source: Source) -> Iterator[pq.ParquetFile]:
    with open_bytes(source) as stream, source.path.open("rb") as raw:
        packed = raw.read(4) != stream.peek(4)[:4]
        where = pa.BufferReader(stream.read()) if packed else source.path
    try:
        with pq.ParquetFile(where, buffer_size=1 << 20, pre_buffer=False) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            refuse_expansion(source, sum(group.total_byte_size for group in groups))
            yield file
    except (pa.ArrowException, OSError, UnicodeError) as error:
        if getattr(error, "errno", None):  # the disk's fault, not the file's
            raise
        reason = str(error).strip().splitlines()[0].rstrip(".")
        raise InputError(f"{source.name} is not a readable Parquet file: {reason}.") from None


def read_batches(
    source: Source, columns: Columns, groups: Sequence[int] | None = None
) -> Iterator[tuple[pa.Table, list[Drop]]]:
    """Tables with a `row` column and a text column for each role, and the rows left out."""
    with open_parquet(source) as file:
        names = file.schema_arrow.names
        layout = columns.require(names, source.name)
        wanted = sorted({names[at] for positions in layout.values() for at in positions})
        row = 1 + sum(file.metadata.row_group(at).num_rows for at in range(min(groups or [0])))
        for batch in file.iter_batches(_BATCH, groups, wanted, use_threads=False):
            bad: set[int] = set()
            texts = {name: _as_text(batch[name], bad) for name in wanted}
            roles = {role: _joined([texts[names[i]] for i in at]) for role, at in layout.items()}
            table = pa.table({"row": pa.arange(row, row + len(batch)), **roles})
            if bad:
                table = table.filter([at not in bad for at in range(len(batch))])
            yield table, [bad_bytes(row + at) for at in sorted(bad)]
            row += len(batch)


def read_parquet(source: Source, columns: Columns) -> Records:
    for table, drops in read_batches(source, columns):
        yield from drops
        for fields in table.to_pylist():
            yield Record(fields.pop("row"), fields)


def _joined(texts: list[pa.Array]) -> pa.Array:
    return texts[0] if len(texts) == 1 else pc.binary_join_element_wise(*texts, "\n")


def _as_text(column: pa.Array, bad: set[int]) -> pa.Array:
    """The column as strings with no nulls. Rows that are not UTF-8 are added to `bad`."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _as_text(column.dictionary_decode(), bad)
    if pa.types.is_timestamp(kind) and kind.tz:
        column = column.cast(pa.timestamp(kind.unit, "UTC"))
    if pa.types.is_integer(kind) or pa.types.is_temporal(kind):
        return column.cast(pa.string()).fill_null("")
    if "string" in str(kind) and not pa.types.is_nested(kind):
        column = column.cast(pa.string())
        if is_utf8(column):
            return column.fill_null("") if column.null_count else column
        column = column.view(pa.binary())
    texts = [cell_text(value) for value in column.to_pylist()]
    bad.update(at for at, text in enumerate(texts) if undecoded(text))
    return pa.array(["" if undecoded(text) else text for text in texts], pa.string())
