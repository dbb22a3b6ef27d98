"""Whether moving documents would gain more than noise, judged on the training days alone.

Any log has chance in it, which a plan can always fit a little better. So moves are chosen from
half of the training requests, and measured on the other half: all of it, and its last day, where a
shift in traffic shows first.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from tarazu.pipeline.compute.arrays import Array
from tarazu.pipeline.evaluation.held_out import HeldOut
from tarazu.pipeline.placement.budgets import NO_MOVES
from tarazu.pipeline.placement.limits import breach_of
from tarazu.pipeline.placement.problem import Problem
from tarazu.pipeline.placement.start import Start
from tarazu.pipeline.placement.strategies import REBALANCERS
from tarazu.pipeline.storage.tables import numbers, with_columns

# In a large log the least gain is sure. These are what is worth a write, as shares of the load.
_LEAST_OFF_SLOWEST, _LEAST_OFF_DEVIATION = 0.0025, 0.005


def moves_within_noise(problem: Problem, start: Start, plans: Mapping[str, Array]) -> int:
    """How many moves the chosen plan makes, if they are not worth making; and else 0."""
    settings = problem.settings.placement
    may_move = settings.strategy in REBALANCERS and start.is_kept_under(settings)
    if not (may_move and start.shards == problem.shards and problem.settings.profile.above_noise):
        return 0
    settled, moved = plans[NO_MOVES], plans[settings.strategy]
    if not (moves := int((settled != moved).sum())):
        return 0
    return 0 if _are_worthwhile(problem, start.plan, settled, moved) else moves


def _are_worthwhile(problem: Problem, before: Array, settled: Array, moved: Array) -> bool:
    """`before` is the start, `settled` the same with new documents placed, and `moved` the plan."""
    if breach_of(problem, moved) < breach_of(problem, settled) - 1e-9:
        return True
    training, budget = problem.training, int((moved != settled).sum())
    counts = numbers(training, "count")
    judging = np.random.default_rng(0).binomial(counts, 0.5)
    halves = [
        with_columns(training, count=half, held_out=np.full(len(half), held_out)).filter(half > 0)
        for half, held_out in ((counts - judging, False), (judging, True))
    ]
    if not all(map(len, halves)):
        return False
    trial = replace(problem, training=halves[0], scratch=problem.scratch / "half")
    rebalance = REBALANCERS[problem.settings.placement.strategy]
    plans = {"settled": settled, "moved": rebalance(trial, settled, before, budget)(budget)}
    judge = HeldOut(pa.concat_tables(halves), problem.corpus, problem.executor, problem.match)
    old, new = (load.hits for load in judge.loads(plans, problem.shards).values())
    day = numbers(judge.rows, "day")
    newest = np.bincount(
        judge.queries.of_row, numbers(judge.rows, "count") * (day == day.max()), len(old)
    )
    return any(_gains(old, new, counts) for counts in (judge.queries.counts, newest))


def _gains(old: Array, new: Array, counts: Array) -> bool:
    """From each query's work by shard: off its slowest shard, or off the shards' totals."""
    slowest = old.max(axis=1)
    if _stands_out(slowest - new.max(axis=1), counts, _LEAST_OFF_SLOWEST * (counts @ slowest)):
        return True
    least = _LEAST_OFF_DEVIATION * (counts @ old).mean()
    return _stands_out(
        _share_of_deviation(old, counts) - _share_of_deviation(new, counts), counts, least
    )


def _share_of_deviation(work: Array, counts: Array) -> Array:
    """What a request for each query adds to the standard deviation of the shards' totals."""
    totals = counts @ work
    shares: Array = work @ (totals - totals.mean()) / max(len(totals) * totals.std(), 1e-9)
    return shares


def _stands_out(gains: Array, counts: Array, least: float) -> bool:
    """Whether the sum is over `least` and over two standard errors, with a request as one draw."""
    return bool(counts @ gains > max(least, 2 * np.sqrt(counts @ np.square(gains, dtype=float))))
