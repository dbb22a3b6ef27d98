"""Handing each free robot the best URL whose host may be asked now."""

import asyncio
import heapq
import time
from collections import deque
from collections.abc import Callable

from tarazu.pipeline.crawl.frontier import Frontier, Visit
from tarazu.pipeline.crawl.hosts import Host

Rank = tuple[float, ...]


class Dispatcher:
    """A visit is in flight from `next_visit` to `settle`. The crawl ends when none is, or is due.

    `passes_over` may dispose of a visit without a request, so that it costs its host no delay.
    `later` calls a function after some seconds.
    """

    def __init__(
        self,
        frontier: Frontier,
        host: Callable[[str], Host],
        passes_over: Callable[[Visit], bool],
        later: Callable[[float, Callable[[], None]], None],
        pages: int,
    ) -> None:
        self.pages_left = pages
        self.over = asyncio.Event()
        self._frontier, self._host, self._passes_over = frontier, host, passes_over
        self._later = later
        self._robots: deque[asyncio.Future[Visit]] = deque()
        self._ready: list[tuple[Rank, str]] = []  # a heap; an entry is live if `_ranks` agrees
        self._ranks: dict[str, Rank] = {}
        self._resting: set[str] = set()
        self._out = 0
        self._stopping = False

    async def next_visit(self) -> Visit:
        robot: asyncio.Future[Visit] = asyncio.get_running_loop().create_future()
        self._robots.append(robot)
        self._dispatch()
        return await robot

    def offer(self, host: str) -> None:
        """Check again whether a request may be sent to this host."""
        self._frontier.woken.add(host)
        self._dispatch()

    def settle(self, visit: Visit, counts: bool) -> None:
        """End a visit. One that was redirected or put back does not count against the limit."""
        self._out -= 1
        self.pages_left += not (counts or visit.sitemap)
        self.offer(visit.host)

    def stop(self) -> None:
        self._stopping = True
        self._dispatch()

    def _dispatch(self) -> None:
        may_start = not (self._stopping or self.over.is_set())
        while may_start and self._robots and self.pages_left > 0 and (host := self._best_host()):
            self._frontier.woken.add(host.name)
            visit = self._frontier.take(host.name)
            if visit and not self._passes_over(visit):
                host.begin(visit)
                self._out += 1
                self.pages_left -= not visit.sitemap
                self._robots.popleft().set_result(visit)
        if self._out:
            return
        self._line_up()
        if not (may_start and self.pages_left > 0 and (self._ranks or self._resting)):
            self.over.set()

    def _best_host(self) -> Host | None:
        self._line_up()
        while self._ready:
            rank, name = heapq.heappop(self._ready)
            if self._ranks.get(name) == rank:
                del self._ranks[name]
                if self._may_be_asked(host := self._host(name)):
                    return host
        return None

    def _line_up(self) -> None:
        while self._frontier.woken:
            name = self._frontier.woken.pop()
            host = self._host(name)
            rank = self._frontier.rank(name) if host.has_room else None
            if rank and rank != self._ranks.get(name) and self._may_be_asked(host):
                self._ranks[name] = rank
                heapq.heappush(self._ready, (rank, name))

    def _may_be_asked(self, host: Host) -> bool:
        """Whether a request may be sent now. If only the delay forbids it, set a timer for then."""
        wait = host.ready_at - time.monotonic()
        if host.has_room and wait > 0 and host.name not in self._resting:
            self._resting.add(host.name)
            self._later(wait, lambda: self._wake(host.name))
        return host.has_room and wait <= 0

    def _wake(self, name: str) -> None:
        self._resting.remove(name)
        self.offer(name)
