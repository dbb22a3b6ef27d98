"""A pack is one Parquet file of `digest, terms`, with a dictionary of its own.

A pack identifies documents by the digest of their text, so a later run reuses it for every
document that has not changed. A `Corpus` maps this run's documents to their packs and rows.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tarazu.pipeline.compute.arrays import Array, groups_of
from tarazu.pipeline.storage.tables import numbers, parts_of, read_table, write_table

PACKS = "document_terms.parquet"
ROWS = "corpus.parquet"


@dataclass(frozen=True)
class Pack:
    """Row `r` has the terms `dictionary[ids[offsets[r] : offsets[r + 1]]]`, in order."""

    offsets: Array
    ids: Array
    dictionary: pa.Array

    @classmethod
    def read(cls, path: Path) -> "Pack":
        terms = read_table(path, ["terms"])["terms"]
        terms = terms.chunk(0) if terms.num_chunks == 1 else terms.combine_chunks()
        offsets = terms.offsets.to_numpy().astype(np.int64)
        return cls(offsets, terms.values.indices.to_numpy(), terms.values.dictionary)

    def places_in(self, vocabulary: pa.Array) -> Array:
        """For each term of the dictionary, its place in `vocabulary`, or -1."""
        places: Array = pc.index_in(self.dictionary, vocabulary).fill_null(-1).to_numpy()
        return places

    def terms(self, rows: Array) -> pa.ListArray:
        values = pa.DictionaryArray.from_arrays(self.ids, self.dictionary, safe=False)
        return pa.ListArray.from_arrays(self.offsets.astype(np.int32), values).take(rows)


def write_pack(path: Path, digests: pa.Array, terms: pa.ListArray) -> None:
    table = pa.table({"digest": digests, "length": pc.list_value_length(terms), "terms": terms})
    pq.write_table(
        table,
        path,
        compression="zstd",
        use_dictionary=["terms.list.element"],
        dictionary_pagesize_limit=1 << 30,  # past it, Parquet would spell out every term
        row_group_size=max(1, len(table)),
        write_statistics=False,
    )


@dataclass(frozen=True)
class Block:
    """The documents that one pack holds: their rows in it, and their numbers in the corpus."""

    path: Path
    rows: Array
    documents: Array
    marks: pa.Array | None = None  # one more term for each document, or null: its group's


@dataclass(frozen=True)
class Corpus:
    """Documents are numbered in input order. No result may depend on how packs divide them."""

    folder: Path
    table: pa.Table  # doc_id, size, length, pack, row; perhaps mark

    @classmethod
    def open(cls, folder: Path, kept: Array | None = None) -> "Corpus":
        """The corpus in `folder`, or only its documents that `kept` marks."""
        table = read_table(folder / ROWS)
        return cls(folder, table if kept is None else table.filter(kept))

    def __len__(self) -> int:
        return len(self.table)

    @property
    def ids(self) -> pa.ChunkedArray:
        return self.table["doc_id"]

    @cached_property
    def lengths(self) -> Array:
        return numbers(self.table, "length")

    @cached_property
    def blocks(self) -> list[Block]:
        return self.blocks_of(np.arange(len(self)))

    def blocks_of(self, documents: Array) -> list[Block]:
        paths, row = parts_of(self.folder / PACKS), numbers(self.table, "row")
        marks = self.table["mark"].combine_chunks() if "mark" in self.table.column_names else None
        return [
            Block(
                paths[pack], row[documents[at]], documents[at], marks and marks.take(documents[at])
            )
            for pack, at in groups_of(numbers(self.table, "pack")[documents])
        ]

    def write_rows(self, folder: Path) -> None:
        write_table(self.table, folder / ROWS)
