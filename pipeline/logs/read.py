"""All the log's files as one table. A file is parsed once, whatever it is renamed to."""

import json
import secrets
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import pyarrow as pa

from tarazu.pipeline.compute.executor import Executor
from tarazu.pipeline.inputs.input_file import open_input
from tarazu.pipeline.inputs.rejected import (
    all_rejected,
    commonest_reason,
    refuse_unreadable,
    rejected,
)
from tarazu.pipeline.inputs.sources import Source
from tarazu.pipeline.inputs.tabular import TABLE_SUFFIXES
from tarazu.pipeline.logs.engine_requests import one_row_a_request
from tarazu.pipeline.logs.formats import detect_format
from tarazu.pipeline.logs.parse import parse_log
from tarazu.pipeline.logs.repeats import repeated_starts
from tarazu.pipeline.logs.requests import NOT_A_SEARCH
from tarazu.pipeline.messages.errors import InputError
from tarazu.pipeline.settings.inputs import LogSettings
from tarazu.pipeline.storage.cache import Cache
from tarazu.pipeline.storage.files import write_json
from tarazu.pipeline.storage.tables import read_table, with_columns, write_table


@dataclass(frozen=True)
class _File:
    source: Source
    format: str
    guessed_encoding: str | None
    searches: pa.Table
    drops: pa.Table

    @property
    def timed(self) -> bool:
        return bool(len(self.searches) > self.searches["time"].null_count)


def read_log(
    sources: Sequence[Source], settings: LogSettings, cache: Cache, executor: Executor
) -> tuple[pa.Table, pa.Table, dict[str, int]]:
    """The searches with their `source`, the rejected rows, and the files by guessed encoding."""
    # Addresses are too few to hide behind a plain hash, so the cache hashes them with a secret.
    key = cache.entry("secret", _write_secret)
    secret = bytes.fromhex(json.loads((key / "secret").read_bytes()))
    distinct = list({source.digest: source for source in reversed(sources)}.values())[::-1]
    entries = list(executor.map(partial(_parse, settings, secret, cache), distinct))
    cache.keep_only([key, *entries])
    entry_of = {source.digest: entry for source, entry in zip(distinct, entries, strict=True)}
    files = [_load(source, entry_of[source.digest]) for source in sources]
    searches, dropped = [], []
    for file, (skipped, reason) in zip(files, _rows_to_skip(files), strict=True):
        name = file.source.name
        if not skipped or skipped < len(file.searches):
            refuse_unreadable(name, len(file.searches), file.drops, settings)
        drops, rows = (
            with_columns(table, source=pa.repeat(name, len(table)))
            for table in (file.drops, file.searches)
        )
        dropped += [rejected(drops, drops["reason"]), rejected(rows.slice(0, skipped), reason)]
        searches.append(rows.slice(skipped))
    table, repeated = one_row_a_request(pa.concat_tables(searches), settings)
    lost = all_rejected([*dropped, repeated])
    if not len(table):
        raise no_usable_row(sources[0].name if len(sources) == 1 else "The log", lost)
    return table, lost, dict(Counter(filter(None, (file.guessed_encoding for file in files))))


def no_usable_row(name: str, dropped: pa.Table) -> InputError:
    if not len(dropped):
        return InputError(f"{name} has no rows.")
    reason = commonest_reason(dropped)
    message = f"{name} has no usable row. Most often: {reason}."
    if NOT_A_SEARCH in reason:
        message += " Name the query's URL parameter with log.query_parameter."
    return InputError(message)


def _write_secret(folder: Path) -> None:
    (folder / "secret").touch(0o600)
    (folder / "secret").write_text(json.dumps(secrets.token_hex()))


def _parse(settings: LogSettings, secret: bytes, cache: Cache, source: Source) -> Path:
    def write(folder: Path) -> None:
        with open_input(source, settings.encoding) as file:
            format = detect_format(file, settings)
            searches, drops = parse_log(file, format, settings, secret)
        write_table(searches, folder / "searches.parquet")
        write_table(drops, folder / "drops.parquet")
        write_json(folder / "about", [format, file.guessed_encoding])

    reading = asdict(replace(settings, max_unreadable=0, held_out_day=""))
    return cache.entry([source.digest, reading, secret.hex()], write)


def _load(source: Source, entry: Path) -> _File:
    format, encoding = json.loads((entry / "about").read_bytes())
    tables = (read_table(entry / name) for name in ("searches.parquet", "drops.parquet"))
    return _File(source, format, encoding, *tables)


def _rows_to_skip(files: list[_File]) -> list[tuple[int, str]]:
    """How many of each file's first searches are not to count, and why."""
    skipped = [(0, "")] * len(files)
    for at, (rows, other) in repeated_starts([file.searches for file in files]).items():
        skipped[at] = rows, f"already read in {files[other].source.name}"
    timed = next((file for file in files if file.timed), None)
    for at, file in enumerate(files):
        if timed and len(file.searches) and not file.timed:
            if file.format != "lines" or file.source.suffix in TABLE_SUFFIXES:
                raise InputError(
                    f"{file.source.name} has no times, and {timed.source.name} has. "
                    "Move one out of the log, or name the column with log.time_column."
                )
            skipped[at] = len(file.searches), "not a query log: plain text among files with times"
    return skipped
