"""Every URL that the crawl knows, and the order in which a host's waiting URLs are fetched."""

import operator
import re
import sqlite3
from collections.abc import Mapping
from typing import NamedTuple

from tarazu.pipeline.crawl.scope import Scope, host_of, without_login
from tarazu.pipeline.crawl.state import IDLE, IN_FLIGHT, WAITING
from tarazu.pipeline.crawl.traps import Traps
from tarazu.pipeline.settings import Settings
from tarazu.pipeline.urls.key import key_of_parsed

_ORDERS = {
    "breadth": "failures, demoted, depth, id",
    "priority": "failures, demoted, -popularity, -links_in, depth, id",
}
_MEDIA = re.compile(
    r"[^?]*\.(?:jpe?g|png|gif|webp|svg|ico|css|js|woff2?|ttf|mp[34]|avi|mkv|zip|rar|exe|apk)$",
    re.IGNORECASE,
)
_REMEMBERED = 200_000


class Trail(NamedTuple):
    """How a URL was reached. The best of all its trails counts."""

    depth: int = 0
    hops: int = 0
    suspicion: float = 0
    demoted: bool = False

    def or_better(self, other: "Trail") -> "Trail":
        return Trail._make(map(min, self, other))


class Visit(NamedTuple):
    id: int
    key: str
    url: str
    host: str
    sitemap: bool
    visited: float | None
    digest: bytes | None
    etag: str | None
    last_modified: str | None


