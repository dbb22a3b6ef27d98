"""The strategies. Each completes a start: it places what is unplaced, and moves nothing."""

from collections.abc import Callable

from pipeline.arrays import Array
from pipeline.placement import hashing, lsb, moffat, round_robin, weighted
from pipeline.placement.problem import Problem
from pipeline.placement.profile import greedy

STRATEGIES: dict[str, Callable[[Problem, Array], Array]] = {
    "profile": greedy.place,
    "weighted": weighted.place,
    "hash": hashing.place,
    "round-robin": round_robin.place,
    "moffat": moffat.place,
    "lsb": lsb.place,
}
