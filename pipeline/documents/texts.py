"""Titles and texts, in Parquet parts that outlive the night that wrote them.

A text that an earlier night stored is seldom written again. So a part may hold rows that no
document has any more, and only a table of places, with `part` and `place`, says what counts.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from pipeline.arrays import Array, offsets_of
from pipeline.cache import Cache
from pipeline.tables import numbers, part_name, read_table, write_table

TEXTS = "texts.parquet"
PLACES = "places.parquet"
KEY = pa.binary(16)

# A block uses an old part only for this share of its own rows and of the part's. So it lies in
# five parts at most, and no part is kept for the sake of a few rows.
_LEAST_SHARE = 0.25
# A part is found by a sample of its keys. One that is just worth using is missed once in 100.
_SAMPLE = 16


@dataclass(frozen=True)
class TextStore:
    """Each part is an entry of `cache`. A row's `key` is a digest of its other columns."""

    cache: Cache
    old_parts: Sequence[str]
    samples: pa.Array

    @classmethod
    def open(cls, cache: Cache) -> "TextStore":
        entries = cache.entries()
        data = b"".join((entry / "sample").read_bytes() for entry in entries)
        samples = pa.Array.from_buffers(KEY, _SAMPLE * len(entries), [None, pa.py_buffer(data)])
        return cls(cache, [entry.name for entry in entries], samples)

    def put(self, block: pa.Table, writer: str) -> tuple[list[str], Array, Array]:
        """Store a block. Returns the parts that it lies in, and each row's part and place.

        Processes that write at the same time must each name another `writer`.
        """
        keys = block["key"].combine_chunks()
        parts: list[str] = []
        part, place = np.full((2, len(block)), -1, np.int32)
        for name in self._likely_parts(keys):
            held = read_table(self.path(name), ["key"])["key"].combine_chunks()
            at = pc.index_in(keys, held).fill_null(-1).to_numpy()
            found = (at >= 0) & (part < 0)
            if found.sum() >= _LEAST_SHARE * max(len(block), len(held)):
                part[found], place[found] = len(parts), at[found]
                parts.append(name)
        if (new := part < 0).any():
            part[new], place[new] = len(parts), np.arange(new.sum())
            parts.append(self._write(block.filter(new) if parts else block, writer))
        return parts, part, place

    def path(self, part: str) -> Path:
        return self.cache.folder / part / TEXTS

    def _likely_parts(self, keys: pa.Array) -> list[str]:
        hits = np.asarray(pc.is_in(self.samples, keys)).reshape(-1, _SAMPLE).sum(axis=1)
        best = np.argsort(-hits, kind="stable")[: 2 * round(1 / _LEAST_SHARE)]
        return [self.old_parts[at] for at in best if hits[at]]

    def _write(self, texts: pa.Table, writer: str) -> str:
        keys = texts["key"].to_pylist()

        def write(folder: Path) -> None:
            # Compressing would double the time that a first night's reading takes.
            write_table(texts, folder / TEXTS, "none")
            sample = (keys[at * len(keys) // _SAMPLE] for at in range(_SAMPLE))
            (folder / "sample").write_bytes(b"".join(sample))

        return self.cache.entry([writer, xxhash.xxh3_128_hexdigest(b"".join(keys))], write).name


def read_texts(folder: Path, places: pa.Table, columns: Sequence[str]) -> pa.Table:
    """The rows that `places` names, in its order, from the parts in `folder`."""
    parts, which = np.unique(numbers(places, "part"), return_inverse=True)
    tables = [read_table(folder / part_name(part), columns) for part in parts]
    rows = offsets_of(np.array(list(map(len, tables))))[which] + numbers(places, "place")
    texts = pa.concat_tables(tables)
    return texts if np.array_equal(rows, np.arange(len(texts))) else texts.take(rows)
