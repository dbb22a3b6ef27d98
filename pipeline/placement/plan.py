"""A build's plans: the chosen strategy from its starting point, and the others to compare with."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from tarazu.pipeline.compute.arrays import Array
from tarazu.pipeline.placement.budgets import BUDGETS, CURRENT, FRESH, NO_MOVES, budget_of, name_of
from tarazu.pipeline.placement.limits import surplus
from tarazu.pipeline.placement.problem import UNPLACED, Problem
from tarazu.pipeline.placement.start import Start, reshard, thin_out
from tarazu.pipeline.placement.strategies import REBALANCERS, STRATEGIES

# A budget is this much more than the surplus, since not every move takes a document out of it.
_SLACK = 1.15
_USUAL_SHARE = max(BUDGETS.values())


def make_plans(problem: Problem, start: Start | None, what_if: bool = True) -> dict[str, Array]:
    """A plan for each strategy; and, given a start, the plans that budgets.py names.

    Strategies that are not chosen start from nothing, to show what they would give. Without
    `what_if`, the only budget is `NO_MOVES`, and only if the chosen plan may be that one.
    """
    settings = problem.settings.placement
    is_kept = start is not None and start.is_kept_under(settings)
    plans = {
        name: place(problem, problem.unplaced())
        for name, place in STRATEGIES.items()
        if not (is_kept and name == settings.strategy)
    }
    if start is None:
        return plans
    budgets = _Budgets(problem, start)
    if is_kept and settings.strategy == budgets.mover:
        plans |= {budgets.mover: budgets.spend(settings.max_moves), NO_MOVES: budgets.spend(0)}
        fresh = None
    else:
        if is_kept:
            staying = reshard(problem, start.plan, start.shards, spare=False)
            plans[settings.strategy] = STRATEGIES[settings.strategy](problem, staying)
        fresh = plans[budgets.mover]
    plans = {name: plans[name] for name in STRATEGIES} | plans  # in the usual order
    if start.strategy is None:
        plans[CURRENT] = start.plan
    return plans | budgets.what_if(fresh) if what_if else plans


def what_if_plans(problem: Problem, start: Start) -> dict[str, Array]:
    return _Budgets(problem, start).what_if(None)


@dataclass(frozen=True)
class _Budgets:
    """The plans that go on from a start, by the share of its documents that they may move."""

    problem: Problem
    start: Start

    @property
    def mover(self) -> str:
        """The chosen strategy if that can move documents, and else one that can."""
        strategy = self.problem.settings.placement.strategy
        return strategy if strategy in REBALANCERS else next(iter(REBALANCERS))

    def what_if(self, fresh: Array | None) -> dict[str, Array]:
        if fresh is None:
            fresh = STRATEGIES[self.mover](self.problem, self.problem.unplaced())
        plans = {FRESH: fresh} | {name: self.spend(share) for name, share in BUDGETS.items()}
        needed = _SLACK * surplus(self.problem, plans[NO_MOVES])
        if needed > self._largest_share:
            percent = min(100, 5 * math.ceil(20 * needed))
            plans[name_of(percent)] = self.spend(percent / 100)
        return plans

    def spend(self, share: float) -> Array:
        budget = budget_of(share, self._placed)
        if share > _USUAL_SHARE:
            # The best single moves take a crowded shard's longest documents, and leave it with too
            # many short ones. A budget that allows it first takes a cross-section.
            thinned = thin_out(self.problem, self._staying, spare=True)
            if _USUAL_SHARE * self._placed < (crowd := (thinned != self._staying).sum()) <= budget:
                return self._rebalanced(thinned, budget - crowd)(budget - crowd)
        if share > self._largest_share:
            return self._rebalanced(self._staying, budget)(budget)
        return self._with_moves(budget)

    @property
    def _largest_share(self) -> float:
        return max(self.problem.settings.placement.max_moves, _USUAL_SHARE)

    @cached_property
    def _placed(self) -> int:
        return int((self.start.plan != UNPLACED).sum())

    @cached_property
    def _staying(self) -> Array:
        return reshard(self.problem, self.start.plan, self.start.shards, spare=True)

    @cached_property
    def _with_moves(self) -> Callable[[int], Array]:
        return self._rebalanced(self._staying, budget_of(self._largest_share, self._placed))

    def _rebalanced(self, staying: Array, most: int) -> Callable[[int], Array]:
        return REBALANCERS[self.mover](self.problem, staying, self.start.plan, int(most))


def changed(start: Array, plan: Array) -> Array:
    """The documents that `plan` moves. New ones do not count."""
    moved: Array = (start != UNPLACED) & (start != plan)
    return moved
