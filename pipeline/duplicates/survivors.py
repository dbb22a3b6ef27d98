"""Choosing the documents to keep. Taken best first, each is dropped only for one already kept.

So no chain forms: A is never dropped for B once B has been dropped for C.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tarazu.pipeline.compute.arrays import Array
from tarazu.pipeline.compute.kernels import kernel
from tarazu.pipeline.duplicates.candidates import Candidates
from tarazu.pipeline.storage.tables import with_columns

KINDS = ("url", "exact", "near")
_URL, _EXACT, _NEAR = range(3)
# A bucket remembers its first and its latest kept documents. Without a bound, pages of one
# template that are all just too different would be compared each with each.
_FIRST, _LATEST = 4, 4


def preference(catalog: pa.Table, last_assignment: pa.Table | None) -> Array:
    """Best first: kept by the last build, then newest, then by shortest URL, then by least id."""
    old = catalog.slice(0, 0) if last_assignment is None else last_assignment
    ranks = with_columns(
        catalog.select(["doc_id", "time"]),
        old=pc.is_in(catalog["doc_id"], old["doc_id"].combine_chunks()),
        url=pc.utf8_length(catalog["url"]),
    )
    keys = {"old": "descending", "time": "descending", "url": "ascending", "doc_id": "ascending"}
    return np.array(pc.sort_indices(ranks, list(keys.items())), np.int64)


def list_duplicates(
    ids: pa.ChunkedArray, order: Array, groups: Array, candidates: Candidates, threshold: float
) -> tuple[Array, pa.Table]:
    """A mask of the kept documents, and `doc_id, kept_id, kind, similarity` for the others.

    `groups` has a column for the URL and one for the content: equal numbers are duplicates, and
    -1 means no group.
    """
    kept_for, kind, similarity = _choose(order, groups, candidates, threshold)
    dropped = np.flatnonzero(kept_for >= 0)
    table = {
        "doc_id": ids.take(dropped),
        "kept_id": ids.take(kept_for[dropped]),
        "kind": pa.array(KINDS).take(kind[dropped]),
        "similarity": pa.array(similarity[dropped], from_pandas=True),
    }
    return kept_for < 0, pa.table(table)


@kernel
def _jaccard(first: Array, second: Array, threshold: float) -> float:
    """The similarity of two sorted sets, or 0 as soon as it cannot reach `threshold`."""
    needed = int(threshold * (len(first) + len(second)) / (1 + threshold))
    at = other = common = 0
    while at < len(first) and other < len(second):
        if common + min(len(first) - at, len(second) - other) < needed:
            return 0.0
        mine, theirs = first[at], second[other]
        common += mine == theirs
        at += mine <= theirs
        other += theirs <= mine
    return common / (len(first) + len(second) - common)


@kernel
def _nearest(
    document: int, candidates: Candidates, members: Array, tried: Array, threshold: float
) -> tuple[int, float]:
    """The first kept document that is near enough, and how near; or -1."""
    slot, buckets, wording, figures, offsets, shingles = candidates
    row = slot[document]
    mine = shingles[offsets[row] : offsets[row + 1]]
    for bucket in buckets[row]:
        if bucket < 0:
            continue
        for other in members[bucket]:
            if other < 0 or tried[other] == document:
                continue
            tried[other], its = document, slot[other]
            same_wording = wording[row] != 0 and wording[row] == wording[its]
            if same_wording and figures[row] != figures[its]:
                continue  # two short pages that differ only in their prices or dates
            similarity = _jaccard(mine, shingles[offsets[its] : offsets[its + 1]], threshold)
            if similarity >= threshold:
                return other, similarity
    return -1, 0.0


@kernel
def _choose(
    order: Array, groups: Array, candidates: Candidates, threshold: float
) -> tuple[Array, Array, Array]:
    kept_for = np.full(len(order), -1, np.int64)
    kind, similarity = np.zeros(len(order), np.int8), np.full(len(order), np.nan)
    holder = np.full((len(order) + 1, 2), -1, np.int64)  # the last row serves group -1
    buckets = candidates.buckets.max() + 1 if candidates.buckets.size else 0
    members = np.full((buckets, _FIRST + _LATEST), -1, np.int32)
    filled, tried = np.zeros(buckets, np.int64), np.full(len(order), -1, np.int64)
    for document in order:
        url, content, row = (
            groups[document, _URL],
            groups[document, _EXACT],
            candidates.slot[document],
        )
        if holder[url, _URL] >= 0:
            kept_for[document], kind[document] = holder[url, _URL], _URL
        elif holder[content, _EXACT] >= 0:
            kept_for[document], kind[document] = holder[content, _EXACT], _EXACT
            similarity[document] = 1.0
        elif row >= 0:
            kept_for[document], similarity[document] = _nearest(
                document, candidates, members, tried, threshold
            )
            kind[document] = _NEAR
        if kept_for[document] >= 0:
            continue
        holder[url, _URL] = holder[content, _EXACT] = document
        holder[-1] = -1
        if row < 0:
            continue
        for bucket in candidates.buckets[row]:
            if bucket >= 0:
                count = filled[bucket]
                members[bucket, count if count < _FIRST else _FIRST + count % _LATEST] = document
                filled[bucket] += 1
    return kept_for, kind, similarity
