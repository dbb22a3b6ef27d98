"""The queue's consumer: it extracts each reply's text and links, and records the visit."""

import re
import sqlite3
import time
from collections import Counter

from xxhash import xxh3_128_digest

from tarazu.pipeline.crawl.fetch import NOT_HTML, Reply
from tarazu.pipeline.crawl.frontier import Discovery, Frontier, Visit
from tarazu.pipeline.crawl.history import History
from tarazu.pipeline.crawl.outages import Outages
from tarazu.pipeline.crawl.sitemaps import read_sitemap
from tarazu.pipeline.crawl.state import seen_elsewhere
from tarazu.pipeline.html.page import ROBOT_NAME, Page, extract_page, robot_directives
from tarazu.pipeline.urls.key import web_url

_GONE_FOR_GOOD = (410, 451)  # unlike 404, no server says these by mistake
_ADDRESSED = re.compile(r"\s*(?!max-|unavailable_after)([\w-]+)\s*:(.*)", re.IGNORECASE)


class Parser:
    def __init__(
        self,
        db: sqlite3.Connection,
        frontier: Frontier,
        history: History,
        outages: Outages,
        night_began: float,
        max_redirects: int,
    ) -> None:
        self._db, self._frontier, self._history, self._outages = db, frontier, history, outages
        self._night_began, self._max_redirects = night_began, max_redirects
        self._respellings: Counter[int] = Counter()

    def serve(self, visit: Visit, reply: Reply) -> None:
        if reply.redirects:
            self._redirect(visit, reply.status, reply.location())
        elif reply.status == 304 and _header_directives(reply)[0]:
            self._history.no_page(visit, "noindex")
        elif reply.status == 304 and visit.digest:
            self._outages.unchanged(visit)
            self._history.not_modified(visit)
        elif reply.status in _GONE_FOR_GOOD:
            self._history.no_page(visit, reply.reason)
        elif reply.status == 404 or reply.fault == NOT_HTML:
            self._no_page(visit, reply.reason)
        elif reply.fault or not reply.ok:
            self._history.failed(visit, reply.reason)
        elif visit.sitemap:
            self._sitemap(visit, reply)
        elif "Content-Type" not in reply.headers and not _starts_as_markup(reply.body):
            self._no_page(visit, NOT_HTML)
        else:
            self._page(visit, reply)

    def _no_page(self, visit: Visit, reason: str) -> None:
        self._outages.no_page(visit, reason)
        self._history.no_page(visit, reason)

    def _page(self, visit: Visit, reply: Reply) -> None:
        started = time.perf_counter()
        page = extract_page(reply.body, visit.url, reply.headers.get("Content-Type"))
        noindex, nofollow = _header_directives(reply)
        digest = xxh3_128_digest(f"{page.title}\n{page.text}".encode())
        if not (nofollow or page.nofollow):
            self._follow(visit, page, is_copy=seen_elsewhere(self._db, digest, visit.id))
        empty = None if page.text or page.title else "no text"
        self._outages.page(visit, page, digest)
        self._history.read(
            visit, reply, page, digest, "noindex" if noindex or page.noindex else empty
        )
        self._history.timed(reply.seconds, time.perf_counter() - started)

    def _follow(self, visit: Visit, page: Page, is_copy: bool) -> None:
        frontier, here, first = self._frontier, self._frontier.discovery(visit.id), not visit.digest
        canonical = web_url(page.canonical_url or "")
        links = [*page.links, canonical] if canonical else page.links
        new_links = [link for link in links if frontier.is_new(link)]
        suspicion = frontier.traps.judge(
            visit.id, visit.url, here.suspicion, page.text, new_links, first
        )
        for link in links:
            id = frontier.add(link, Discovery(here.depth + 1, 0, suspicion(link), is_copy))
            if first and not is_copy:
                frontier.count_link(id)

    def _redirect(self, visit: Visit, status: int, target: str | None) -> None:
        """The target joins the frontier, and so meets every check that a link meets."""
        if target is None:
            self._history.failed(visit, "a redirect to no web address")
        elif self._frontier.key(target) != visit.key:
            discovery = self._frontier.discovery(visit.id)
            id = self._frontier.add(
                target, discovery._replace(hops=discovery.hops + 1), visit.sitemap
            )
            self._frontier.make_due(id, unless_visited_since=self._night_began)
            self._outages.redirect(visit, status, target, id)
            self._history.no_page(visit, "redirects")
        elif self._respellings[visit.id] < self._max_redirects:
            self._respellings[visit.id] += 1
            self._history.respelled(visit, target)
            self._frontier.put_back(visit)
        else:
            self._history.failed(visit, "too many redirects")

    def _sitemap(self, visit: Visit, reply: Reply) -> None:
        entries = read_sitemap(reply.body, visit.url)
        # Counting a nested index as a hop bounds a chain of them.
        nested = Discovery(hops=self._frontier.discovery(visit.id).hops + 1)
        for entry in entries:
            id = self._frontier.add(
                entry.url, nested if entry.is_sitemap else Discovery(1), entry.is_sitemap
            )
            if entry.modified:
                self._frontier.make_due(id, min(entry.modified, self._night_began))
        self._history.no_page(visit, "a sitemap" if entries else "a sitemap with no readable URL")


def _header_directives(reply: Reply) -> tuple[bool, bool]:
    """X-Robots-Tag speaks to every robot, unless it starts with the name of one."""
    ours = []
    for value in reply.headers.getall("X-Robots-Tag", ()):
        if not (addressed := _ADDRESSED.match(value)):
            ours.append(value)
        elif addressed[1].lower() == ROBOT_NAME:
            ours.append(addressed[2])
    return robot_directives(",".join(ours)) if ours else (False, False)


def _starts_as_markup(body: bytes) -> bool:
    return body[:1024].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")
