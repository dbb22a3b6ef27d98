"""Rows as read, made into documents: each gets its id and its digests, or is dropped."""

import itertools
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from tarazu.pipeline.compute.arrays import string_bytes
from tarazu.pipeline.inputs import limits
from tarazu.pipeline.inputs.cells import whole_number
from tarazu.pipeline.inputs.rejected import DROPS
from tarazu.pipeline.storage.tables import numbers, with_columns

SOURCE_DROPS = DROPS.append(pa.field("source", pa.string())).append(pa.field("id", pa.string()))
DIGEST = pa.binary(16)

_MAX_SHARD = 1023
_NO_SHARD = ("", "nan", "na", "n/a", "null", "none")
_MAX_ID = 8192


def usable(rows: pa.Table) -> tuple[pa.Table, pa.Table]:
    """The rows that can be documents, with `size`, and `shard` as a number; and the others."""
    size = pc.add(pc.binary_length(rows["title"]), pc.binary_length(rows["text"]))
    shards = rows["shard"].combine_chunks().dictionary_encode()
    shard = pa.array(map(_shard, shards.dictionary.to_pylist()), pa.int32()).take(shards.indices)
    rows = with_columns(rows, size=size, shard=shard)
    name = np.maximum(*(pc.binary_length(rows[key]).to_numpy() for key in ("id", "url")))
    faults = {
        f"the document is larger than {limits.DOCUMENT:,} bytes": size.to_numpy() > limits.DOCUMENT,
        f"the id or the URL is longer than {_MAX_ID:,} bytes": name > _MAX_ID,
        f"the shard is not a number from 0 to {_MAX_SHARD}": numbers(rows, "shard", 0) < 0,
        "no id, URL or text": (name == 0) & (size.to_numpy() == 0),
    }
    good, drops = np.ones(len(rows), bool), [SOURCE_DROPS.empty_table()]
    for reason, faulty in faults.items():
        if (faulty := faulty & good).any():
            bad = rows.select(["row", "source", "id", "url"]).filter(faulty)
            fault = [pa.repeat(reason, len(bad)), pa.repeat(True, len(bad))]
            ids = pc.coalesce(_null_if_blank(bad["id"]), _null_if_blank(bad["url"]))
            ids = pc.utf8_slice_codeunits(ids, 0, _MAX_ID)
            drops.append(pa.table([bad["row"], *fault, bad["source"], ids], schema=SOURCE_DROPS))
            good &= ~faulty
    return rows if good.all() else rows.filter(good), pa.concat_tables(drops)


def identified(rows: pa.Table) -> pa.Table:
    """Usable rows with `doc_id` and their digests. With no id or URL, the digest is the id."""
    digests = _digests(rows["title"], rows["text"])
    url = _null_if_blank(rows["url"])
    doc_id = pc.coalesce(_null_if_blank(rows["id"]), url)
    if doc_id.null_count:
        doc_id = pc.coalesce(doc_id, pa.array([digest.hex() for digest in digests]))
    dumped = pc.not_equal(rows["routing"], "")
    digest, engine_digest = pa.array(digests, DIGEST), pa.nulls(len(rows), DIGEST)
    if pc.any(dumped).as_py():
        besides = _digests(rows["engine_version"], rows["engine_source"])
        both = map(xxhash.xxh3_128_digest, map(bytes.__add__, digests, besides))
        engine_digest = pc.if_else(dumped, pa.array(both, DIGEST), None)
    return with_columns(
        rows,
        doc_id=pc.if_else(dumped, rows["id"], doc_id),  # an engine's ids are exact, spaces and all
        url=url,
        group=_null_if_blank(rows["group"]),
        digest=digest,
        routing=pc.if_else(dumped, rows["routing"], None),
        engine_digest=engine_digest,
        engine_index=_null_if_blank(rows["engine_index"]),
        engine_source=_null_if_blank(rows["engine_source"]),
        engine_version=_null_if_blank(rows["engine_version"]),
    )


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
