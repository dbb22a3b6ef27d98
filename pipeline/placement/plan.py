"""A build's plans: the chosen strategy from its starting point, and the others to compare with."""

import math

from tarazu.pipeline.compute.arrays import Array
from tarazu.pipeline.placement.budgets import BUDGETS, CURRENT, FRESH, NO_MOVES, budget_of, name_of
from tarazu.pipeline.placement.limits import surplus
from tarazu.pipeline.placement.problem import UNPLACED, Problem
from tarazu.pipeline.placement.start import Start, reshard, thin_out
from tarazu.pipeline.placement.strategies import REBALANCERS, STRATEGIES

# A budget is this much more than the surplus, since not every move takes a document out of it.
_SLACK = 1.15


def make_plans(problem: Problem, start: Start | None) -> dict[str, Array]:
    """A plan for each strategy; and, given a start, the plans that budgets.py names.

    Strategies that are not chosen start from nothing, to show what they would give.
    """
    settings = problem.settings.placement
    plans = {name: place(problem, problem.unplaced()) for name, place in STRATEGIES.items()}
    if start is None:
        return plans
    before = start.shards_of(problem.corpus.ids)
    if start.strategy is None:
        plans[CURRENT] = before
    # "What if" shows the chosen strategy if that can move documents, and else one that can.
    mover = settings.strategy if settings.strategy in REBALANCERS else next(iter(REBALANCERS))
    plans[FRESH] = plans[mover]
    placed = int((before != UNPLACED).sum())
    most = budget_of(max(settings.max_moves, *BUDGETS.values()), placed)
    staying = reshard(problem, before, start.shards, spare=True)
    with_moves = REBALANCERS[mover](problem, staying, before, most)
    # The best single moves take a crowded shard's longest documents, and leave it with too many
    # short ones. A budget that allows it first takes a cross-section.
    thinned = thin_out(problem, staying, spare=True)
    crowd = int((thinned != staying).sum())

    def spend(budget: int) -> Array:
        if max(BUDGETS.values()) * placed < crowd <= budget:
            return REBALANCERS[mover](problem, thinned, before, budget - crowd)(budget - crowd)
        if budget > most:
            return REBALANCERS[mover](problem, staying, before, budget)(budget)
        return with_moves(budget)

    for name, share in BUDGETS.items():
        plans[name] = spend(budget_of(share, placed))
    needed = _SLACK * surplus(problem, plans[NO_MOVES])
    if needed > max(settings.max_moves, *BUDGETS.values()):
        percent = min(100, 5 * math.ceil(20 * needed))
        plans[name_of(percent)] = spend(budget_of(percent / 100, placed))

    if not start.is_kept_under(settings):
        return plans
    if settings.strategy == mover:
        plans[mover] = spend(budget_of(settings.max_moves, placed))
    else:
        staying = reshard(problem, before, start.shards, spare=False)
        plans[settings.strategy] = STRATEGIES[settings.strategy](problem, staying)
    return plans


def changed(start: Array, plan: Array) -> Array:
    """The documents that `plan` moves. New ones do not count."""
    moved: Array = (start != UNPLACED) & (start != plan)
    return moved
