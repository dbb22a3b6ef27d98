"""Each query's hits on each shard, under several plans in one pass over the corpus."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from tarazu.pipeline.compute.arrays import Array
from tarazu.pipeline.compute.executor import Executor
from tarazu.pipeline.compute.kernels import kernel
from tarazu.pipeline.corpus.bags import Bags, read_bags
from tarazu.pipeline.corpus.matching import Queries, QueryIndex, match, match_buffer
from tarazu.pipeline.corpus.packs import Block, Corpus

# Hits and term frequencies share a word, which halves the writes. So a job is kept under this
# many documents.
_HIT_BITS = 24
_ALIKE = 0.8


def shard_loads(
    corpus: Corpus, queries: Queries, plans: Sequence[Array], shards: int, executor: Executor
) -> list[Array]:
    """For each plan, [hits or summed term frequencies, query, shard]. Shard -1 is none."""
    # A plan that is another but for a few moves is counted as that one, plus what comes, less
    # what goes.
    columns: list[Array] = []
    whole: list[int] = []
    recipes = []
    for plan in plans:
        like = next((at for at in whole if (columns[at] == plan).mean() > _ALIKE), None)
        if like is None:
            whole.append(len(columns))
            recipes.append([len(columns)])
            columns.append(plan)
        else:
            recipes.append([like, len(columns), len(columns) + 1])
            columns += [np.where(plan != columns[like], side, -1) for side in (plan, columns[like])]
    placed = np.column_stack([column.astype(np.int16) for column in columns])

    # A job returns a large array, so each takes many blocks. Sums of integers have no order.
    count = min(len(corpus.blocks), max(2 * executor.workers, len(corpus) >> (_HIT_BITS - 2)))
    jobs = [[(b, placed[b.documents]) for b in corpus.blocks[at::count]] for at in range(count)]
    total = np.zeros((2, len(queries), len(columns) * shards), np.int64)
    for both in executor.map(partial(_tally_blocks, queries, shards), jobs):
        total[0] += both & (2**_HIT_BITS - 1)
        total[1] += both >> _HIT_BITS
    sums = np.split(total, len(columns), axis=2)
    return [sums[at] + sums[rest[0]] - sums[rest[1]] if rest else sums[at] for at, *rest in recipes]


def _tally_blocks(queries: Queries, shards: int, blocks: Sequence[tuple[Block, Array]]) -> Array:
    plans = blocks[0][1].shape[1]
    both = np.zeros((len(queries), plans * shards), np.int64)
    for block, placed in blocks:
        cells = np.where(placed < 0, -1, placed + shards * np.arange(plans)).astype(np.int32)
        _tally(read_bags(block, queries.vocabulary), queries.index, cells, both)
    return both


@kernel
def _tally(bags: Bags, index: QueryIndex, cells: Array, both: Array) -> None:
    found = match_buffer(index)
    for document in range(len(cells)):
        own = cells[document][cells[document] >= 0].astype(np.uint32)
        for at in range(match(bags, document, index, found) if len(own) else 0):
            query, value = found.queries[at], (np.int64(found.tf[at]) << _HIT_BITS) + 1
            for cell in own:
                both[query, cell] += value
