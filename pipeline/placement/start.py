"""The starting point: the last build's assignment or the user's cluster, and the moves from it."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tarazu.pipeline.compute.arrays import Array, groups_of
from tarazu.pipeline.placement.problem import UNPLACED, Problem
from tarazu.pipeline.settings.placement import PlacementSettings

# Shards that hold too many give up this much more than they must, and get it back as documents
# that even out their loads.
_SPARE = 0.1


@dataclass(frozen=True)
class Start:
    assignment: pa.Table  # doc_id, shard
    shards: int
    strategy: str | None  # what made it; None for the user's own cluster

    def is_kept_under(self, settings: PlacementSettings) -> bool:
        """Whether tonight's plan goes on from here, and is not made afresh."""
        return not settings.fresh and self.strategy in (None, settings.strategy)

    def shards_of(self, ids: pa.ChunkedArray) -> Array:
        at = pc.index_in(ids, self.assignment["doc_id"].combine_chunks())
        return np.array(self.assignment["shard"].take(at).fill_null(UNPLACED), np.int32)


def reshard(problem: Problem, start: Array, shards_before: int, spare: bool) -> Array:
    """`start` with the documents unplaced that a new number of shards forces to move."""
    plan = np.where(start < problem.shards, start, UNPLACED).astype(np.int32)
    return plan if problem.shards == shards_before else thin_out(problem, plan, spare)


def thin_out(problem: Problem, start: Array, spare: bool) -> Array:
    """`start` with the documents unplaced that a shard holds beyond its share."""
    plan, fair = start.copy(), len(start) / problem.shards
    for shard, members in groups_of(start):
        excess = (len(members) - fair) * (1 + _SPARE if spare else 1)
        if shard != UNPLACED and (leaving := min(round(excess), len(members))) > 0:
            # Evenly through the sizes, so that those who leave are like those who stay.
            by_size = members[np.argsort(problem.corpus.lengths[members], kind="stable")]
            plan[by_size[((np.arange(leaving) + 0.5) * len(members) / leaving).astype(int)]] = (
                UNPLACED
            )
    return plan


def list_moves(start: Start | None, assignment: pa.Table) -> pa.Table:
    """`doc_id, from_shard, to_shard` for each document that is new, moved or deleted."""
    before = start.assignment if start else assignment.slice(0, 0)
    before = before.select(["doc_id", "shard"]).rename_columns(["doc_id", "from_shard"])
    after = assignment.rename_columns(["doc_id", "to_shard"])
    both = before.join(after, "doc_id", join_type="full outer")
    same = pc.equal(both["from_shard"], both["to_shard"]).fill_null(False)
    return both.filter(pc.invert(same)).sort_by("doc_id")