class Frontier:
    """`woken` gathers the hosts that have gained a waiting URL, for the dispatcher to clear."""

    def __init__(
        self,
        db: sqlite3.Connection,
        settings: Settings,
        scope: Scope,
        popularity: Mapping[str, float],
    ) -> None:
        self.traps = Traps(db, settings.crawl.trap_limit)
        self.woken: set[str] = set()
        self._db, self._scope, self._popularity = db, scope, popularity
        self._settings, self._url_settings = settings.crawl, settings.urls
        # Menus repeat the same links on every page; this spares them a key and a query each.
        self._recent: dict[str, tuple[int, Trail]] = {}

        order = _ORDERS[settings.crawl.order]
        waiting = f"pending = {WAITING}"
        db.execute("DROP INDEX IF EXISTS turn")
        db.execute(f"CREATE INDEX turn ON urls (host, {order}) WHERE {waiting}")
        self._head = (
            f"SELECT {order} FROM urls WHERE {waiting} AND host = ? ORDER BY {order} LIMIT 1"
        )

    def review(self) -> None:
        """Judge every known URL by tonight's settings, and take back what a killed crawl held."""
        self._db.create_function("popularity", 1, lambda key: self._popularity.get(key, 0))
        self._db.create_function(
            "refusal", 5, lambda url, *trail: self._refusal(url, Trail(*trail))
        )
        self._db.execute(
            "UPDATE urls SET popularity = popularity(key), "
            "refusal = refusal(url, depth, hops, suspicion, demoted)"
        )
        self._db.execute(
            f"UPDATE urls SET pending = CASE WHEN refusal IS NOT NULL THEN {IDLE} "
            f"WHEN pending OR failures OR visited IS NULL THEN {WAITING} ELSE {IDLE} END"
        )

    def wake_all(self) -> None:
        rows = self._db.execute(f"SELECT DISTINCT host FROM urls WHERE pending = {WAITING}")
        self.woken.update(host for (host,) in rows)

    def key(self, url: str) -> str:
        return key_of_parsed(url, self._url_settings)

    def is_new(self, url: str) -> bool:
        """Whether the URL is unknown, and one that the crawl would fetch."""
        return self._find(url) is None and self._refusal(url, Trail()) is None

    def add(self, url: str, trail: Trail, sitemap: bool = False) -> int:
        """Note a URL, or a better trail to a known one, and return its id."""
        if (found := self._find(url)) is None:
            return self._insert(url, trail, sitemap)
        id, known = found
        if any(map(operator.lt, trail, known)):
            self._improve(id, url, trail)
        return id

    def count_link(self, id: int) -> None:
        if self._settings.order == "priority":
            self._db.execute("UPDATE urls SET links_in = links_in + 1 WHERE id = ?", (id,))

    def make_due(self, id: int, unless_visited_since: float) -> None:
        rows = self._db.execute(
            f"UPDATE urls SET pending = {WAITING} WHERE id = ? AND pending = {IDLE} "
            "AND refusal IS NULL AND NOT failures AND visited < ? RETURNING host",
            (id, unless_visited_since),
        )
        self.woken.update(host for (host,) in rows)

    def rank(self, host: str) -> tuple[float, ...] | None:
        """The place of the host's first waiting URL among all hosts'. It ends with the URL's id."""
        rank: tuple[float, ...] | None = self._db.execute(self._head, (host,)).fetchone()
        return rank

    def take(self, host: str) -> Visit | None:
        if (rank := self.rank(host)) is None:
            return None
        columns = ", ".join(Visit._fields)
        taking = f"UPDATE urls SET pending = {IN_FLIGHT} WHERE id = ? RETURNING {columns}"
        return Visit(*self._db.execute(taking, rank[-1:]).fetchall()[0])

    def put_back(self, visit: Visit) -> None:
        self._db.execute(f"UPDATE urls SET pending = {WAITING} WHERE id = ?", (visit.id,))
        self.woken.add(visit.host)

    def trail(self, id: int) -> Trail:
        query = "SELECT depth, hops, suspicion, demoted FROM urls WHERE id = ?"
        return Trail(*self._db.execute(query, (id,)).fetchone())

    def _refusal(self, url: str, trail: Trail) -> str | None:
        if url in self._scope.start_urls:
            return None
        if reason := self._scope.refusal(url) or self.traps.refusal(url, trail.suspicion):
            return reason
        if self._settings.max_depth is not None and trail.depth > self._settings.max_depth:
            return "deeper than crawl.max_depth"
        if trail.hops > self._settings.max_redirects:
            return "too many redirects"
        return "not HTML" if _MEDIA.match(url, url.index("/", 8)) else None

    def _find(self, url: str) -> tuple[int, Trail] | None:
        if url not in self._recent:
            row = self._db.execute("SELECT id FROM urls WHERE key = ?", (self.key(url),)).fetchone()
            if row is None:
                return None
            self._remember(url, row[0], self.trail(row[0]))
        return self._recent[url]

    def _remember(self, url: str, id: int, trail: Trail) -> None:
        if len(self._recent) >= _REMEMBERED:
            self._recent.clear()
        self._recent[url] = id, trail

    def _insert(self, url: str, trail: Trail, sitemap: bool) -> int:
        key, host, refusal = self.key(url), host_of(url), self._refusal(url, trail)
        pending = IDLE if refusal else WAITING
        cursor = self._db.execute(
            "INSERT INTO urls (key, url, host, sitemap, popularity, refusal, pending, "
            "depth, hops, suspicion, demoted) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                key,
                without_login(url),
                host,
                sitemap,
                self._popularity.get(key, 0),
                refusal,
                pending,
                *trail,
            ),
        )
        id = cursor.lastrowid or 0
        self._remember(url, id, trail)
        if pending:
            self.woken.add(host)
        return id

    def _improve(self, id: int, url: str, trail: Trail) -> None:
        before = self.trail(id)  # another spelling of the URL may have improved it already
        trail = trail.or_better(before)
        self._remember(url, id, trail)
        self._db.execute(
            "UPDATE urls SET depth = ?, hops = ?, suspicion = ?, demoted = ? WHERE id = ?",
            (*trail, id),
        )
        if self._refusal(url, trail):
            return
        admit = (
            f"UPDATE urls SET refusal = NULL, pending = {WAITING} WHERE id = ? AND refusal NOTNULL"
        )
        self._db.execute(admit, (id,))
        if trail.depth < before.depth and self._settings.max_depth is not None:
            # Its links were judged too deep from the longer way round, so read it again.
            self._db.execute(
                f"UPDATE urls SET pending = {WAITING}, etag = NULL, last_modified = NULL "
                f"WHERE id = ? AND pending = {IDLE} AND digest IS NOT NULL",
                (id,),
            )
        self.woken.add(host_of(url))
