"""What `match=any` and `match=best` make of a query."""

import itertools
from collections.abc import Collection, Iterator, Sequence

from tarazu.pipeline.search.query import (
    NOTHING,
    TITLE,
    AllOf,
    AnyOf,
    Maybe,
    Not,
    Phrase,
    Query,
    combine,
    wanted_terms,
)

# Shares of the words' own BM25. docs/performance.md says how they were chosen.
PAIR_WEIGHT = 0.25
TITLE_WEIGHT = 0.3


def loosened(query: Query, ignored: Collection[str] = ()) -> Query:
    """Any word will do, but quotes and exclusions bind. `ignored` count only if no others do."""
    loose = _loosened(query, ignored)
    return loose if any(wanted_terms(loose)) else _loosened(query, ())


def bonuses(typed: Sequence[str], wanted: Collection[str]) -> Iterator[Phrase]:
    """For words that stand side by side as they were typed, and for words in the title."""
    for pair in dict.fromkeys(itertools.pairwise(typed)):
        if all(term in wanted for term in pair):
            yield Phrase(pair, weight=PAIR_WEIGHT)
    for term in wanted:
        yield Phrase((term,), weight=TITLE_WEIGHT, field=TITLE)


def _loosened(query: Query, ignored: Collection[str]) -> Query:
    match query:
        case Phrase((term,), quoted=False) if term in ignored:
            return NOTHING
        case AnyOf(parts):
            return combine(AnyOf, [_loosened(part, ignored) for part in parts])
        case AllOf(parts):
            kept = [(_binds(part), _loosened(part, ignored)) for part in parts]
            return AllOf(tuple(p if binds else Maybe(p) for binds, p in kept if p != NOTHING))
    return query


def _binds(query: Query) -> bool:
    match query:
        case Phrase():
            return query.quoted
        case AnyOf(parts):
            return all(map(_binds, parts))
        case AllOf(parts):
            return any(_binds(part) and not isinstance(part, Not) for part in parts)
    return isinstance(query, Not)
