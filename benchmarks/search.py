"""Whether eight shards find what one does, and rank it alike."""

import random
from statistics import mean

import tantivy

from benchmarks.datasets import DATASETS, print_table
from benchmarks.search_builds import TRAFFIC, indexed_build
from tarazu.pipeline.search.query import AllOf, Phrase, Query, wanted_terms
from tarazu.pipeline.search.ranking import Frequencies, ranked
from tarazu.pipeline.search.searcher import Searcher
from tarazu.pipeline.search.shard import phrase_query
from tarazu.tasks.store.indexes import open_searcher

QUERIES = 400
TOP = 10


def every_match(searcher: Searcher, query: Query) -> list[str]:
    frequencies = Frequencies(searcher.shards)
    total, _ = ranked(frequencies, query, 0, 1)
    return [page.doc_id for page in ranked(frequencies, query, 0, max(total, 1))[1]]


def top_by_local_idf(searcher: Searcher, query: Query) -> list[str]:
    """The merge that engines make by default, of each shard's scores as they come."""
    clauses = [(tantivy.Occur.Must, phrase_query([term])) for term in wanted_terms(query)]
    plain = tantivy.Query.boolean_query(clauses)
    hits = [(score, s, at) for s in searcher.shards for score, at in s.top(plain, TOP)[1]]
    return [shard.page(at).doc_id for _, shard, at in sorted(hits, key=lambda hit: -hit[0])[:TOP]]


def agreement(truths: list[list[str]], rankings: list[list[str]]) -> list[str]:
    pairs = list(zip(truths, rankings, strict=True))
    shared = mean(len(set(truth[:TOP]) & set(other[:TOP])) / TOP for truth, other in pairs)
    return [f"{shared:.1%}", f"{mean(truth[0] == other[0] for truth, other in pairs):.1%}"]


def measure(name: str) -> list[object]:
    one = open_searcher(indexed_build(DATASETS[name], 1))
    build = indexed_build(DATASETS[name], 8)
    eight = open_searcher(build)
    # With ten matches or fewer, any ranking has the same top ten.
    texts = [row["terms"] for row in build.table("query_load").to_pylist() if row["hits"] > TOP]
    sample = random.Random(0).sample(texts, min(QUERIES, len(texts)))
    queries = [AllOf(tuple(Phrase((term,)) for term in text.split(" "))) for text in sample]
    whole, sharded = (
        [every_match(searcher, query) for query in queries] for searcher in (one, eight)
    )
    same = sum(sorted(a) == sorted(b) for a, b in zip(whole, sharded, strict=True))
    stages = build.manifest["stages"]
    seconds = sum(stage["seconds"] for label, stage in stages.items() if label.startswith("index"))
    return [
        TRAFFIC[name],
        f"{stages['indexes']['rows_out'] / seconds:,.0f}",
        f"{same:,} of {len(queries):,}",
        *agreement(whole, sharded),
        *agreement(whole, [top_by_local_idf(eight, query) for query in queries]),
    ]


def main() -> None:
    header = ["Data", "Documents indexed a second", "Same matches", "Top ten shared"]
    header += ["Same first result", "Top ten shared, local idf", "Same first result, local idf"]
    print_table(header, [measure(name) for name in TRAFFIC])


if __name__ == "__main__":
    main()
