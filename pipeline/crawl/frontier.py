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
_CACHED_URLS = 200_000


class Discovery(NamedTuple):
    """How a URL was reached. If it is reached several ways, each field keeps its best value."""

    depth: int = 0
    hops: int = 0
    suspicion: float = 0
    demoted: bool = False

    def or_better(self, other: "Discovery") -> "Discovery":
        return Discovery._make(map(min, self, other))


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
    """`woken` lists the hosts that have a newly queued URL, until the dispatcher clears it."""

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
        self._recent: dict[str, tuple[int, Discovery]] = {}

        order = _ORDERS[settings.crawl.order]
        waiting = f"pending = {WAITING}"
        db.execute("DROP INDEX IF EXISTS turn")
        db.execute(f"CREATE INDEX turn ON urls (host, {order}) WHERE {waiting}")
        self._head = (
            f"SELECT {order} FROM urls WHERE {waiting} AND host = ? ORDER BY {order} LIMIT 1"
        )

    def review(self) -> None:
        """Check every known URL against the settings, and requeue what a killed crawl took."""
        self._db.create_function("popularity", 1, lambda key: self._popularity.get(key, 0))
        self._db.create_function(
            "refusal", 5, lambda url, *discovery: self._refusal(url, Discovery(*discovery))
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
        return self._find(url) is None and self._refusal(url, Discovery()) is None

    def add(self, url: str, discovery: Discovery, sitemap: bool = False) -> int:
        """Note a URL, or a better discovery to a known one, and return its id."""
        if (found := self._find(url)) is None:
            return self._insert(url, discovery, sitemap)
        id, known = found
        if any(map(operator.lt, discovery, known)):
            self._improve(id, url, discovery)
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

    def discovery(self, id: int) -> Discovery:
        query = "SELECT depth, hops, suspicion, demoted FROM urls WHERE id = ?"
        return Discovery(*self._db.execute(query, (id,)).fetchone())

    def _refusal(self, url: str, discovery: Discovery) -> str | None:
        if url in self._scope.start_urls:
            return None
        if reason := self._scope.refusal(url) or self.traps.refusal(url, discovery.suspicion):
            return reason
        if self._settings.max_depth is not None and discovery.depth > self._settings.max_depth:
            return "deeper than crawl.max_depth"
        if discovery.hops > self._settings.max_redirects:
            return "too many redirects"
        return "not HTML" if _MEDIA.match(url, url.index("/", 8)) else None

    def _find(self, url: str) -> tuple[int, Discovery] | None:
        if url not in self._recent:
            row = self._db.execute("SELECT id FROM urls WHERE key = ?", (self.key(url),)).fetchone()
            if row is None:
                return None
            self._remember(url, row[0], self.discovery(row[0]))
        return self._recent[url]

    def _remember(self, url: str, id: int, discovery: Discovery) -> None:
        if len(self._recent) >= _CACHED_URLS:
            self._recent.clear()
        self._recent[url] = id, discovery

    def _insert(self, url: str, discovery: Discovery, sitemap: bool) -> int:
        key, host, refusal = self.key(url), host_of(url), self._refusal(url, discovery)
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
                *discovery,
            ),
        )
        id = cursor.lastrowid or 0
        self._remember(url, id, discovery)
        if pending:
            self.woken.add(host)
        return id

    def _improve(self, id: int, url: str, discovery: Discovery) -> None:
        before = self.discovery(id)  # another spelling of the URL may have improved it already
        discovery = discovery.or_better(before)
        self._remember(url, id, discovery)
        self._db.execute(
            "UPDATE urls SET depth = ?, hops = ?, suspicion = ?, demoted = ? WHERE id = ?",
            (*discovery, id),
        )
        if self._refusal(url, discovery):
            return
        admit = (
            f"UPDATE urls SET refusal = NULL, pending = {WAITING} WHERE id = ? AND refusal NOTNULL"
        )
        self._db.execute(admit, (id,))
        if discovery.depth < before.depth and self._settings.max_depth is not None:
            # Its links were judged too deep from the longer way round, so read it again.
            self._db.execute(
                f"UPDATE urls SET pending = {WAITING}, etag = NULL, last_modified = NULL "
                f"WHERE id = ? AND pending = {IDLE} AND digest IS NOT NULL",
                (id,),
            )
        self.woken.add(host_of(url))
