"""A query as a tree over terms."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

Terms = tuple[str, ...]


@dataclass(frozen=True)
class Phrase:
    """Terms side by side. A lone term is a phrase of one."""

    terms: Terms


@dataclass(frozen=True)
class AllOf:
    parts: tuple["Query", ...]


@dataclass(frozen=True)
class AnyOf:
    parts: tuple["Query", ...]


@dataclass(frozen=True)
class Not:
    part: "Query"


Query = Phrase | AllOf | AnyOf | Not
NOTHING = AllOf(())


def combine(kind: type[AllOf] | type[AnyOf], parts: list[Query]) -> Query:
    """`parts` under one node, with no repeats, no empty parts and no needless nesting."""
    nested = (part.parts if isinstance(part, kind) else [part] for part in parts)
    flat = tuple(dict.fromkeys(part for group in nested for part in group if part != NOTHING))
    return NOTHING if not flat else flat[0] if len(flat) == 1 else kind(flat)


def wanted_terms(query: Query) -> Iterator[str]:
    """The terms outside any exclusion."""
    match query:
        case Phrase(terms):
            yield from terms
        case AllOf(parts) | AnyOf(parts):
            for part in parts:
                yield from wanted_terms(part)


def respelled(query: Query, spellings: Mapping[str, Terms]) -> Query:
    """`query` with some of its wanted terms replaced."""
    match query:
        case Phrase(terms):
            return Phrase(tuple(new for term in terms for new in spellings.get(term, [term])))
        case AllOf(parts) | AnyOf(parts):
            return combine(type(query), [respelled(part, spellings) for part in parts])
    return query


def written(query: Query, nested: bool = False) -> str:
    """`query` as a searcher would type it."""
    match query:
        case Phrase(terms):
            return terms[0] if len(terms) == 1 else f'"{" ".join(terms)}"'
        case Not(part):
            return "-" + written(part, nested=True)
    between = " OR " if isinstance(query, AnyOf) else " "
    text = between.join(written(part, nested=True) for part in query.parts)
    return f"({text})" if nested else text
