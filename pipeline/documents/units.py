"""The unit of reading: a large file, a share of one, or some small files."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from tarazu.pipeline.documents.blocks import BlockWriter
from tarazu.pipeline.documents.formats import detect_format, document_columns, read_records
from tarazu.pipeline.documents.texts import TextStore
from tarazu.pipeline.inputs.json_lines import json_rows
from tarazu.pipeline.inputs.json_objects import JsonObjects
from tarazu.pipeline.inputs.json_slices import json_slices
from tarazu.pipeline.inputs.parquet import open_parquet, read_batches
from tarazu.pipeline.inputs.sources import Source
from tarazu.pipeline.inputs.times import needs_order, parse_times
from tarazu.pipeline.settings.inputs import DocumentSettings
from tarazu.pipeline.storage.cache import Cache
from tarazu.pipeline.storage.digests import digest_of
from tarazu.pipeline.storage.files import write_json
from tarazu.pipeline.storage.tables import with_columns, write_table

_BLOCKS_A_UNIT = 4
_SMALL_FILE = 1 << 20
_FILES_A_UNIT = 256
_MOST_TURNS = 8  # each goes through the whole file, so more would gain little


@dataclass(frozen=True)
class Unit:
    """A file is cut between row groups or into slices. If it cannot be, several units take turns:
    each goes through the whole file, and parses and stores only its own blocks.
    """

    sources: tuple[Source, ...]
    groups: tuple[int, ...] | None = None
    turn: int = 0
    turns: int = 1


@dataclass(frozen=True)
class About:
    formats: dict[str, str]  # by file
    parts: list[str]  # as the catalog numbers them
    keys: list[str]  # those of a slice of JSON, which cannot tell by itself if one is missing

    @classmethod
    def of(cls, entry: Path) -> "About":
        return cls(**json.loads((entry / "about").read_bytes()))


@dataclass(frozen=True)
class UnitReader:
    """`cache` and `store` hold only what was read under the same settings."""

    settings: DocumentSettings
    block_bytes: int
    cache: Cache
    store: TextStore
    alone: bool  # whether there is one source in all

    def plan(self, sources: Sequence[Source], workers: int) -> list[Unit]:
        """Units in input order. A new small file changes its own unit, and not those after."""
        units: list[Unit] = []
        small: list[Source] = []
        bytes_a_turn = max(sum(source.size for source in sources) / workers, self.block_bytes)
        for source in sources:
            is_small = source.size < min(_SMALL_FILE, self.block_bytes) and not self.alone
            small += [source] * is_small
            if small and (not is_small or int(digest_of(source.name), 16) % _FILES_A_UNIT == 0):
                units.append(Unit(tuple(small)))
                small = []
            if not is_small:
                turns = min(max(1, round(source.size / bytes_a_turn)), _MOST_TURNS)
                with source.unchanged():
                    units += self._split(source, turns)
        return units + [Unit(tuple(small))] * bool(small)

    def __call__(self, unit: Unit) -> Path:
        """A cache entry with the unit's `catalog` and `drops`, and what is known `about` it."""
        files = [(source.name, source.digest, source.span) for source in unit.sources]
        key = [files, unit.groups, unit.turn, unit.turns, self.block_bytes, self.alone]
        return self.cache.entry(key, lambda folder: self._read(unit, digest_of(key), folder))

    def _split(self, source: Source, turns: int) -> list[Unit]:
        format = detect_format(source, self.settings, self.alone)
        if format == "json":
            slices = json_slices(source, self.settings.encoding, _BLOCKS_A_UNIT * self.block_bytes)
            if len(slices) > 1:
                return [Unit((piece,)) for piece in slices]
        if format in ("json", "csv", "warc"):
            return [Unit((source,), None, turn, turns) for turn in range(turns)]
        if format != "parquet":
            return [Unit((source,))]
        runs: list[list[int]] = [[]]
        size = 0
        with open_parquet(source) as file:
            for group in range(file.num_row_groups):
                if size >= _BLOCKS_A_UNIT * self.block_bytes:
                    runs, size = [*runs, []], 0
                runs[-1].append(group)
                size += file.metadata.row_group(group).total_byte_size
        return [Unit((source,), tuple(run)) for run in runs]

    def _read(self, unit: Unit, key: str, folder: Path) -> None:
        writer = BlockWriter(self.store, self.block_bytes, key, unit.turn, unit.turns)
        columns, formats = document_columns(self.settings), {}
        objects = JsonObjects(columns)
        for source in unit.sources:
            with source.unchanged():
                format = "json" if source.span else detect_format(source, self.settings, self.alone)
                formats[source.name] = format
                if format == "parquet":
                    for rows, drops in read_batches(source, columns, unit.groups):
                        writer.add(source.name, [rows, *drops])
                elif source.span:
                    writer.add(source.name, json_rows(source, objects, "utf-8"))
                else:
                    writer.add(source.name, read_records(source, format, self.settings))
        catalog, dropped = writer.close()
        texts, name = catalog["time"], unit.sources[0].name
        doubtful = pc.and_(needs_order(texts), not self.settings.date_order)
        times = document_times(pc.if_else(doubtful, None, texts), self.settings, name)
        catalog = with_columns(catalog, time=times, doubtful_time=pc.if_else(doubtful, texts, None))
        write_table(catalog, folder / "catalog", "none")
        write_table(dropped, folder / "drops")
        write_json(folder / "about", asdict(About(formats, writer.parts, list(objects.keys))))


def document_times(texts: pa.ChunkedArray, settings: DocumentSettings, file: str) -> pa.Array:
    """A time only ranks duplicates, so an unreadable one is none, and costs no row."""
    filled = texts.fill_null("").combine_chunks()
    return parse_times(filled, "UTC", settings.date_order, file, "documents").instants
