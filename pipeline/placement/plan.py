"""A build's plans: the chosen strategy from its starting point, and the others to compare with."""

from tarazu.pipeline.compute.arrays import Array
from tarazu.pipeline.placement.problem import UNPLACED, Problem
from tarazu.pipeline.placement.start import Start, reshard
from tarazu.pipeline.placement.strategies import REBALANCERS, STRATEGIES

CURRENT = "current"
FRESH = "fresh plan"
NO_MOVES = "no moves"
BUDGETS = {NO_MOVES: 0.0, "1% of moves": 0.01, "2% of moves": 0.02, "5% of moves": 0.05}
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
    # "What if" shows the chosen strategy if that can move documents, and else one that can.
    mover = settings.strategy if settings.strategy in REBALANCERS else next(iter(REBALANCERS))
    plans[FRESH] = plans[mover]
    placed = int((before != UNPLACED).sum())
    most = budget_of(max(settings.max_moves, *BUDGETS.values()), placed)
    staying = reshard(problem, before, start.shards, spare=True)
    with_moves = REBALANCERS[mover](problem, staying, before, most)
    for name, share in BUDGETS.items():
        plans[name] = with_moves(budget_of(share, placed))

    if not start.is_kept_under(settings):
        return plans
    if settings.strategy == mover:
        plans[mover] = with_moves(budget_of(settings.max_moves, placed))
    else:
        staying = reshard(problem, before, start.shards, spare=False)
        plans[settings.strategy] = STRATEGIES[settings.strategy](problem, staying)
    return plans


def changed(start: Array, plan: Array) -> Array:
    """The documents that `plan` moves. New ones do not count."""
    moved: Array = (start != UNPLACED) & (start != plan)
    return moved


def budget_of(share: float, documents: int) -> int:
    return int(share * documents + 1e-9)
