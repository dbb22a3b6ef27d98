"""One log file as a table of searches and a table of dropped rows."""

import hashlib
import itertools
import re
from collections.abc import Iterator
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from tarazu.pipeline.inputs import limits
from tarazu.pipeline.inputs.cells import ascii_digits, whole_number
from tarazu.pipeline.inputs.compression import CutShortError
from tarazu.pipeline.inputs.input_file import InputFile
from tarazu.pipeline.inputs.records import Drop, Record
from tarazu.pipeline.inputs.rejected import DROPS, drops_table
from tarazu.pipeline.inputs.times import TIME, parse_times
from tarazu.pipeline.logs.engine_requests import DETAILS
from tarazu.pipeline.logs.formats import read_records
from tarazu.pipeline.logs.searches import client_of, not_a_search
from tarazu.pipeline.messages.errors import InputError
from tarazu.pipeline.settings.inputs import LogSettings
from tarazu.pipeline.storage.tables import with_columns

_RAW = pa.schema(
    {
        "row": pa.int64(),
        "time": pa.string(),
        "query": pa.string(),
        "count": pa.int64(),
        "client": pa.int64(),  # a keyed hash, and 0 for nobody
        "by_address": pa.bool_(),
        "details": pa.struct(dict.fromkeys(DETAILS, pa.string())),
    }
)
_TOTALS = ("total", "totals", "grand total", "sum", "جمع", "جمع کل", "مجموع")
_BATCH = 100_000
_CLOCK_ALONE = re.compile(r"(?:1899-12-3[01]T|1900-01-01T)?(\d{1,2}:\d\d.*)")

_Search = tuple[int, str | None, str, int, int, bool, dict[str, str] | None]


def parse_log(
    file: InputFile, format: str, settings: LogSettings, secret: bytes
) -> tuple[pa.Table, pa.Table]:
    """The searches have the columns of `_RAW`, with `time` as an instant or null."""
    searches, drops = [_RAW.empty_table()], [DROPS.empty_table()]
    rows = _rows(file, format, settings, secret)
    while batch := list(itertools.islice(rows, _BATCH)):
        drops.append(drops_table([row for row in batch if isinstance(row, Drop)]))
        if kept := [row for row in batch if not isinstance(row, Drop)]:
            searches.append(pa.table(list(zip(*kept, strict=True)), schema=_RAW))
    table = pa.concat_tables(searches)
    if table["time"].null_count == len(table):
        return with_columns(table, time=pa.nulls(len(table), TIME)), pa.concat_tables(drops)
    texts = table["time"].fill_null("").combine_chunks()
    times = parse_times(texts, settings.timezone, settings.date_order, file.name, "log")
    bad = pc.is_null(times.instants)
    untimed = [table["row"], times.reasons, pa.repeat(True, len(table))]
    drops.append(pa.table(untimed, schema=DROPS).filter(bad))
    return with_columns(table, time=times.instants).filter(pc.invert(bad)), pa.concat_tables(drops)


def _rows(
    file: InputFile, format: str, settings: LogSettings, secret: bytes
) -> Iterator[_Search | Drop]:
    @lru_cache(maxsize=1 << 16)
    def pseudonym(client: str) -> int:
        digest = hashlib.blake2b(client.encode(errors="replace"), digest_size=8, key=secret)
        return int.from_bytes(digest.digest(), signed=True) if client else 0

    row = total = 0
    try:
        for record in read_records(file, format, settings):
            row = record.row
            if isinstance(record, Drop):
                yield record
            elif drop := not_a_search(record, settings):
                yield drop
            elif isinstance(count := _count(record, file), Drop):
                yield count
            elif count == total > 1 and record.fields["query"].strip().lower() in _TOTALS:
                yield Drop(row, "the total of the rows above", unreadable=False)
            else:
                total += count
                client, by_address = client_of(record.fields)
                query, time = record.fields["query"].strip(), _time(record.fields)
                yield row, time, query, count, pseudonym(client), by_address, _details(record)
    except CutShortError:
        if not row:
            raise
        yield Drop(row + 1, "the compressed file is cut short here")


def _details(record: Record) -> dict[str, str] | None:
    texts = {name: record.fields[name].strip() for name in record.fields.keys() & DETAILS.keys()}
    return {
        name: text.encode(errors="replace").decode() for name, text in texts.items() if text
    } or None


def _count(record: Record, file: InputFile) -> int | Drop:
    if (text := record.fields.get("count")) is None:
        return 1
    count = whole_number(text)
    if count is None and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", ascii_digits(text)):
        raise InputError(
            f"{file.name}, row {record.row}: the count {text.strip()} could have a decimal "
            "point or a thousands separator. Save the counts as plain whole numbers."
        )
    if count is None or count > limits.COUNT:
        return Drop(record.row, f"the count is not a whole number up to {limits.COUNT:,}")
    return count or Drop(record.row, "the count is 0", unreadable=False)


def _time(fields: dict[str, str]) -> str | None:
    """The time column, with the date column before it if it holds a clock's time alone."""
    time, date = fields.get("time"), fields.get("date")
    if time is not None and date is not None:
        if clock := _CLOCK_ALONE.fullmatch(ascii_digits(time)):
            time = f"{re.sub('[T ]00:00:00[.0]*$', '', date.strip())} {clock[1]}"
        elif len(time.strip()) < 8:  # a duration, then, and not a time
            time = None
    text = date if time is None else time
    return text and text.encode(errors="replace").decode()
