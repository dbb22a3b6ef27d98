"""Handing each free robot a leased URL."""

import asyncio
import math
from collections import deque
from collections.abc import Callable

from tarazu.pipeline.crawl.frontier import Frontier, Result, Visit


class Dispatcher:
    """A visit is in flight from `next_visit` to `settle`. The crawl ends when none is, or is due.

    `passes_over` may dispose of a visit without a request, so that it costs its host no delay.
    """

    def __init__(self, frontier: Frontier, passes_over: Callable[[Visit], Result | None]) -> None:
        self._frontier, self._passes_over = frontier, passes_over
        self._robots: deque[asyncio.Future[Visit]] = deque()
        self._news = asyncio.Event()
        self._out = 0
        self._stopping = False

    async def run(self) -> None:
        while self._out or not self._stopping:
            if (seconds := self._dispatch()) is None:
                return
            self._news.clear()
            timer = asyncio.get_running_loop().call_later(min(seconds, 3600), self.look_again)
            await self._news.wait()
            timer.cancel()

    async def next_visit(self) -> Visit:
        robot: asyncio.Future[Visit] = asyncio.get_running_loop().create_future()
        self._robots.append(robot)
        self.look_again()
        return await robot

    def look_again(self) -> None:
        self._news.set()

    def settle(self, visit: Visit, result: Result) -> None:
        self._frontier.release(visit, result)
        self._out -= 1
        self.look_again()

    def stop(self) -> None:
        self._stopping = True
        self.look_again()

    def _dispatch(self) -> float | None:
        """The seconds until it is worth trying again, or None if the crawl is over."""
        while self._robots and not self._stopping:
            if not isinstance(visit := self._frontier.lease(), Visit):
                return visit
            if result := self._passes_over(visit):
                self._frontier.release(visit, result)
                return 0  # a long run of these must not keep the robots waiting
            self._out += 1
            self._robots.popleft().set_result(visit)
        return math.inf
