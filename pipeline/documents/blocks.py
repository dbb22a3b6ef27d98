"""Rows as read, a block at a time: their texts go to the store, and the rest to a catalog."""

import itertools
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from pipeline.arrays import string_bytes
from pipeline.documents.formats import ROLES
from pipeline.documents.texts import KEY, TextStore
from pipeline.inputs import limits
from pipeline.inputs.cells import whole_number
from pipeline.inputs.records import Drop
from pipeline.inputs.rejected import DROPS, drops_table
from pipeline.inputs.times import TIME
from pipeline.tables import numbers, with_columns

RAW = pa.schema({"source": pa.string(), "row": pa.int64(), **dict.fromkeys(ROLES, pa.string())})
CATALOG = pa.schema(
    {
        "doc_id": pa.string(),
        "url": pa.string(),
        "digest": pa.binary(16),  # of the title and the text
        "size": pa.int32(),  # their bytes
        "time": TIME,
        "shard": pa.int32(),
        "routing": pa.string(),
        "engine_digest": pa.binary(16),  # of those and all else that a dump has
        "source": pa.string(),
        "row": pa.int64(),
        "block": pa.int32(),
        "part": pa.int32(),
        "place": pa.int32(),  # the row within the part
    }
)
SOURCE_DROPS = DROPS.append(pa.field("source", pa.string()))

_MAX_SHARD = 1023
_NO_SHARD = ("", "nan", "na", "n/a", "null", "none")
_MAX_ID = 8192


class BlockWriter:
    """Takes tables with some of the columns of `RAW`. The catalog's times stay text for now.

    The catalog numbers its parts as `parts` lists them. No other writer may have the same `name`.
    """

    def __init__(self, store: TextStore, block_bytes: int, name: str) -> None:
        self.parts: list[str] = []
        self._store, self._block_bytes, self._name = store, block_bytes, name
        self._waiting: list[pa.Table] = []
        self._waiting_bytes = 0
        self._catalog: list[pa.Table] = []
        self._drops = [SOURCE_DROPS.empty_table()]

    def add(self, rows: pa.Table) -> None:
        blank = pa.repeat("", len(rows))
        rows = pa.table(
            [rows[n] if n in rows.column_names else blank for n in RAW.names], schema=RAW
        )
        step = max(1, len(rows) * self._block_bytes // max(1, rows.nbytes))
        for start in range(0, len(rows), step):
            self._waiting.append(rows.slice(start, step))
            self._waiting_bytes += self._waiting[-1].nbytes
            if self._waiting_bytes >= 0.9 * self._block_bytes:
                self._write()

    def drop(self, source: str, drops: list[Drop]) -> None:
        if drops:
            table = drops_table(drops)
            self._drops.append(with_columns(table, source=pa.repeat(source, len(table))))

    def close(self) -> tuple[pa.Table, pa.Table]:
        """The catalog and the dropped rows."""
        self._write()
        empty = with_columns(CATALOG.empty_table(), time=pa.array([], pa.string()))
        return pa.concat_tables([empty, *self._catalog]), pa.concat_tables(self._drops)

    def _write(self) -> None:
        rows = pa.concat_tables([RAW.empty_table(), *self._waiting])
        self._waiting, self._waiting_bytes = [], 0
        if not len(rows := self._usable(rows)):
            return
        digests = _digests(rows["title"], rows["text"])
        url = _null_if_blank(rows["url"])
        doc_id = pc.coalesce(_null_if_blank(rows["id"]), url)
        if doc_id.null_count:
            doc_id = pc.coalesce(doc_id, pa.array([digest.hex() for digest in digests]))
        dumped = pc.not_equal(rows["routing"], "")  # an engine's ids are exact, spaces and all
        doc_id = pc.if_else(dumped, rows["id"], doc_id)
        key = digest = pa.array(digests, KEY)
        if pc.any(dumped).as_py():
            besides = _digests(rows["engine_version"], rows["engine_source"])
            both = map(xxhash.xxh3_128_digest, map(bytes.__add__, digests, besides))
            key = pc.if_else(dumped, pa.array(both, KEY), digest)
        texts = {"key": key, "title": rows["title"], "text": rows["text"]}
        texts |= {name: _null_if_blank(rows[name]) for name in ("engine_source", "engine_version")}
        parts, part, place = self._store.put(pa.table(texts), self._name)
        entries = with_columns(
            rows,
            doc_id=doc_id,
            url=url,
            digest=digest,
            routing=pc.if_else(dumped, rows["routing"], None),
            engine_digest=pc.if_else(dumped, key, None),
            block=np.full(len(rows), len(self._catalog), np.int32),
            part=part + np.int32(len(self.parts)),
            place=place,
        )
        self.parts += parts
        self._catalog.append(entries.select(CATALOG.names))

    def _usable(self, rows: pa.Table) -> pa.Table:
        """The rows that can be documents, with `size`, and `shard` as a number."""
        size = pc.add(pc.binary_length(rows["title"]), pc.binary_length(rows["text"]))
        shards = rows["shard"].combine_chunks().dictionary_encode()
        shard = pa.array(map(_shard, shards.dictionary.to_pylist()), pa.int32()).take(
            shards.indices
        )
        rows = with_columns(rows, size=size, shard=shard)
        name = np.maximum(*(pc.binary_length(rows[key]).to_numpy() for key in ("id", "url")))
        faults = {
            f"the document is larger than {limits.DOCUMENT:,} bytes": size.to_numpy()
            > limits.DOCUMENT,
            f"the id or the URL is longer than {_MAX_ID:,} bytes": name > _MAX_ID,
            f"the shard is not a number from 0 to {_MAX_SHARD}": numbers(rows, "shard", 0) < 0,
            "no id, URL or text": (name == 0) & (size.to_numpy() == 0),
        }
        good = np.ones(len(rows), bool)
        for reason, faulty in faults.items():
            if (faulty := faulty & good).any():
                bad = rows.select(["row", "source"]).filter(faulty)
                fault = [pa.repeat(reason, len(bad)), pa.repeat(True, len(bad))]
                self._drops.append(
                    pa.table([bad["row"], *fault, bad["source"]], schema=SOURCE_DROPS)
                )
                good &= ~faulty
        return rows if good.all() else rows.filter(good)


def _shard(text: str) -> int | None:
    if text.strip().lower() in _NO_SHARD:
        return None
    number = whole_number(text)
    return -1 if number is None or number > _MAX_SHARD else number


def _null_if_blank(column: pa.ChunkedArray) -> pa.ChunkedArray:
    trimmed = pc.utf8_trim_whitespace(column)
    return pc.if_else(pc.equal(trimmed, ""), None, trimmed)


def _digests(heads: pa.ChunkedArray, bodies: pa.ChunkedArray) -> list[bytes]:
    seeds = map(xxhash.xxh3_64_intdigest, _views(heads))
    return list(map(xxhash.xxh3_128_digest, _views(bodies), seeds))


def _views(strings: pa.ChunkedArray) -> Iterator[memoryview]:
    """Each string's bytes, not copied."""
    for bounds, data in map(string_bytes, strings.chunks):
        view = data.data
        for start, end in itertools.pairwise(bounds.tolist()):
            yield view[start:end]
