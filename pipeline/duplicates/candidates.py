"""What the choice among rivals goes by: their buckets, and the shingles that confirm a match."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from tarazu.pipeline.compute.arrays import Array, where
from tarazu.pipeline.compute.executor import Executor
from tarazu.pipeline.corpus.corpus import Block, Corpus
from tarazu.pipeline.corpus.packs import Pack
from tarazu.pipeline.corpus.spill import Spill, spill
from tarazu.pipeline.duplicates.rivals import FIRST_BAND
from tarazu.pipeline.duplicates.shingles import shingle_runs, term_hashes
from tarazu.pipeline.storage.partitions import read_batches
from tarazu.pipeline.storage.tables import numbers, read_table


class Candidates(NamedTuple):
    """Rivals are numbered by their place among the rivals."""

    buckets: Array  # [rival, way]: a bucket that others may share, or -1
    wording: Array  # 0 unless the page is short
    figures: Array
    slot: Array  # the rival's row of shingles, if it has a band's bucket
    offsets: Array
    shingles: Array  # sorted and distinct within a row


def spill_shingles(
    corpus: Corpus, links: Path, width: int, scratch: Path, executor: Executor
) -> Spill:
    """Of the documents that share a band, in their order."""
    is_near = np.zeros(len(corpus), bool)
    for batch in read_batches(links, ["document", "way"]):
        is_near[numbers(batch, "document")[numbers(batch, "way") >= FIRST_BAND]] = True
    blocks = corpus.blocks_of(documents := where(is_near))
    return Spill(
        [scratch / block.path.stem for block in blocks],
        [np.searchsorted(documents, block.documents).astype(np.int32) for block in blocks],
        list(executor.map(partial(_spill_block, width, scratch), blocks)),
    )


def load_candidates(
    links: Path, rivals: Array, is_short: Array, shingles: Spill, scratch: Path
) -> Candidates:
    """`rivals` are the linked documents in ascending order."""
    table = read_table(links)
    rival, way = np.searchsorted(rivals, numbers(table, "document")), numbers(table, "way")
    buckets = np.full((len(rivals), max(way.max() + 1, FIRST_BAND)), -1, np.int32)
    buckets[rival, way] = pd.factorize(numbers(table, "bucket") * buckets.shape[1] + way)[0]
    near, (wording, figures) = way >= FIRST_BAND, np.zeros((2, len(rivals)), np.int64)
    wording[rival[near]] = numbers(table, "wording")[near] | 1
    figures[rival[near]] = numbers(table, "figures")[near]
    slot = np.cumsum(wording != 0) - 1
    runs = shingles.load(scratch) if near.any() else (np.zeros(1, np.int64), np.zeros(0, np.uint64))
    return Candidates(buckets, wording * is_short, figures, slot, *runs)


def _spill_block(width: int, scratch: Path, block: Block) -> Array:
    pack = Pack.read(block.path)
    bounds, values = shingle_runs(pack.offsets, pack.ids, block.rows, term_hashes(pack), width)
    for start, end in zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True):
        values[start:end].sort()  # NumPy's sort is several times quicker than numba's
    first = np.ones(len(values), bool)
    first[1:] = values[1:] != values[:-1]
    first[bounds[:-1]] = True
    spill(scratch, block, values[first])
    offsets: Array = np.append(0, np.cumsum(first))[bounds]
    return offsets
