"""A night's plans: the chosen strategy from its starting point, and the others to compare with."""

from pipeline.arrays import Array
from pipeline.placement.problem import UNPLACED, Problem
from pipeline.placement.profile.greedy import place_with_loads
from pipeline.placement.profile.moves import best_moves
from pipeline.placement.start import Start, reshard
from pipeline.placement.strategies import STRATEGIES

CURRENT = "current"
FRESH = "fresh plan"
BUDGETS = {"no moves": 0.0, "1% of moves": 0.01, "2% of moves": 0.02, "5% of moves": 0.05}
WHAT_IF = (*BUDGETS, FRESH)


def make_plans(problem: Problem, start: Start | None) -> dict[str, Array]:
    """A plan for each strategy; and, given a start, `CURRENT` and the plans of `WHAT_IF`.

    Strategies that are not chosen start from nothing, to show what they would give.
    """
    settings = problem.settings.placement
    plans = {name: place(problem, problem.unplaced()) for name, place in STRATEGIES.items()}
    if start is None:
        return plans
    before = start.shards_of(problem.corpus.ids)
    if start.strategy is None:
        plans[CURRENT] = before
    plans[FRESH] = plans["profile"]

    settled, loads = place_with_loads(problem, reshard(problem, before, start.shards, spare=True))
    placed = int((before != UNPLACED).sum())
    most = max(settings.max_moves, *BUDGETS.values())
    moves = best_moves(problem, settled, loads, settled == before, _budget(most, placed))
    for name, share in BUDGETS.items():
        plans[name] = moves.applied(settled, _budget(share, placed))

    if settings.fresh or start.strategy not in (None, settings.strategy):
        return plans
    if settings.strategy == "profile":
        plans["profile"] = moves.applied(settled, _budget(settings.max_moves, placed))
    else:
        staying = reshard(problem, before, start.shards, spare=False)
        plans[settings.strategy] = STRATEGIES[settings.strategy](problem, staying)
    return plans


def changed(start: Array, plan: Array) -> Array:
    """The documents that `plan` moves. New ones do not count."""
    moved: Array = (start != UNPLACED) & (start != plan)
    return moved


def _budget(share: float, documents: int) -> int:
    return int(share * documents + 1e-9)
