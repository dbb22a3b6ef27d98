"""Asking every shard, and merging the answers by BM25 (Robertson and Zaragoza, 2009).

A shard weighs a term by how rare it is in that shard, so scores from two shards do not compare.
Each phrase is therefore boosted by its idf in the corpus over its idf in the shard. What still
differs between shards is the mean length of their documents.
"""

import heapq
import itertools
import math
from collections.abc import Callable, Sequence
from functools import cache, partial

import tantivy
from tantivy import Occur

from tarazu.pipeline.search.query import AllOf, AnyOf, Not, Phrase, Query, Terms, wanted_terms
from tarazu.pipeline.search.shard import Shard, phrase_query
from tarazu.pipeline.search.stored import StoredPage


def idf(df: int, documents: int) -> float:
    """As tantivy and Lucene have it."""
    return math.log1p((documents - df + 0.5) / (df + 0.5))


def ranked(
    shards: Sequence[Shard], query: Query, start: int, stop: int
) -> tuple[int, list[StoredPage]]:
    """How many documents match, and those at the ranks from `start` up to `stop`."""
    if not any(wanted_terms(query)):
        return 0, []
    documents = sum(shard.documents for shard in shards)

    @cache
    def dfs(term: str) -> list[int]:
        return [shard.df(term) for shard in shards]

    def boost(at: int, terms: Terms) -> float:
        in_corpus = sum(idf(sum(dfs(term)), documents) for term in terms)
        return in_corpus / sum(idf(dfs(term)[at], shards[at].documents) for term in terms)

    total, answers = 0, []
    for at, shard in enumerate(shards):
        count, hits = shard.top(for_tantivy(query, partial(boost, at)), stop)
        total += count
        answers.append([(score, shard, address) for score, address in hits])
    # The merge is stable, so equal scores keep one order from page to page.
    merged = heapq.merge(*answers, key=lambda hit: -hit[0])
    return total, [shard.page(at) for _, shard, at in itertools.islice(merged, start, stop)]


def for_tantivy(query: Query, boost: Callable[[Terms], float]) -> tantivy.Query:
    match query:
        case Phrase(terms):
            return tantivy.Query.boost_query(phrase_query(terms), boost(terms))
        case AnyOf(parts):
            clauses = [(Occur.Should, for_tantivy(part, boost)) for part in parts]
        case AllOf(parts):
            clauses = [
                (Occur.MustNot, for_tantivy(part.part, boost))
                if isinstance(part, Not)
                else (Occur.Must, for_tantivy(part, boost))
                for part in parts
            ]
            if all(isinstance(part, Not) for part in parts):  # there must be something to cut from
                everything = tantivy.Query.const_score_query(tantivy.Query.all_query(), 0)
                clauses.append((Occur.Must, everything))
        case Not():
            return for_tantivy(AllOf((query,)), boost)
    return tantivy.Query.boolean_query(clauses)
