"""The held-out queries, and the load that each puts on each shard under several plans."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import coo_array

from tarazu.pipeline.compute.arrays import Array
from tarazu.pipeline.compute.executor import Executor
from tarazu.pipeline.corpus.bags import document_frequencies
from tarazu.pipeline.corpus.matching import Queries, index_queries
from tarazu.pipeline.corpus.packs import Corpus
from tarazu.pipeline.evaluation import measures
from tarazu.pipeline.evaluation.shard_loads import shard_loads
from tarazu.pipeline.inputs.times import DAY, local_micros
from tarazu.pipeline.logs.distinct import DistinctQueries, training_rows

Name = TypeVar("Name")

_SAMPLE_BLOCKS = 4
_CELLS = 1 << 24  # queries × plans × shards in one pass: 256 MB of counts


@dataclass(frozen=True)
class Load:
    """One plan's hits and summed term frequencies, by query and shard."""

    hits: Array
    tf: Array
    counts: Array

    @property
    def df_by_shard(self) -> Array:
        return np.asarray(self.counts @ self.hits)

    @property
    def tf_by_shard(self) -> Array:
        return np.asarray(self.counts @ self.tf)

    def measures(self) -> dict[str, float]:
        df, tf = self.df_by_shard, self.tf_by_shard
        return {
            "df_std": float(df.std()),
            "tf_std": float(tf.std()),
            "df_cv": float(measures.cv(df)),
            "tf_cv": float(measures.cv(tf)),
            **self.stragglers(),
            "df_peak": float(measures.peak(df)),
        }

    def stragglers(self, among: Array | None = None, prefix: str = "") -> dict[str, float]:
        counts = self.counts if among is None else self.counts * among
        return {
            f"{prefix}straggler": measures.straggler(self.hits, counts),
            f"{prefix}straggler_floor": measures.straggler_floor(self.hits, counts),
        }


class HeldOut:
    def __init__(self, queries: pa.Table, corpus: Corpus, executor: Executor) -> None:
        self.rows = queries.filter(queries["held_out"])
        self.queries = DistinctQueries.of(self.rows)
        seen = DistinctQueries.of(training_rows(queries)).texts()
        self.unseen = ~np.asarray(pc.is_in(self.queries.texts(), seen))
        self.corpus, self._executor = corpus, executor
        # Which term a query is index under changes the speed alone, so a rough df will do.
        vocabulary = self.queries.vocabulary
        df = document_frequencies(corpus.blocks[:_SAMPLE_BLOCKS], vocabulary, executor)
        index, order = index_queries(self.queries.offsets, self.queries.terms, df)
        self._filed, self._unfile = Queries(vocabulary, index), np.argsort(order)

    def loads(self, plans: Mapping[Name, Array], shards: int) -> dict[Name, Load]:
        names, loads = list(plans), {}
        step = max(1, _CELLS // (len(self.queries) * shards))
        for batch in (names[at : at + step] for at in range(0, len(names), step)):
            some = [plans[name] for name in batch]
            counted = shard_loads(self.corpus, self._filed, some, shards, self._executor)
            for name, (hits, tf) in zip(batch, counted, strict=True):
                loads[name] = Load(hits[self._unfile], tf[self._unfile], self.queries.counts)
        return loads

    def by_hour(self, zone: str) -> tuple[Array, Array] | None:
        """The hours that have queries, and each query's count in each; None without times."""
        if self.rows["time"].null_count:
            return None
        since_midnight = local_micros(self.rows["time"], zone) % DAY
        if not since_midnight.any():  # dates alone
            return None
        hours, hour = np.unique(since_midnight * 24 // DAY, return_inverse=True)
        cells = (self.rows["count"].to_numpy(), (hour, self.queries.of_row))
        return hours, coo_array(cells, (len(hours), len(self.queries))).toarray()
