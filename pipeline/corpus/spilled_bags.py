"""The corpus's bags of words on disk, from where any worker can load any set of documents."""

from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from tarazu.pipeline.compute.arrays import Array
from tarazu.pipeline.compute.executor import Executor
from tarazu.pipeline.corpus.bags import Bags, read_bags
from tarazu.pipeline.corpus.packs import Block, Corpus
from tarazu.pipeline.corpus.spill import Spill, spill

_POSTING = np.dtype([("term", np.int32), ("tf", np.int32)])


def spill_bags(
    corpus: Corpus, vocabulary: pa.Array, folder: Path, executor: Executor
) -> tuple[Spill, Array]:
    """The bags within `vocabulary`, and each of its terms' document frequency."""
    df, offsets = np.zeros(len(vocabulary), np.int64), []
    for bounds, counts in executor.map(partial(_spill_block, vocabulary, folder), corpus.blocks):
        offsets.append(bounds)
        df += counts
    return Spill.of(folder, corpus.blocks, offsets, len(corpus)), df


def load_bags(spilled: Spill) -> Bags:
    offsets, values = spilled.load()
    postings = values.view(_POSTING)
    return Bags(offsets, postings["term"].copy(), postings["tf"].copy())


def _spill_block(vocabulary: pa.Array, folder: Path, block: Block) -> tuple[Array, Array]:
    bags = read_bags(block, vocabulary)
    postings = np.empty(len(bags.terms), _POSTING)
    postings["term"], postings["tf"] = bags.terms, bags.tf
    df = np.bincount(bags.terms, minlength=len(vocabulary)).astype(np.int32)
    return spill(folder, block, bags.offsets, postings.view(np.int64)), df
