"""The workers' folders as one corpus. It needs no Redis, and no worker need have ended well."""

import heapq
import sqlite3
from collections.abc import Iterator, Sequence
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


class _Version(NamedTuple):
    key: str
    seen: float
    digest: bytes
    url: str
    changed: float
    worker: int  # -1 for a row of `live`, which has no text
    rowid: int


def with_workers_merged(sources: list[Source], copies: Cache) -> list[Source]:
    """`sources`, with one table in the place of all that lie in workers' folders."""
    folders = sorted({source.path.parent for source in sources if source.is_a_workers})
    if not folders:
        return sources
    with ExitStack() as stack:
        workers = [stack.enter_context(open_pages(folder)) for folder in folders]
        for pages in workers:  # each is read as it is now, though its worker may go on
            pages.db.execute("BEGIN")
        revisions = [pages.state("revision") for pages in workers]

        def write(entry: Path) -> None:
            write_rows(_documents(workers), DOCUMENTS, entry / _MERGED)

        merged = Source.of(
            copies.entry([WORKER_FILE, revisions], write) / _MERGED, "the crawl.parquet"
        )
    origin = ", ".join(map(str, folders))
    others = [source for source in sources if not source.is_a_workers]
    return [*others, replace(merged, is_crawled=True, copy_of=origin)]


def _documents(workers: Sequence[Pages]) -> Iterator[tuple[object, ...]]:
    leader = max(workers, key=lambda pages: pages.state("live_until"))
    since, until = leader.state("live_since"), leader.state("live_until")
    if any(pages.state("pruned_for") > until + 1e-3 for pages in workers):
        raise InputError(
            f"The worker that ended the last crawl is not among the folders. {_ADVICE}"
        )
    query = "SELECT key, seen, digest, url, changed, ?, rowid FROM versions ORDER BY key"
    tables: list[sqlite3.Cursor] = [p.db.execute(query, (at,)) for at, p in enumerate(workers)]
    live = "SELECT key, ?, digest, url, changed, -1, 0 FROM live ORDER BY key"
    tables.append(leader.db.execute(live, (until,)))
    rows = map(_Version._make, heapq.merge(*tables, key=lambda row: row[0]))
    for key, of_key in groupby(rows, lambda version: version.key):
        versions = list(of_key)
        newest = max(versions, key=lambda version: version.seen)
        if newest.digest == GONE or (newest.worker >= 0 and since <= newest.seen <= until):
            continue  # in the second case the leader knew of it, and left it out
        held = next((v for v in versions if v.digest == newest.digest and v.worker >= 0), None)
        if held is None:
            raise InputError(f"None of these workers has the page {newest.url}. {_ADVICE}")
        text = "SELECT title, text FROM versions WHERE rowid = ?"
        words = workers[held.worker].db.execute(text, (held.rowid,)).fetchone()
        yield key, newest.url, *words, int(newest.changed)
