"""`weighted`, steps 5 and 6: each document in turn goes to the shard with the least weight."""

import numpy as np

from tarazu.pipeline.compute.arrays import Array
from tarazu.pipeline.placement.least_loaded import extend
from tarazu.pipeline.placement.problem import Problem
from tarazu.pipeline.storage.tables import numbers


def place(problem: Problem, start: Array) -> Array:
    weight = numbers(problem.weights, "weight")
    # Documents of weight 0 would all join the lightest shard, so they are dealt by length.
    apart = (weight == 0) & problem.settings.weighted.zero_rule
    length = np.where(apart, problem.corpus.lengths, 0)
    new = problem.arrivals(start)
    plan = extend(start, new[~apart[new]], weight, problem.totals(start, weight))
    return extend(plan, new[apart[new]], length, problem.totals(start, length))
