"""The catalog and the stored texts as one table, as `documents.parquet` is published."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa

from tarazu.pipeline.compute.arrays import groups_of
from tarazu.pipeline.compute.executor import Executor
from tarazu.pipeline.documents.texts import read_texts
from tarazu.pipeline.storage.tables import numbers, part_name, write_table

_ALWAYS = ["doc_id", "url", "title", "text"]
_FROM_DUMPS = ["engine_source", "engine_version"]
_IF_FILLED = ("time", "shard", "routing")


@dataclass(frozen=True)
class Part:
    number: int
    texts: Path
    columns: list[str]
    listed: pa.Table
    places: pa.Table

    def read(self) -> pa.Table:
        stored = [name for name in self.columns if name not in self.listed.column_names]
        texts = read_texts(self.texts, self.places, stored)
        return pa.table({n: (texts if n in stored else self.listed)[n] for n in self.columns})


def document_parts(catalog: pa.Table, places: pa.Table, texts: Path) -> Iterator[Part]:
    """The documents of `catalog`, with each optional column that any of them has."""
    filled = [name for name in _IF_FILLED if catalog[name].null_count < len(catalog)]
    columns = _ALWAYS + (_FROM_DUMPS if "routing" in filled else []) + filled
    listed = catalog.select(["doc_id", "url", *filled]).combine_chunks()
    for number, rows in groups_of(numbers(places, "part")):
        yield Part(number, texts, columns, listed.take(rows), places.take(rows))


def write_kept(
    catalog: pa.Table, places: pa.Table, texts: Path, target: Path, executor: Executor
) -> None:
    list(executor.map(partial(_write_part, target), list(document_parts(catalog, places, texts))))


def _write_part(target: Path, part: Part) -> None:
    write_table(part.read(), target / part_name(part.number))
