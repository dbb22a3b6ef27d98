"""What a strategy may know. Held-out queries are not part of it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from tarazu.pipeline.compute.arrays import Array
from tarazu.pipeline.compute.executor import Executor
from tarazu.pipeline.corpus.packs import Corpus
from tarazu.pipeline.settings import Settings

UNPLACED = -1


@dataclass(frozen=True, eq=False)
class Problem:
    corpus: Corpus
    weights: pa.Table  # a row for each document
    training: pa.Table  # the training days' queries
    shards: int
    settings: Settings
    executor: Executor
    scratch: Path
    routing_shards: int | None = None
    match: str = "all"
    # A trial shuffles the input, salts the ids and jitters the sizes. A real build has none.
    trial: int | None = None

    def unplaced(self) -> Array:
        return np.full(len(self.corpus), UNPLACED, np.int32)

    def arrivals(self, start: Array) -> Array:
        """The documents that `start` leaves unplaced, in the order in which they come."""
        documents = np.flatnonzero(start == UNPLACED)
        return documents if self.trial is None else self.random().permutation(documents)

    def totals(self, plan: Array, amounts: Array) -> Array:
        """The sum of `amounts` on each shard."""
        placed = plan != UNPLACED
        return np.bincount(plan[placed], amounts[placed], self.shards)

    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.trial)
