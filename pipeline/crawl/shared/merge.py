"""The workers' folders as one corpus. It needs no Redis, and no worker need have ended well."""

import heapq
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from tarazu.pipeline.crawl.corpus import DOCUMENTS, write_rows
from tarazu.pipeline.crawl.shared.pages import GONE, Pages, open_pages
from tarazu.pipeline.inputs.sources import WORKER_FILE, Source
from tarazu.pipeline.messages.errors import InputError
from tarazu.pipeline.storage.cache import Cache

_MERGED = Path("merged", "documents.parquet")
_ADVICE = (
    "Give the folder that holds every worker's folder. If one is lost, empty the crawl's Redis "
    "database, and crawl again."
)
_NOT_ENDED = (
    "Warning: the last crawl has not ended, or the folder of the worker that ended it is missing. "
    "The corpus may lack pages, or have the notices of a site that was down."
)


class _Version(NamedTuple):
    key: str
    crawl: float
    seen: float
    digest: bytes
    url: str
    changed: float
    worker: int  # -1 for a row of `live`, which has no text
    rowid: int


def with_workers_merged(
    sources: list[Source], copies: Cache, say: Callable[[str], None]
) -> list[Source]:
    """`sources`, with one table in the place of all that lie in workers' folders."""
    folders = sorted({source.path.parent for source in sources if source.is_a_workers})
    if not folders:
        return sources
    with ExitStack() as stack:
        workers = [stack.enter_context(open_pages(folder)) for folder in folders]
        for pages in workers:  # each is read as it is now, though its worker may go on
            pages.db.execute("BEGIN")
        revisions = [pages.state("revision") for pages in workers]
        _check_leader(workers, say)

        def write(entry: Path) -> None:
            write_rows(_documents(workers), DOCUMENTS, entry / _MERGED)

        merged = Source.of(
            copies.entry([WORKER_FILE, revisions], write) / _MERGED, "the crawl.parquet"
        )
    origin = ", ".join(map(str, folders))
    others = [source for source in sources if not source.is_a_workers]
    return [*others, replace(merged, is_crawled=True, copy_of=origin)]


def _leaders(workers: Sequence[Pages]) -> dict[float, Pages]:
    """For each crawl that they are of, the worker that closed its latest night."""
    return {pages.crawl: pages for pages in sorted(workers, key=lambda p: p.state("closed"))}


def _check_leader(workers: Sequence[Pages], say: Callable[[str], None]) -> None:
    """Of the newest crawl alone: an older one's leader may have gone on to it."""
    crawl = max(pages.crawl for pages in workers)
    closed = _leaders(workers)[crawl].state("closed")
    members = [pages for pages in workers if pages.crawl == crawl]
    if any(pages.state("pruned_for") > closed + 1e-3 for pages in members):
        raise InputError(f"The worker that ended the last crawl is not among these. {_ADVICE}")
    if any(pages.state("began") > closed for pages in members):
        say(_NOT_ENDED)


def _documents(workers: Sequence[Pages]) -> Iterator[tuple[object, ...]]:
    leaders = _leaders(workers)
    closed = {crawl: leader.state("closed") for crawl, leader in leaders.items()}
    query = "SELECT key, crawl, seen, digest, url, changed, ?, rowid FROM versions ORDER BY key"
    tables: list[sqlite3.Cursor] = [p.db.execute(query, (at,)) for at, p in enumerate(workers)]
    live = "SELECT key, ?, ?, digest, url, changed, -1, 0 FROM live ORDER BY key"
    tables += [leaders[crawl].db.execute(live, (crawl, time)) for crawl, time in closed.items()]
    rows = map(_Version._make, heapq.merge(*tables, key=lambda row: row[0]))
    for key, of_key in groupby(rows, lambda version: version.key):
        versions = list(of_key)
        newest = max(versions, key=lambda version: version.seen)
        is_left_out = newest.worker >= 0 and newest.seen <= closed.get(newest.crawl, 0)
        if newest.digest == GONE or is_left_out:
            continue
        held = next((v for v in versions if v.digest == newest.digest and v.worker >= 0), None)
        if held is None:
            raise InputError(f"None of these workers has the page {newest.url}. {_ADVICE}")
        text = "SELECT title, text FROM versions WHERE rowid = ?"
        words = workers[held.worker].db.execute(text, (held.rowid,)).fetchone()
        yield key, newest.url, *words, int(newest.changed)
