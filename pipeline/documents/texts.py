"""Titles and texts, in Parquet parts that outlive the night that wrote them.

A row that an earlier night stored is seldom parsed or written again. So a part may hold rows that
no document has any more, and only a table of places, with `part` and `place`, says what counts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from tarazu.pipeline.compute.arrays import Array, offsets_of
from tarazu.pipeline.storage.cache import Cache
from tarazu.pipeline.storage.tables import numbers, part_name, read_table, with_columns, write_table

TEXTS = "texts.parquet"
PLACES = "places.parquet"
KEY = pa.binary(16)
FACTS = pa.schema(
    {
        "doc_id": pa.string(),
        "url": pa.string(),
        "digest": KEY,  # of the title and the text
        "size": pa.int32(),  # their bytes
        "time": pa.string(),
        "shard": pa.int32(),
        "routing": pa.string(),
        "engine_index": pa.string(),
        "engine_digest": KEY,  # of those and all else that a dump has
    }
)
_TEXTS = dict.fromkeys(["title", "text", "engine_source", "engine_version"], pa.string())
STORED = pa.schema([("key", KEY), *_TEXTS.items(), *FACTS])
_RECALLED = pa.schema([*STORED, ("item", pa.int64()), ("part", pa.string()), ("place", pa.int32())])

# A block uses an old part only for this share of its own rows and of the part's. So it lies in
# five parts at most, and no part is kept for the sake of a few rows.
_LEAST_SHARE = 0.25
# A part is found by a sample of its keys. One that is just worth using is missed once in 100.
_SAMPLE = 16


class _Found(NamedTuple):
    part: str
    rows: Array  # in the block
    places: Array  # in the part
    stays: bool  # whether they are enough for the block to use the part


@dataclass(frozen=True)
class TextStore:
    """Each part is an entry of `cache`.

    A row's `key` is the digest of the bytes that it was parsed from, or else of its texts. Only
    the first kind of key is recalled, since only it vouches for the row's `FACTS`.
    """

    cache: Cache
    old_parts: Sequence[str]
    samples: pa.Array

    @classmethod
    def open(cls, cache: Cache) -> "TextStore":
        entries = cache.entries()
        data = b"".join((entry / "sample").read_bytes() for entry in entries)
        samples = pa.Array.from_buffers(KEY, _SAMPLE * len(entries), [None, pa.py_buffer(data)])
        return cls(cache, [entry.name for entry in entries], samples)

    def recall(self, keys: pa.Array) -> pa.Table:
        """The stored rows that have any of a block's `keys`; `item` is the key's position.

        A row that can stay where it lies comes with `part` and `place`, and without its texts.
        """
        tables = [_RECALLED.empty_table()]
        for found in self._find(keys):
            columns = ["key", *FACTS.names] if found.stays else STORED.names
            table = read_table(self.path(found.part), columns).take(found.places)
            if found.stays:
                table = with_columns(
                    table, part=pa.repeat(found.part, len(table)), place=found.places
                )
            tables.append(with_columns(table, item=found.rows))
        return pa.concat_tables(tables, promote_options="default")

    def put(self, block: pa.Table, writer: str) -> tuple[list[str], Array, Array]:
        """Store the rows that have no `part`. Returns the parts, and each row's part and place.

        Processes that write at the same time must each name another `writer`.
        """
        recalled = block["part"].combine_chunks().dictionary_encode()
        parts: list[str] = recalled.dictionary.to_pylist()
        part, place = np.array(
            [recalled.indices.fill_null(-1), block["place"].fill_null(-1)], np.int32
        )
        for found in self._find(pc.if_else(part < 0, block["key"].combine_chunks(), None)):
            if found.stays:
                part[found.rows], place[found.rows] = len(parts), found.places
                parts.append(found.part)
        if (new := part < 0).any():
            part[new], place[new] = len(parts), np.arange(new.sum())
            rows = block.select(STORED.names)
            parts.append(self._write(rows.filter(new) if parts else rows, writer))
        return parts, part, place

    def path(self, part: str) -> Path:
        return self.cache.folder / part / TEXTS

    def _find(self, keys: pa.Array) -> Iterator[_Found]:
        """Each key that is not null, in one of the parts whose samples have most of them."""
        sought = np.array(keys.is_valid())
        if not sought.any():
            return
        hits = np.asarray(pc.is_in(self.samples, keys)).reshape(-1, _SAMPLE).sum(axis=1)
        best = np.argsort(-hits, kind="stable")[: 2 * round(1 / _LEAST_SHARE)]
        for name in (self.old_parts[at] for at in best if hits[at]):
            held = read_table(self.path(name), ["key"])["key"].combine_chunks()
            places = pc.index_in(keys, held).fill_null(-1).to_numpy()
            rows = np.flatnonzero(sought & (places >= 0))
            sought[rows] = False
            yield _Found(
                name, rows, places[rows], len(rows) >= _LEAST_SHARE * max(len(keys), len(held))
            )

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
