"""The shards' vector sums, L(s), for documents that are placed already."""

import numpy as np

from pipeline.arrays import Array
from pipeline.corpus.matching import shard_loads
from pipeline.placement.problem import UNPLACED, Problem
from pipeline.placement.profile.costs import DENSE, Loads
from pipeline.placement.profile.limits import limits


def loads_of(problem: Problem, plan: Array) -> Loads:
    """The loads under `plan`, with the limits of the whole corpus."""
    workload, shards = problem.workload, problem.shards
    sizes = workload.documents.sizes
    low, high = limits(sizes.sum(axis=0), shards, problem.settings.profile)
    if (plan == UNPLACED).all():
        by_query = np.zeros((len(workload.queries), 2, shards), np.float32)
        return Loads(by_query, np.zeros((DENSE, shards)), low, high)
    counts = shard_loads(problem.corpus, workload.queries, plan[:, None], shards, problem.engine)
    exact = np.concatenate(counts, axis=1)
    totals = (workload.model.weights[:, 2, None, None].astype(float) * exact).sum(axis=0)
    dense = np.vstack([[problem.totals(plan, amounts) for amounts in sizes.T], totals])
    return Loads(relative(exact), dense, low, high)


def relative(by_query: Array) -> Array:
    """Loads less their least shard's. Only differences count, and small numbers keep them exact."""
    return np.ascontiguousarray(by_query - by_query.min(axis=2, keepdims=True), np.float32)
