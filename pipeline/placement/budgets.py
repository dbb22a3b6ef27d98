"""The names of the plans that are no strategy's, and the share of moves that each may make."""

CURRENT = "current"
FRESH = "fresh plan"
NO_MOVES = "no moves"
BUDGETS = {NO_MOVES: 0.0, "1% of moves": 0.01, "2% of moves": 0.02, "5% of moves": 0.05}
WHAT_IF = (*BUDGETS, FRESH)
# For a start that is too uneven for those budgets: the name of a plan with a larger one.
_OF_MOVES = "% of moves"


def name_of(percent: int) -> str:
    return f"{percent}{_OF_MOVES}"


def share_of(name: str) -> float | None:
    """The `--max-moves` that gives the plan of this name, if any does."""
    if name.endswith(_OF_MOVES):
        return int(name.removesuffix(_OF_MOVES)) / 100
    return BUDGETS.get(name)


def after_forced_moves(name: str) -> str:
    """A plan's name where resharding, or gathering a group, moves documents whatever the budget."""
    if (share := share_of(name)) is None:
        return name
    return f"forced moves + {share:.0%}" if share else "forced moves only"


def budget_of(share: float, documents: int) -> int:
    return int(share * documents + 1e-9)
