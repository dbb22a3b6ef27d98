"""Documents as bags of words: their distinct terms within a vocabulary, with frequencies."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tarazu.pipeline.compute.arrays import Array, offsets_of
from tarazu.pipeline.compute.executor import Executor
from tarazu.pipeline.compute.kernels import kernel
from tarazu.pipeline.corpus.packs import Block, Pack


class Bags(NamedTuple):
    """A bag lists its terms as the document first uses them, whatever the pack or vocabulary."""

    offsets: Array
    terms: Array
    tf: Array


def read_bags(block: Block, vocabulary: pa.Array) -> Bags:
    pack = Pack.read(block.path)
    places = pack.places_in(vocabulary)
    bags = Bags(*_count(pack.offsets, pack.ids, block.rows, places, len(vocabulary)))
    if block.marks is None:
        return bags
    marks = pc.index_in(block.marks, vocabulary).fill_null(-1).to_numpy()
    ends = bags.offsets[1:][marks >= 0]
    terms, tf = np.insert(bags.terms, ends, marks[marks >= 0]), np.insert(bags.tf, ends, 1)
    return Bags(bags.offsets + offsets_of(marks >= 0), terms, tf)


def document_frequencies(
    blocks: Sequence[Block], vocabulary: pa.Array, executor: Executor
) -> Array:
    """For each term of `vocabulary`, the number of documents that have it."""
    df = np.zeros(len(vocabulary), np.int64)
    for counts in executor.map(partial(_block_frequencies, vocabulary), blocks):
        df += counts
    return df


def _block_frequencies(vocabulary: pa.Array, block: Block) -> Array:
    return np.bincount(read_bags(block, vocabulary).terms, minlength=len(vocabulary))


@kernel
def _count(
    starts: Array, ids: Array, rows: Array, places: Array, vocabulary: int
) -> tuple[Array, Array, Array]:
    room = 1
    for row in rows:
        room += min(starts[row + 1] - starts[row], vocabulary + 1)
    offsets = np.zeros(len(rows) + 1, np.int64)
    terms, tf = np.empty(room, np.int32), np.empty(room, np.int32)
    seen = np.zeros(vocabulary + 1, np.int32)  # the last cell takes the terms outside it
    end = 0
    for number, row in enumerate(rows):
        seen[vocabulary] = 1
        for at in range(starts[row], starts[row + 1]):
            term = places[ids[at]]
            # Written always and kept only if new: a branch here would be mispredicted often.
            terms[end] = term
            end += seen[term] == 0
            seen[term] += 1
        for at in range(offsets[number], end):
            tf[at], seen[terms[at]] = seen[terms[at]], 0
        offsets[number + 1] = end
    return offsets, terms[:end], tf[:end]
