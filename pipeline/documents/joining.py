"""Units that were read apart, as if one reader had gone through all the files."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.documents.units import About, Unit
from pipeline.inputs.columns import Columns
from pipeline.tables import numbers, read_table, with_columns


class Joined(NamedTuple):
    catalog: pa.Table
    drops: pa.Table
    formats: dict[str, str]
    parts: list[str]  # as the catalog numbers them


def join_units(units: Sequence[Unit], entries: Sequence[Path], columns: Columns) -> Joined:
    """Each unit numbered its blocks and parts from 0, and a slice of a file its lines from 1."""
    catalogs, all_drops = [], []
    formats: dict[str, str] = {}
    parts: dict[str, int] = {}
    keys: dict[str, list[str]] = defaultdict(list)
    blocks = lines = 0
    for unit, entry in zip(units, entries, strict=True):
        source, about = unit.sources[0], About.of(entry)
        catalog, drops = read_table(entry / "catalog"), read_table(entry / "drops")
        before = lines if source.span and source.span[0] else 0
        renumbered = np.array([parts.setdefault(p, len(parts)) for p in about.parts], np.int32)
        block = numbers(catalog, "block") + np.int32(blocks)
        rows, dropped = numbers(catalog, "row") + before, numbers(drops, "row") + before
        catalogs.append(
            with_columns(catalog, row=rows, block=block, part=renumbered[numbers(catalog, "part")])
        )
        all_drops.append(with_columns(drops, row=dropped))
        blocks = int(block.max(initial=blocks - 1)) + 1
        lines = int(max(rows.max(initial=before), dropped.max(initial=before)))
        formats |= about.formats
        keys[source.name] += about.keys
    for name, seen in keys.items():
        if seen:
            columns.require(list(dict.fromkeys(seen)), name)
    return Joined(pa.concat_tables(catalogs), pa.concat_tables(all_drops), formats, list(parts))
