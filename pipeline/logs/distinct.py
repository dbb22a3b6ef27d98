"""The log's queries as sets of term numbers, with equal sets counted as one query."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tarazu.pipeline.compute.arrays import Array, offsets_of
from tarazu.pipeline.storage.tables import numbers


@dataclass(frozen=True)
class DistinctQueries:
    """Terms and queries are sorted, so that their numbers do not depend on the log's order."""

    vocabulary: pa.Array
    offsets: Array
    terms: Array
    counts: Array
    of_row: Array

    @classmethod
    def of(cls, rows: pa.Table) -> "DistinctQueries":
        spelled = pc.binary_join(rows["terms"], " ").combine_chunks().dictionary_encode()
        sets = [" ".join(sorted(set(text.split(" ")))) for text in spelled.dictionary.to_pylist()]
        texts, number = _sorted_distinct(pa.array(sets, pa.string()))
        of_row = number[spelled.indices.to_numpy()]
        words = pc.split_pattern(texts, " ")
        vocabulary, terms = _sorted_distinct(words.flatten())
        counts = np.zeros(len(texts), np.int64)
        np.add.at(counts, of_row, numbers(rows, "count"))
        offsets = offsets_of(pc.list_value_length(words).to_numpy())
        return cls(vocabulary, offsets, terms, counts, of_row)

    def __len__(self) -> int:
        return len(self.counts)

    def texts(self) -> pa.Array:
        words = pa.ListArray.from_arrays(self.offsets, self.vocabulary.take(self.terms))
        return pc.binary_join(words, " ")


def training_rows(queries: pa.Table) -> pa.Table:
    return queries.filter(pc.invert(queries["held_out"]))


def _sorted_distinct(values: pa.Array) -> tuple[pa.Array, Array]:
    distinct = pc.unique(values).sort()
    return distinct, pc.index_in(values, distinct).to_numpy()
