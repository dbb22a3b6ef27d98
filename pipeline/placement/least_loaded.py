"""The greedy rule that several strategies share."""

import heapq

import numpy as np

from tarazu.pipeline.compute.arrays import Array, slices_of
from tarazu.pipeline.compute.kernels import kernel


def extend(start: Array, documents: Array, amounts: Array | None, loads: Array) -> Array:
    """`start`, with each of `documents` in turn in the first bin that has the least load.

    Without `amounts`, each document adds 1.
    """
    plan, held = start.copy(), loads.astype(float)
    for run in slices_of(len(documents)):
        some = documents[run]
        plan[some] = _deal(np.ones(len(some)) if amounts is None else amounts[some] * 1.0, held)
    return plan


@kernel
def _deal(amounts: Array, loads: Array) -> Array:
    heap = [(load, number) for number, load in enumerate(loads)]
    heapq.heapify(heap)
    chosen = np.empty(len(amounts), np.int32)
    for at, amount in enumerate(amounts):
        chosen[at] = lightest = heap[0][1]
        loads[lightest] += amount
        heapq.heapreplace(heap, (loads[lightest], lightest))
    return chosen
