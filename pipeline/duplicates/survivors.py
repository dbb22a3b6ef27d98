"""Choosing the documents to keep. Taken best first, each is dropped only for one already kept.

So no chain forms: A is never dropped for B once B has been dropped for C.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from tarazu.pipeline.compute.arrays import Array
from tarazu.pipeline.compute.executor import on_worker
from tarazu.pipeline.compute.kernels import kernel
from tarazu.pipeline.corpus.corpus import ROWS, Corpus
from tarazu.pipeline.corpus.spill import Spill
from tarazu.pipeline.duplicates.candidates import Candidates, load_candidates, spill_shingles
from tarazu.pipeline.duplicates.rivals import CONTENT, FIRST_BAND, URL, Rivals
from tarazu.pipeline.settings.placement import DedupeSettings
from tarazu.pipeline.storage.files import replacing
from tarazu.pipeline.storage.partitions import count_rows, read_numbers, take_rows, write_batches
from tarazu.pipeline.storage.sql import Sql
from tarazu.pipeline.storage.tables import numbers, write_table

KINDS = ("url", "exact", "near")
_DUPLICATES = pa.schema(
    dict.fromkeys(("doc_id", "kept_id", "kind"), pa.string()) | {"similarity": pa.float64()}
)
_WITH_IDS = """
SELECT own.doc_id, kept.doc_id AS kept_id, kind, similarity
FROM dropped
JOIN corpus own ON own.document = dropped.document
JOIN corpus kept ON kept.document = dropped.kept_for
ORDER BY dropped.document
"""
# A bucket remembers its first and its latest kept documents. Without a bound, pages of one
# template that are all just too different would be compared each with each.
_FIRST, _LATEST = 4, 4


def drop_duplicates(
    corpus: Corpus, rivals: Rivals, settings: DedupeSettings, target: Path, sql: Sql
) -> Array:
    """Write `doc_id, kept_id, kind, similarity` to `target`, and return a mask of the kept."""
    kept, rows = np.ones(len(corpus), bool), corpus.folder / ROWS
    if not count_rows(rivals.links):
        write_batches([], target, _DUPLICATES)
        return kept
    shingles = spill_shingles(corpus, rivals.links, settings.shingle, sql.scratch, sql.executor)
    choice = _Choice(rows, rivals, shingles, settings, sql.new_path())
    on_worker(sql.executor, _Choice.make, choice)
    sql.save(_WITH_IDS, target, _DUPLICATES, dropped=choice.dropped, corpus=rows)
    kept[read_numbers(choice.dropped, "document")] = False
    return kept


@dataclass(frozen=True)
class _Choice:
    corpus: Path
    rivals: Rivals
    shingles: Spill
    settings: DedupeSettings
    dropped: Path  # to write

    def make(self) -> None:
        best_first, settings = read_numbers(self.rivals.best_first, "document"), self.settings
        rivals = np.sort(best_first)
        lengths = numbers(take_rows(self.corpus, rivals, ["length"]), "length")
        short, scratch = lengths < settings.short_terms, self.dropped.parent
        candidates = load_candidates(self.rivals.links, rivals, short, self.shingles, scratch)
        if not settings.exact:  # then a copy is a near duplicate, if those are wanted
            candidates.buckets[(lengths == 0) | (not settings.near), CONTENT] = -1
        order = np.searchsorted(rivals, best_first)
        kept_for, way, similarity = _choose(order, candidates, settings.threshold)
        lost = np.flatnonzero(kept_for >= 0)
        table = {
            "document": rivals[lost],
            "kept_for": rivals[kept_for[lost]],
            "kind": pa.array(KINDS if settings.exact else ("url", "near", "near")).take(way[lost]),
            "similarity": pa.array(similarity[lost], from_pandas=True),
        }
        with replacing(self.dropped) as temporary:
            write_table(pa.table(table), temporary)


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
    rival: int, candidates: Candidates, members: Array, tried: Array, threshold: float
) -> tuple[int, float]:
    """The first kept rival that is near enough, and how near; or -1."""
    buckets, wording, figures, slot, offsets, shingles = candidates
    for bucket in buckets[rival, FIRST_BAND:]:
        if bucket < 0:
            continue
        mine = shingles[offsets[slot[rival]] : offsets[slot[rival] + 1]]
        for other in members[bucket]:
            if other < 0 or tried[other] == rival:
                continue
            tried[other] = rival
            same_wording = wording[rival] != 0 and wording[rival] == wording[other]
            if same_wording and figures[rival] != figures[other]:
                continue  # two short pages that differ only in their prices or dates
            theirs = shingles[offsets[slot[other]] : offsets[slot[other] + 1]]
            similarity = _jaccard(mine, theirs, threshold)
            if similarity >= threshold:
                return other, similarity
    return -1, 0.0


@kernel
def _choose(order: Array, candidates: Candidates, threshold: float) -> tuple[Array, Array, Array]:
    """For each rival: the one that it is dropped for, or -1; by which way; and how near."""
    kept_for, tried = np.full(len(order), -1), np.full(len(order), -1)
    way, similarity = np.zeros(len(order), np.int8), np.full(len(order), np.nan)
    # The last row stays empty, and serves bucket -1.
    members = np.full((candidates.buckets.max() + 2, _FIRST + _LATEST), -1, np.int32)
    filled = np.zeros(len(members), np.int64)
    for rival in order:
        buckets = candidates.buckets[rival]
        if members[buckets[URL], 0] >= 0:
            kept_for[rival], way[rival] = members[buckets[URL], 0], URL
        elif members[buckets[CONTENT], 0] >= 0:
            kept_for[rival], way[rival] = members[buckets[CONTENT], 0], CONTENT
            similarity[rival] = 1.0
        else:
            kept_for[rival], similarity[rival] = _nearest(
                rival, candidates, members, tried, threshold
            )
            way[rival] = FIRST_BAND
        for bucket in buckets:
            if bucket >= 0 and kept_for[rival] < 0:
                count = filled[bucket]
                members[bucket, count if count < _FIRST else _FIRST + count % _LATEST] = rival
                filled[bucket] += 1
    return kept_for, way, similarity
