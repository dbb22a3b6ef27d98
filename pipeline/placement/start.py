"""The starting point: the last build's assignment or the user's cluster."""

from dataclasses import dataclass

import numpy as np

from tarazu.pipeline.compute.arrays import Array, groups_of
from tarazu.pipeline.placement.problem import UNPLACED, Problem
from tarazu.pipeline.settings.placement import PlacementSettings

# Shards that hold too many give up this much more than they must, and get it back as documents
# that even out their loads.
_SPARE = 0.1


@dataclass(frozen=True)
class Start:
    plan: Array  # for tonight's documents
    shards: int
    strategy: str | None  # what made it; None for the user's own cluster

    def is_kept_under(self, settings: PlacementSettings) -> bool:
        """Whether tonight's plan goes on from here, and is not made afresh."""
        return not settings.fresh and self.strategy in (None, settings.strategy)


def reshard(problem: Problem, start: Array, shards_before: int, spare: bool) -> Array:
    """`start` with the documents unplaced that a new number of shards forces to move."""
    plan = np.where(start < problem.shards, start, UNPLACED).astype(problem.unplaced().dtype)
    return plan if problem.shards == shards_before else thin_out(problem, plan, spare)


def thin_out(problem: Problem, start: Array, spare: bool) -> Array:
    """`start` with the documents unplaced that a shard holds beyond its share."""
    plan, fair = start.copy(), len(start) / problem.shards
    for shard, members in groups_of(start):
        excess = (len(members) - fair) * (1 + _SPARE if spare else 1)
        if shard != UNPLACED and (leaving := min(round(excess), len(members))) > 0:
            plan[cross_section(problem, members, leaving)] = UNPLACED
    return plan


def cross_section(problem: Problem, members: Array, count: int, offset: float = 0.5) -> Array:
    """Some of `members`, evenly through their lengths, so that they are like the others."""
    by_size = members[np.argsort(problem.corpus.lengths[members], kind="stable")]
    chosen: Array = by_size[((np.arange(count) + offset) * len(members) / count).astype(int)]
    return chosen
