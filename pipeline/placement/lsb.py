"""`lsb`, load and storage balanced, adapted from Ma, Chung and Chen (2011).

Documents are packed, longest first, into groups of about equal size. The groups are then dealt
in rounds, one to each shard: the heaviest group of a round to the shard with the least load.
"""

import numpy as np

from tarazu.pipeline.compute.arrays import Array
from tarazu.pipeline.placement.least_loaded import deal
from tarazu.pipeline.placement.problem import Problem
from tarazu.pipeline.storage.tables import numbers


def place(problem: Problem, start: Array) -> Array:
    load, length = numbers(problem.weights, "lsb_load"), problem.corpus.lengths
    new = problem.arrivals(start)
    new = new[np.argsort(-length[new], kind="stable")]
    groups = problem.shards * problem.settings.placement.lsb_groups
    group = deal(length[new], np.zeros(groups))
    group_load = np.bincount(group, load[new], groups)
    shard_load = problem.totals(start, load).astype(float)
    shard_of = np.empty(groups, np.int32)
    for dealt in np.argsort(-group_load, kind="stable").reshape(-1, problem.shards):
        shard_of[dealt] = np.argsort(shard_load, kind="stable")
        shard_load[shard_of[dealt]] += group_load[dealt]
    plan = start.copy()
    plan[new] = shard_of[group]
    return plan
