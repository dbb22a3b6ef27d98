"""A worker's own file: each version of a page that it read, and each page that it found gone."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tarazu.pipeline.crawl.frontier import Visit
from tarazu.pipeline.crawl.state import open_database
from tarazu.pipeline.html.page import Page
from tarazu.pipeline.inputs.sources import WORKER_FILE

GONE = b""  # as a digest
_BATCH = 1000
_VERSION_1 = """
CREATE TABLE versions (
    key TEXT NOT NULL,
    digest BLOB NOT NULL,
    crawl REAL NOT NULL,                    -- a crawl is known by the time of its creation
    seen REAL NOT NULL,                     -- by the clock of Redis
    url TEXT,
    changed REAL,
    title TEXT,
    text TEXT,
    UNIQUE (key, digest)
);
-- The whole crawl's pages, if this worker was the leader when a night last closed.
CREATE TABLE live (key TEXT PRIMARY KEY, digest BLOB, url TEXT, changed REAL) WITHOUT ROWID;
CREATE TABLE timings (fetch_seconds REAL NOT NULL, parse_seconds REAL NOT NULL);
CREATE TABLE worker (
    revision INTEGER,                       -- another after every change
    crawl REAL,                             -- that it last joined
    offered INTEGER,                        -- whether that knows of its pages from other crawls
    began REAL,                             -- the last night that it worked in
    closed REAL,                            -- `live` overrules its crawl's versions up to this time
    pruned_for REAL                         -- the `closed` of another worker, which it relies on
);
INSERT INTO worker VALUES (random(), 0, 0, 0, 0, 0);
"""
_NEWEST = "SELECT *, max(seen) FROM versions GROUP BY key"


class Pages:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self.crawl = self.state("crawl")

    def join(self, crawl: float) -> None:
        if crawl != self.crawl:
            self.crawl = crawl
            self.db.execute("DELETE FROM live")
            self.commit(crawl=crawl, offered=False, began=0, closed=0, pruned_for=0)

    def keep(self, visit: Visit, page: Page, digest: bytes, changed: float, now: float) -> None:
        row = visit.key, digest, self.crawl, now, visit.url, changed, page.title, page.text
        self.db.execute("REPLACE INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        self.commit()

    def drop(self, key: str, now: float) -> None:
        row = key, GONE, self.crawl, now
        self.db.execute("REPLACE INTO versions (key, digest, crawl, seen) VALUES (?, ?, ?, ?)", row)
        self.commit()

    def state(self, name: str) -> float:
        return float(self.db.execute(f"SELECT {name} FROM worker").fetchone()[0])

    def commit(self, **state: float) -> None:
        changes = "".join(f", {name} = :{name}" for name in state)
        self.db.execute(f"UPDATE worker SET revision = random(){changes}", state)
        self.db.commit()

    def documents(self) -> sqlite3.Cursor:
        """What this worker alone would take for the corpus."""
        return self.db.execute(
            f"SELECT key, url, title, text, CAST(changed AS INTEGER) FROM ({_NEWEST}) "
            "WHERE url NOTNULL ORDER BY key"
        )

    def of_other_crawls(self) -> list[tuple[str, str]]:
        """Keys and URLs."""
        query = f"SELECT key, url FROM ({_NEWEST}) WHERE url NOTNULL AND crawl != ?"
        return self.db.execute(query, (self.crawl,)).fetchall()

    def note_live(self, rows: Iterator[Sequence[object]], closed: float) -> None:
        self.db.execute("DELETE FROM live")
        self.db.executemany("INSERT INTO live VALUES (?, ?, ?, ?)", rows)
        self.commit(closed=closed)

    def outdated(self, digests: Callable[[list[str]], list[bytes | None]]) -> list[int]:
        """`digests` gives what the crawl holds for some keys, or None where it cannot tell."""
        versions, found = self.db.execute("SELECT rowid, key, digest FROM versions"), []
        while rows := versions.fetchmany(_BATCH):
            pairs = zip(rows, digests([key for _, key, _ in rows]), strict=True)
            found += [rowid for (rowid, _, own), live in pairs if live not in (None, own)]
        return found

    def prune(self, rowids: list[int], closed: float) -> None:
        self.db.executemany("DELETE FROM versions WHERE rowid = ?", zip(rowids))
        if self.state("closed") < closed - 1e-3:
            self.db.execute("DELETE FROM live")
            self.commit(closed=0, pruned_for=closed)
        else:
            self.commit()


@contextmanager
def open_pages(folder: Path) -> Iterator[Pages]:
    with open_database(folder / WORKER_FILE, [_VERSION_1]) as db:
        db.execute("PRAGMA synchronous = FULL")  # Redis will say that the page is stored
        yield Pages(db)
