"""The greedy rule that several strategies share."""

import heapq

import numpy as np

from tarazu.pipeline.compute.arrays import Array


def deal(amounts: Array, loads: Array) -> Array:
    """Each amount in turn goes to the bin with the least so far; a tie, to the first such bin."""
    heap = sorted(zip(loads.tolist(), range(len(loads)), strict=True))
    chosen = []
    for amount in amounts.tolist():
        load, lightest = heap[0]
        heapq.heapreplace(heap, (load + amount, lightest))
        chosen.append(lightest)
    return np.array(chosen, np.int32)


def extend(start: Array, documents: Array, amounts: Array, loads: Array) -> Array:
    """`start`, with `documents` dealt by their `amounts` onto shards that hold `loads`."""
    plan = start.copy()
    plan[documents] = deal(amounts[documents], loads)
    return plan
