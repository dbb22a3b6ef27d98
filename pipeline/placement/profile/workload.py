"""What a document's vector holds: the queries to expect tomorrow, and what each one weighs."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa

from tarazu.pipeline.compute.arrays import Array, offsets_of, select_rows
from tarazu.pipeline.corpus.matching import QueryIndex, index_queries
from tarazu.pipeline.corpus.spill import Spill
from tarazu.pipeline.corpus.spilled_bags import load_bags, spill_bags
from tarazu.pipeline.logs.distinct import DistinctQueries
from tarazu.pipeline.placement.limits import sizes_of
from tarazu.pipeline.placement.problem import Problem
from tarazu.pipeline.placement.profile.costs import DocumentBatch, Model, survey

# Each part of the vector is scaled to the same norm over the corpus, and then by its share.
# These were chosen with the last training day standing in for the held-out one.
_HITS = 1.0  # a query's hits, which decide its slowest shard
_TF = 0.1  # its term frequencies
_DENSE = (0.01, 0.005, 0.005, 0.5, 0.2)  # count, terms, bytes, total DF load, total TF load
# Work on the slowest shard grows as √hits, which suggests ½; rare queries reward a little more.
_HITS_POWER = 0.75
_UNSEEN = 0.05  # a lone term matches far more than the new queries that it stands in for

_SAMPLE = 50_000
_MATCHES, _LEAST_MATCHES = 200_000_000, 100  # in one pass; and for one document


@dataclass(frozen=True)
class SpilledDocuments:
    """Some documents, small enough to send to a worker: their bags stay on disk."""

    bags: Spill
    sizes: Array

    def select(self, documents: Array) -> "SpilledDocuments":
        return SpilledDocuments(self.bags.select(documents), self.sizes[documents])

    def load(self, shard: Array) -> DocumentBatch:
        return DocumentBatch(load_bags(self.bags), self.sizes, shard.astype(np.int32))


@dataclass(frozen=True)
class Workload:
    """The weights are such that a mean document's vector has a squared length of about 1."""

    vocabulary: pa.Array
    model: Model
    documents: SpilledDocuments


_learned: WeakKeyDictionary[Problem, Workload] = WeakKeyDictionary()


def workload_of(problem: Problem) -> Workload:
    """Learned once for each problem, since one problem is planned several times."""
    if problem not in _learned:
        _learned[problem] = _learn(problem)
    return _learned[problem]


def _learn(problem: Problem) -> Workload:
    corpus, executor = problem.corpus, problem.executor
    seen = DistinctQueries.of(problem.training)
    bags, df = spill_bags(corpus, seen.vocabulary, problem.scratch / "bags", executor)
    documents = SpilledDocuments(bags, sizes_of(corpus))

    offsets, terms, demand = forecast(seen) if problem.match == "all" else _terms_alone(seen)
    step = -(-len(corpus) // _SAMPLE)
    sample = documents.select(np.arange(0, len(corpus), step)).load(np.zeros(0))
    index, order = index_queries(offsets, terms, df)
    if step > 1:
        chosen = order[_affordable(sample, index, demand[order], len(corpus))]
        offsets, at = select_rows(offsets, chosen)
        demand = demand[chosen]
        index, order = index_queries(offsets, terms[at], df)
    return Workload(seen.vocabulary, _weigh(sample, index, demand[order], step == 1), documents)


def forecast(seen: DistinctQueries) -> tuple[Array, Array, Array]:
    """Queries as offsets and terms, with an expected count for each.

    New queries are made of old terms, so each term also stands as a query by itself. Their
    amount follows Good and Turing's estimate of the unseen, the number of queries seen once.
    """
    lengths, terms = np.diff(seen.offsets), len(seen.vocabulary)
    unseen = _UNSEEN * max(1, (seen.counts == 1).sum())
    alone = unseen * np.bincount(seen.terms, minlength=terms) / len(seen.terms)
    alone[seen.terms[seen.offsets[:-1][lengths == 1]]] += seen.counts[lengths == 1]
    longer = np.flatnonzero(lengths > 1)
    return (
        offsets_of(np.append(np.ones(terms, int), lengths[longer])),
        np.append(np.arange(terms), seen.terms[select_rows(seen.offsets, longer)[1]]),
        np.append(alone, seen.counts[longer]),
    )


def _terms_alone(seen: DistinctQueries) -> tuple[Array, Array, Array]:
    """An OR query reads each of its terms' postings, so it is balanced when they all are."""
    offsets, terms, of_queries = seen.conjunctions("any")
    return offsets, terms, (of_queries.T @ seen.counts).astype(float)


def _affordable(sample: DocumentBatch, index: QueryIndex, demand: Array, documents: int) -> Array:
    """The queries to balance, when a pass over all their matches would take too long.

    Balancing a query saves about demand·√hits of work and costs its hits, so those with the
    highest ratio are taken. A large corpus is left with little chance imbalance in the others.
    """
    hits = survey(sample.bags, index, demand)[0][:, 0] + 0.5
    best = np.argsort(-demand / np.sqrt(hits), kind="stable")
    allowed = max(_LEAST_MATCHES, _MATCHES / documents) * len(sample.sizes)
    return best[: 1 + np.searchsorted(np.cumsum(hits[best]), allowed)]


def _weigh(sample: DocumentBatch, index: QueryIndex, demand: Array, whole: bool) -> Model:
    by_query, by_document = survey(sample.bags, index, demand)
    hits, tf_squares = by_query.T.astype(float)
    # A query with one hit is as balanced as it can be. In a sample, one hit stands for more.
    matters = demand * (hits > 1 if whole else 1)
    per_hit = matters / np.maximum(hits, 1) ** _HITS_POWER
    per_tf = matters / np.sqrt(np.maximum(tf_squares, 1))
    dense_squares = (np.hstack([sample.sizes, by_document]) ** 2).sum(axis=0)

    def scale(share: float, norm: float) -> float:
        return share * len(sample.sizes) / norm if norm else 0.0

    per_hit *= scale(_HITS, (per_hit * hits).sum())
    per_tf *= scale(_TF, (per_tf * tf_squares).sum())
    weights = np.column_stack([per_hit, per_tf, demand]).astype(np.float32)
    return Model(index, weights, np.array(list(map(scale, _DENSE, dense_squares))))
