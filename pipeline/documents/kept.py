"""`documents.parquet` as it is published: the parts without the rows that were dropped."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from pipeline.arrays import groups_of
from pipeline.engines import Engine
from pipeline.tables import numbers, part_name, read_table, with_columns, write_table

_ALWAYS = ["doc_id", "url", "title", "text"]
_FROM_DUMPS = ["engine_source", "engine_version"]
_FROM_CATALOG = ("time", "shard", "routing")


@dataclass(frozen=True)
class _Job:
    source: Path
    target: Path
    columns: list[str]
    entries: pa.Table


def write_kept(parts: Path, catalog: pa.Table, target: Path, engine: Engine) -> None:
    """Write the documents of `catalog`, with each optional column that any of them has."""
    filled = [name for name in _FROM_CATALOG if catalog[name].null_count < len(catalog)]
    columns = _ALWAYS + _FROM_DUMPS * ("routing" in filled)
    entries = catalog.select(["place", *filled])
    jobs = [
        _Job(parts / part_name(number), target / part_name(number), columns, entries.take(rows))
        for number, rows in groups_of(numbers(catalog, "part"))
    ]
    list(engine.map(_write_part, jobs))


def _write_part(job: _Job) -> None:
    rows = read_table(job.source, job.columns).take(job.entries["place"])
    extra = {name: job.entries[name] for name in job.entries.column_names[1:]}
    write_table(with_columns(rows, **extra), job.target)
