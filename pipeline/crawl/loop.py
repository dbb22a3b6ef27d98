"""The robots, and the bounded queue through which they feed the parser."""

import asyncio
import sqlite3
import time
from collections import Counter, deque
from collections.abc import Callable, Coroutine
from typing import Any

import aiohttp

from tarazu.pipeline.crawl import sitemaps
from tarazu.pipeline.crawl.dispatcher import Dispatcher
from tarazu.pipeline.crawl.fetch import Reply, fetch
from tarazu.pipeline.crawl.fleet import Fleet
from tarazu.pipeline.crawl.frontier import Discovery, Frontier, Visit
from tarazu.pipeline.crawl.history import History
from tarazu.pipeline.crawl.hosts import Host, backoff
from tarazu.pipeline.crawl.parser import Parser
from tarazu.pipeline.crawl.robots_txt import fetch_rules
from tarazu.pipeline.crawl.scope import Scope, origin_of
from tarazu.pipeline.settings import Settings
from tarazu.pipeline.urls.key import web_url

# Once time is up, requests that are open have this long to finish.
_GRACE_SECONDS = 2


class CrawlLoop:
    def __init__(
        self,
        db: sqlite3.Connection,
        settings: Settings,
        scope: Scope,
        frontier: Frontier,
        history: History,
        parser: Parser,
        fleet: Fleet,
        clock: Callable[[], float],
    ) -> None:
        self.hosts: dict[str, Host] = {}
        self.requests = self.replies = self.longest_queue = 0
        self.out_of_time = False
        self._db, self._settings, self._scope, self._clock = db, settings.crawl, scope, clock
        self._frontier, self._history, self._parser, self._fleet = frontier, history, parser, fleet
        self._queue: deque[tuple[Visit, Reply]] = deque()
        self._room, self._work = asyncio.Semaphore(settings.sizing.buffer), asyncio.Semaphore(0)
        self._tries: Counter[int] = Counter()
        self._tasks: set[asyncio.Task[None]] = set()
        self._dispatcher = Dispatcher(
            frontier, self._host, self._passes_over, self._later, settings.crawl.max_pages
        )

    async def run(self, session: aiohttp.ClientSession) -> None:
        """Crawl until nothing is due or a limit is reached. An error in any task ends it."""
        self._session = session
        try:
            async with asyncio.TaskGroup() as self._group:
                self._start(self._parse())
                for _ in range(self._fleet.robots):
                    self._start(self._robot())
                self._later(self._settings.max_seconds, self._time_is_up)
                await self._dispatcher.over.wait()
                for task in self._tasks:
                    task.cancel()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _robot(self) -> None:
        while True:
            visit = await self._dispatcher.next_visit()
            host = self._host(visit.host)
            if host.asking_for_rules == visit.id:
                await self._learn_rules(host, visit)
                continue
            reply = await self._fetch(visit)
            host.end(reply)
            self._note(host, reply)
            self._dispatcher.offer(host.name)
            if reply.is_transient and self._tries[visit.id] < self._settings.retries:
                self._retry(visit)
                continue
            await self._room.acquire()  # a full queue makes the robot wait with its page
            goes_on = self._fleet.keeps_robot(len(self._queue))
            self._queue.append((visit, reply))
            self._work.release()
            if not goes_on:
                return

    async def _parse(self) -> None:
        while True:
            await self._work.acquire()
            pages = len(self._queue)
            self.longest_queue = max(self.longest_queue, pages)
            visit, reply = self._queue.popleft()
            self._parser.serve(visit, reply)
            self._db.commit()
            self._room.release()
            if self._fleet.starts_robot(pages):
                self._start(self._robot())
            self._dispatcher.settle(visit, counts=not reply.redirects)
            await asyncio.sleep(0)  # lets the robots use the network between two pages

    async def _fetch(self, visit: Visit) -> Reply:
        if visit.sitemap:
            return await fetch(self._session, visit.url, sitemaps.MAX_BYTES)
        validators = {"If-None-Match": visit.etag, "If-Modified-Since": visit.last_modified}
        headers = {name: value for name, value in validators.items() if value}
        limit = int(self._settings.max_body_mb * 1e6)
        return await fetch(self._session, visit.url, limit, headers, html_only=True)

    async def _learn_rules(self, host: Host, visit: Visit) -> None:
        origin = origin_of(visit.url)
        rules, reply = await fetch_rules(self._session, origin, self._scope, host.delay)
        host.learn(visit.url, rules, reply, self._settings.retries)
        self._note(host, reply)
        if rules is not None:
            usual = ["/sitemap.xml"] if host.name in self._scope.start_hosts else []
            for listed in rules.sitemaps or usual:
                if url := web_url(listed, origin):
                    self._frontier.add(url, Discovery(), sitemap=True)
        self._put_back(visit)

    def _passes_over(self, visit: Visit) -> bool:
        rules = self._host(visit.host).rules_for(visit.url)
        reason = "forbidden by robots.txt" if rules and not rules.allow(visit.url) else None
        if not (reason or visit.visited):
            suspicion = self._frontier.discovery(visit.id).suspicion
            reason = self._frontier.traps.exhausted(visit.url, suspicion)
        if reason:
            self._history.skipped_unfetched(visit, reason)
        return reason is not None

    def _host(self, name: str) -> Host:
        if name not in self.hosts:
            host = self.hosts[name] = Host(
                name, self._settings.delay, self._settings.host_connections
            )
            for (until,) in self._db.execute("SELECT until FROM holds WHERE host = ?", (name,)):
                host.wait(until - self._clock())
        return self.hosts[name]

    def _note(self, host: Host, reply: Reply) -> None:
        self.requests += 1
        self.replies += reply.status > 0
        if (wait := host.ready_at - time.monotonic()) > self._settings.delay:
            # What the host asked for binds the next crawl too.
            self._db.execute("REPLACE INTO holds VALUES (?, ?)", (host.name, self._clock() + wait))
            self._db.commit()

    def _retry(self, visit: Visit) -> None:
        self._tries[visit.id] += 1
        self._later(backoff(self._tries[visit.id]), lambda: self._put_back(visit))

    def _put_back(self, visit: Visit) -> None:
        self._frontier.put_back(visit)
        self._dispatcher.settle(visit, counts=False)

    def _time_is_up(self) -> None:
        self.out_of_time = True
        self._later(_GRACE_SECONDS, self._dispatcher.over.set)
        self._dispatcher.stop()

    def _later(self, seconds: float, action: Callable[[], None]) -> None:
        async def wait_and_act() -> None:
            await asyncio.sleep(seconds)
            action()

        self._start(wait_and_act())

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        if self._dispatcher.over.is_set():
            work.close()
            return
        task = self._group.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
