"""Units that were read apart, as if one reader had gone through all the files."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tarazu.pipeline.documents.formats import document_columns
from tarazu.pipeline.documents.units import About, Unit, document_times
from tarazu.pipeline.settings.inputs import DocumentSettings
from tarazu.pipeline.storage.tables import numbers, read_table, with_columns


class Joined(NamedTuple):
    catalog: pa.Table
    drops: pa.Table
    formats: dict[str, str]
    parts: list[str]  # as the catalog numbers them


def join_units(
    units: Sequence[Unit], entries: Sequence[Path], settings: DocumentSettings
) -> Joined:
    """What only a whole file can tell is judged here: its columns, and the order in its dates."""
    catalogs, all_drops = [], []
    formats: dict[str, str] = {}
    parts: dict[str, int] = {}
    blocks = 0
    read = zip(units, entries, strict=True)
    for _, group in itertools.groupby(read, lambda pair: pair[0].sources[0].path):
        pieces = [_Piece.read(unit, entry, parts) for unit, entry in group]
        name = pieces[0].unit.sources[0].name
        if keys := dict.fromkeys(key for piece in pieces for key in piece.about.keys):
            document_columns(settings).require(list(keys), name)
        catalog, drops = _interleaved(pieces) if pieces[0].unit.turns > 1 else _end_to_end(pieces)
        if catalog["doubtful_time"].null_count < len(catalog):
            times = document_times(catalog["doubtful_time"], settings, name)
            catalog = with_columns(catalog, time=pc.coalesce(catalog["time"], times))
        block = numbers(catalog, "block") + np.int32(blocks)
        blocks = int(block.max(initial=blocks - 1)) + 1
        catalogs.append(with_columns(catalog, block=block).drop_columns("doubtful_time"))
        all_drops.append(drops)
        formats |= pieces[0].about.formats
    return Joined(pa.concat_tables(catalogs), pa.concat_tables(all_drops), formats, list(parts))


class _Piece(NamedTuple):
    unit: Unit
    about: About
    catalog: pa.Table
    drops: pa.Table

    @classmethod
    def read(cls, unit: Unit, entry: Path, parts: dict[str, int]) -> "_Piece":
        """Its parts are numbered as in `parts`, which gains the new ones."""
        about, catalog = About.of(entry), read_table(entry / "catalog")
        renumbered = np.array([parts.setdefault(p, len(parts)) for p in about.parts], np.int32)
        catalog = with_columns(catalog, part=renumbered[numbers(catalog, "part")])
        return cls(unit, about, catalog, read_table(entry / "drops"))


def _interleaved(pieces: list[_Piece]) -> tuple[pa.Table, pa.Table]:
    catalog = pa.concat_tables(piece.catalog for piece in pieces).sort_by("block")
    return catalog, pa.concat_tables(piece.drops for piece in pieces).sort_by("row")


def _end_to_end(pieces: list[_Piece]) -> tuple[pa.Table, pa.Table]:
    """Each piece numbered its blocks from 0, and a slice of a file its lines from 1."""
    catalogs, all_drops = [], []
    blocks = lines = 0
    for unit, _, catalog, drops in pieces:
        before = lines if unit.sources[0].span else 0
        block = numbers(catalog, "block") + np.int32(blocks)
        rows, dropped = numbers(catalog, "row") + before, numbers(drops, "row") + before
        catalogs.append(with_columns(catalog, row=rows, block=block))
        all_drops.append(with_columns(drops, row=dropped))
        blocks = int(block.max(initial=blocks - 1)) + 1
        lines = int(max(rows.max(initial=before), dropped.max(initial=before)))
    return pa.concat_tables(catalogs), pa.concat_tables(all_drops)
