"""What one worker reads at a time: a large file, a share of one, or some small files."""

import itertools
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tarazu.pipeline.documents.blocks import BlockWriter
from tarazu.pipeline.documents.columns import document_columns
from tarazu.pipeline.documents.formats import TABLES, detect_format, read_items
from tarazu.pipeline.documents.items import Item, first_rows
from tarazu.pipeline.documents.page_cache import PageCache
from tarazu.pipeline.inputs.input_file import open_input
from tarazu.pipeline.inputs.parquet import open_parquet, read_batches
from tarazu.pipeline.inputs.readings import Reading
from tarazu.pipeline.inputs.sources import Source
from tarazu.pipeline.inputs.times import needs_order, parse_times
from tarazu.pipeline.settings.inputs import DocumentSettings
from tarazu.pipeline.storage.cache import Cache
from tarazu.pipeline.storage.digests import digest_of
from tarazu.pipeline.storage.files import write_json
from tarazu.pipeline.storage.tables import numbers, part_name, read_table, with_columns, write_table

_BLOCKS_A_UNIT = 4
_BATCHES_A_BLOCK = 24
_SMALL_FILE = 1 << 20
_FILES_A_UNIT = 256
_MOST_TURNS = 8  # each goes through the whole file, so more would gain little


@dataclass(frozen=True)
class Unit:
    """A Parquet file is cut between row groups. With any other large file, units take turns.

    With two turns, both go through the whole file. One parses and writes blocks 0, 2, 4 and so
    on, and the other the rest.
    """

    sources: tuple[Source, ...]
    row_groups: tuple[int, ...] | None = None
    turn: int = 0
    turns: int = 1


@dataclass(frozen=True)
class UnitReader:
    """`cache` and `pages` hold only what was read under the same settings."""

    settings: DocumentSettings
    block_bytes: int
    cache: Cache
    pages: PageCache
    alone: bool  # whether there is one source in all
    most_rows: int | None = None  # to read of each file

    def plan(self, sources: Sequence[Source], workers: int) -> list[Unit]:
        """Units in input order. A new small file changes its own unit, and not those after."""
        units: list[Unit] = []
        small: list[Source] = []
        bytes_a_turn = max(sum(source.size for source in sources) / workers, self.block_bytes)
        for source in sources:
            if is_small := source.size < min(_SMALL_FILE, self.block_bytes) and not self.alone:
                small.append(source)
            if small and (not is_small or int(digest_of(source.name), 16) % _FILES_A_UNIT == 0):
                units.append(Unit(tuple(small)))
                small = []
            if not is_small:
                turns = min(max(1, round(source.size / bytes_a_turn)), _MOST_TURNS)
                units += self._split(source, turns)
        return [*units, Unit(tuple(small))] if small else units

    def __call__(self, unit: Unit) -> Path:
        """A cache entry with the unit's texts, its catalog, its drops and its files' readings."""
        files = [(source.name, source.digest) for source in unit.sources]
        key = [files, unit.row_groups, unit.turn, unit.turns, self.block_bytes, self.alone]
        return self.cache.entry([*key, self.most_rows], lambda folder: self._read(unit, folder))

    def _split(self, source: Source, turns: int) -> list[Unit]:
        if self.most_rows:
            return [Unit((source,))]
        with open_input(source, self.settings.encoding) as file:
            format = detect_format(file, self.settings, self.alone)
            if format != "parquet":
                turns = turns if format in ("json", "csv", "tagged", "warc") else 1
                return [Unit((source,), None, turn, turns) for turn in range(turns)]
            runs: list[list[int]] = [[]]
            size = 0
            with open_parquet(file) as parquet:
                for group in range(parquet.num_row_groups):
                    if size >= _BLOCKS_A_UNIT * self.block_bytes:
                        runs, size = [*runs, []], 0
                    runs[-1].append(group)
                    size += parquet.metadata.row_group(group).total_byte_size
        return [Unit((source,), tuple(run)) for run in runs]

    def _read(self, unit: Unit, folder: Path) -> None:
        writer = BlockWriter(folder, self.pages, self.block_bytes, unit.turn, unit.turns)
        settings, readings = self.settings, {}
        for source in unit.sources:
            with open_input(source, settings.encoding) as file:
                format = detect_format(file, settings, self.alone)
                items: Iterable[Item]
                if format == "parquet":
                    batches = read_batches(file, document_columns(settings), unit.row_groups)
                    items = (item for rows, drops in batches for item in (rows, *drops))
                else:
                    items = read_items(file, format, settings, self.block_bytes // _BATCHES_A_BLOCK)
                strip_html = settings.strip_html and format in TABLES and not source.is_crawled
                writer.add(file.name, first_rows(items, self.most_rows), strip_html)
                readings[file.name] = Reading.of(file, format)
        catalog, dropped = writer.close()
        texts, name = catalog["time"], unit.sources[0].name
        doubtful = pc.and_(needs_order(texts), not settings.date_order)
        times = _times(pc.if_else(doubtful, None, texts), settings, name)
        catalog = with_columns(catalog, time=times, doubtful_time=pc.if_else(doubtful, texts, None))
        write_table(catalog, folder / "catalog", "none")
        write_table(dropped, folder / "drops")
        write_json(folder / "readings", readings)


class Joined(NamedTuple):
    catalog: pa.Table
    drops: pa.Table
    parts: list[Path]  # the texts, as the catalog numbers them
    readings: dict[str, Reading]  # by file


def join_units(
    units: Sequence[Unit], entries: Sequence[Path], settings: DocumentSettings
) -> Joined:
    """What the units read, as if one reader had gone through all the files."""
    catalogs = []
    readings: dict[str, Reading] = {}
    parts: list[Path] = []
    read = zip(units, entries, strict=True)
    for source, group in itertools.groupby(read, lambda pair: pair[0].sources[0]):
        tables = []
        paths: list[tuple[tuple[int, ...], int, Path]] = []  # these sort in the file's order
        for unit, entry in group:
            table = read_table(entry / "catalog")
            blocks, block_of = np.unique(numbers(table, "part"), return_inverse=True)
            tables.append(with_columns(table, part=block_of + len(paths)))
            paths += [(unit.row_groups or (), at, entry / part_name(at)) for at in blocks]
            stored = json.loads((entry / "readings").read_bytes())
            readings |= {name: Reading(*reading) for name, reading in stored.items()}
        order = sorted(range(len(paths)), key=paths.__getitem__)
        catalog = pa.concat_tables(tables)
        part = (np.argsort(order) + len(parts)).astype(np.int32)[numbers(catalog, "part")]
        catalog = with_columns(catalog, part=part)
        if unit.turns > 1:
            catalog = catalog.sort_by("part")
        if catalog["doubtful_time"].null_count < len(catalog):
            # Only the whole file can tell whether 03/04/2024 has the day or the month first.
            times = _times(catalog["doubtful_time"], settings, source.name)
            catalog = with_columns(catalog, time=pc.coalesce(catalog["time"], times))
        catalogs.append(catalog.drop_columns("doubtful_time"))
        parts += [paths[at][-1] for at in order]
    drops = pa.concat_tables(read_table(entry / "drops") for entry in entries)
    return Joined(pa.concat_tables(catalogs), drops, parts, readings)


def _times(texts: pa.ChunkedArray, settings: DocumentSettings, file: str) -> pa.Array:
    """A time only ranks duplicates, so an unreadable one is null, and costs no row."""
    filled = texts.fill_null("").combine_chunks()
    return parse_times(filled, "UTC", settings.date_order, file, "documents").instants
