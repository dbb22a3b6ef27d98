"""Recording each visit's result. A deleted page leaves the corpus, and a failed fetch keeps it."""

import sqlite3
from collections import Counter
from collections.abc import Callable

from tarazu.pipeline.crawl.fetch import Reply
from tarazu.pipeline.crawl.frontier import Visit
from tarazu.pipeline.crawl.state import IDLE
from tarazu.pipeline.html.page import Page

DAY = 86_400


class History:
    """`counts` holds the visits of this crawl, by what came of them."""

    KINDS = ("new", "changed", "unchanged", "removed", "failed")

    def __init__(self, db: sqlite3.Connection, clock: Callable[[], float]) -> None:
        self.counts: Counter[str] = Counter()
        self._db, self._clock = db, clock

    def read(
        self, visit: Visit, reply: Reply, page: Page, digest: bytes, left_out: str | None
    ) -> None:
        """The page was fetched whole. It joins the corpus unless `left_out` gives a reason."""
        now, changed = self._clock(), digest != visit.digest
        self._note_revisit(visit, changed)
        validators = {
            "etag": reply.validator("ETag"),
            "last_modified": reply.validator("Last-Modified"),
        }
        if left_out:  # a 304 would hide that a noindex header has gone
            validators = dict.fromkeys(validators)
        self._answered(visit, digest=digest, outcome=left_out, **validators)
        if changed:
            stated = reply.date("Last-Modified") or now
            plausible = (visit.visited or 0) < stated < now
            self._set(visit, changed=stated if plausible else now)
        if left_out:
            self._remove(visit)
            return
        row = visit.id, page.title, page.text
        joined = self._db.execute("INSERT OR IGNORE INTO pages VALUES (?, ?, ?)", row).rowcount
        if changed and not joined:
            self._db.execute("REPLACE INTO pages VALUES (?, ?, ?)", row)
        self.counts["new" if joined else "changed" if changed else "unchanged"] += 1

    def not_modified(self, visit: Visit) -> None:
        self._note_revisit(visit, changed=False)
        self._answered(visit)
        self.counts["unchanged"] += 1

    def no_page(self, visit: Visit, reason: str) -> None:
        """The server's answer was clear: there is no page here."""
        self._answered(visit, outcome=reason, digest=None, etag=None, last_modified=None)
        self._remove(visit)

    def skipped_unfetched(self, visit: Visit, reason: str) -> None:
        """No request was made. With no time of visit, every later crawl asks again."""
        self.no_page(visit, reason)
        self._set(visit, visited=None)

    def failed(self, visit: Visit, reason: str) -> None:
        # A page that was read before keeps its outcome, which a 304 would not restore.
        self._db.execute(
            f"UPDATE urls SET pending = {IDLE}, failures = failures + 1, "
            "outcome = iif(digest IS NULL, ?, outcome) WHERE id = ?",
            (f"failed: {reason}", visit.id),
        )
        self.counts["failed"] += 1

    def respelled(self, visit: Visit, url: str) -> None:
        self._set(visit, url=url)

    def timed(self, fetch_seconds: float, parse_seconds: float) -> None:
        self._db.execute("INSERT INTO timings VALUES (?, ?)", (fetch_seconds, parse_seconds))

    def _answered(self, visit: Visit, **columns: object) -> None:
        self._set(visit, pending=IDLE, failures=0, visited=self._clock(), **columns)

    def _note_revisit(self, visit: Visit, changed: bool) -> None:
        if visit.digest and visit.visited and (days := (self._clock() - visit.visited) / DAY) > 0:
            self._db.execute("INSERT INTO visits VALUES (?, ?, ?)", (visit.id, days, changed))

    def _remove(self, visit: Visit) -> None:
        removed = self._db.execute("DELETE FROM pages WHERE id = ?", (visit.id,)).rowcount
        self.counts["removed"] += removed

    def _set(self, visit: Visit, **columns: object) -> None:
        assignments = ", ".join(f"{name} = ?" for name in columns)
        self._db.execute(
            f"UPDATE urls SET {assignments} WHERE id = ?", (*columns.values(), visit.id)
        )
