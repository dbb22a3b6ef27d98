"""LSH candidates: documents that share a band with another, and their shingles for checking."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from tarazu.pipeline.compute.arrays import Array
from tarazu.pipeline.compute.executor import Executor
from tarazu.pipeline.corpus.packs import Block, Corpus, Pack
from tarazu.pipeline.corpus.spill import Spill, spill
from tarazu.pipeline.duplicates.minhash import banding
from tarazu.pipeline.duplicates.shingles import shingle_runs, term_hashes
from tarazu.pipeline.settings.placement import DedupeSettings


class Candidates(NamedTuple):
    """`slot` gives each document's row in the other arrays, or -1."""

    slot: Array
    buckets: Array  # [row, band]: a bucket that others share, or -1
    wording: Array  # 0 unless the page is short
    figures: Array
    offsets: Array
    shingles: Array  # sorted and distinct within a row


def no_candidates(documents: int) -> Candidates:
    none = np.zeros(0, np.uint64)
    slot = np.full(documents, -1, np.int32)
    return Candidates(slot, np.zeros((0, 0), np.int32), none, none, np.zeros(1, np.int64), none)


def find_candidates(
    corpus: Corpus, signatures: Path, settings: DedupeSettings, scratch: Path, executor: Executor
) -> Candidates:
    column = partial(_column, corpus.blocks, signatures)
    numbers = np.arange(banding(settings.threshold)[0])
    jobs = np.array_split(numbers, min(executor.workers, len(numbers)))
    bands, count = [], 0
    for found in executor.map(partial(_shared_buckets, column, corpus.lengths > 0), jobs):
        for members, bucket in found:
            bands.append((members, bucket + count))
            count += int(bucket.max(initial=-1)) + 1
    documents = np.unique(np.concatenate([members for members, _ in bands]))
    if not len(documents):
        return no_candidates(len(corpus))
    slot = np.full(len(corpus), -1, np.int32)
    slot[documents] = np.arange(len(documents))
    buckets = np.full((len(documents), len(bands)), -1, np.int32)
    for band, (members, bucket) in enumerate(bands):
        buckets[slot[members], band] = bucket

    blocks = corpus.blocks_of(documents)
    bounds = list(executor.map(partial(_spill_shingles, settings.shingle, scratch), blocks))
    offsets, shingles = (
        Spill.of(scratch, blocks, bounds, len(corpus)).select(documents).load(scratch)
    )
    short = corpus.lengths[documents] < settings.short_terms
    wording = np.where(short, column("wording")[documents] | np.uint64(1), np.uint64(0))
    return Candidates(slot, buckets, wording, column("figures")[documents], offsets, shingles)


def _column(blocks: list[Block], signatures: Path, name: str) -> Array:
    values = np.empty(sum(len(block.rows) for block in blocks), np.uint64)
    for block in blocks:
        with pq.ParquetFile(signatures / block.path.name) as file:
            values[block.documents] = file.read([name])[name].to_numpy()[block.rows]
    return values


def _shared_buckets(
    column: Callable[[str], Array], has_terms: Array, bands: Array
) -> list[tuple[Array, Array]]:
    """For each band, the documents whose key another has too, and those keys numbered from 0."""
    found = []
    for band in bands:
        codes = pd.factorize(column(f"band_{band}"))[0]
        members = np.flatnonzero((np.bincount(codes)[codes] > 1) & has_terms)
        found.append((members, pd.factorize(codes[members])[0]))
    return found


def _spill_shingles(width: int, scratch: Path, block: Block) -> Array:
    pack = Pack.read(block.path)
    bounds, values = shingle_runs(pack.offsets, pack.ids, block.rows, term_hashes(pack), width)
    for start, end in zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True):
        values[start:end].sort()  # NumPy's sort is several times quicker than numba's
    first = np.ones(len(values), bool)
    first[1:] = values[1:] != values[:-1]
    first[bounds[:-1]] = True
    return spill(scratch, block, np.append(0, np.cumsum(first))[bounds], values[first])
