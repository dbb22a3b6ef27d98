"""Noticing that the same texts have come back under other ids, as `17` saved as `17.0`."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_128_digest

from tarazu.pipeline.messages.errors import InputError
from tarazu.pipeline.storage.tables import parts_of, read_table


def most_ids_are_gone(assignment: pa.Table, now: Path) -> bool:
    """A quick test, which spares reading any text on a usual night."""
    stayed = pc.is_in(assignment["doc_id"], _ids(now))
    return bool(2 * pc.sum(stayed).as_py() < len(assignment))


def refuse_changed_ids(before: Path, now: Path) -> None:
    """Both are a `documents.parquet`."""
    old, new = _ids(before), _ids(now)
    new_ids = dict(_digests_and_ids(now, but=old))
    renamed = [(id, new_ids[d]) for d, id in _digests_and_ids(before, but=new) if d in new_ids]
    if 2 * len(renamed) > len(old):
        raise InputError(
            f"{len(renamed):,} of the last build's {len(old):,} documents have the same text under "
            f"another id: {renamed[0][0]!r} is now {renamed[0][1]!r}. Each would be deleted and "
            "placed anew, so nothing was published. Put the ids right, or if the change is meant, "
            "add --fresh."
        )


def _ids(documents: Path) -> pa.Array:
    return read_table(documents, ["doc_id"])["doc_id"].combine_chunks()


def _digests_and_ids(documents: Path, but: pa.Array) -> Iterator[tuple[bytes, str]]:
    """White space is ignored, since what rewrote the ids may have rewritten the line breaks."""
    for part in parts_of(documents):
        rows = read_table(part, ["doc_id", "title", "text"])
        for row in rows.filter(pc.invert(pc.is_in(rows["doc_id"], but))).to_pylist():
            if words := (row["text"] or row["title"]).split():
                yield xxh3_128_digest(" ".join(words).encode()), row["doc_id"]
