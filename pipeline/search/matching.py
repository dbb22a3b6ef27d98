"""What `match=any` and `match=best` make of a query."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence

from tarazu.pipeline.search.query import (
    NOTHING,
    TITLE,
    WHOLE_TITLE,
    AllOf,
    AnyOf,
    Maybe,
    Not,
    Phrase,
    Query,
    combine,
    wanted_terms,
)
from tarazu.pipeline.search.shard import whole_title

# Shares of the words' own BM25. docs/performance.md says how they were chosen.
PAIR_WEIGHT = 0.25
_TITLE_WEIGHT = 0.2
_NAMED_WEIGHT = 0.15
_LONGEST_NAME = 4  # terms
_ABOVE_ALL = 1000  # more than BM25 gives, yet small enough that a float still orders the ties


def loosened(query: Query, ignored: Collection[str] = ()) -> Query:
    """Any word will do, but quotes and exclusions bind. `ignored` count only if no others do."""
    loose = _loosened(query, ignored)
    return loose if any(wanted_terms(loose)) else _loosened(query, ())


def title_bonus(typed: Sequence[str]) -> Phrase:
    """A page comes first if the query is its title."""
    return Phrase((whole_title(typed),), weight=_ABOVE_ALL, field=WHOLE_TITLE)


def bonuses(typed: Sequence[str], idfs: Mapping[str, float]) -> Iterator[Phrase]:
    """For words side by side as they were typed, words in the title, and a title that is named.

    `idfs` has the words that count. A stop word counts only in a pair with one of those.
    """
    for pair in dict.fromkeys(itertools.pairwise(typed)):
        if not idfs.keys().isdisjoint(pair):
            yield Phrase(pair, weight=PAIR_WEIGHT)
    for term in idfs:
        yield Phrase((term,), weight=_TITLE_WEIGHT, field=TITLE)
    lengths = range(1, min(_LONGEST_NAME + 1, len(typed)))
    names = (typed[at : at + n] for n in lengths for at in range(len(typed) - n + 1))
    for title in sorted({whole_title(name) for name in names if name[-1] in idfs}):
        yield Phrase((title,), weight=_NAMED_WEIGHT * sum(idfs.values()), field=WHOLE_TITLE)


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
