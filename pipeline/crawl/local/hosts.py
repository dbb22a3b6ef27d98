"""The hosts of one process's crawl, and which of them has the best URL that may be asked now."""

import heapq
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

Rank = tuple[float, ...]


@dataclass(eq=False)
class Host:
    """Times are those of `time.monotonic`."""

    name: str
    delay: float
    connections: int
    ready_at: float = 0
    left: str | None = None
    failures: int = 0
    open: set[int] = field(default_factory=set)  # ids of URLs, as is the next
    asking_for_robots: int | None = None
    robots: dict[str, tuple[bytes, float]] = field(default_factory=dict)  # by origin; and until

    @property
    def has_room(self) -> bool:
        return not (self.left or self.asking_for_robots) and len(self.open) < self.connections

    def close(self, id: int) -> None:
        self.open.discard(id)
        if self.asking_for_robots == id:
            self.asking_for_robots = None


class HostQueue:
    """`woken` takes the name of each host whose room or first URL may have changed.

    `rank` gives the place of a host's first waiting URL among all hosts', if it has one.
    """

    def __init__(self, host: Callable[[str], Host], rank: Callable[[str], Rank | None]) -> None:
        self.woken: set[str] = set()
        self._host, self._rank = host, rank
        self._ready: list[tuple[Rank, str]] = []  # a heap; an entry is live if `_ranks` agrees
        self._ranks: dict[str, Rank] = {}
        self._resting: list[tuple[float, str]] = []  # a heap, with each of `_at_rest` once
        self._at_rest: set[str] = set()

    def best(self) -> Host | None:
        while self._resting and self._resting[0][0] <= time.monotonic():
            self._at_rest.remove(name := heapq.heappop(self._resting)[1])
            self.woken.add(name)
        while self.woken:
            host = self._host(name := self.woken.pop())
            rank = self._rank(name) if host.has_room else None
            if rank and rank != self._ranks.get(name) and self._may_be_asked(host):
                self._ranks[name] = rank
                heapq.heappush(self._ready, (rank, name))
        while self._ready:
            rank, name = heapq.heappop(self._ready)
            if self._ranks.get(name) == rank:
                del self._ranks[name]
                if self._may_be_asked(host := self._host(name)):
                    return host
        return None

    def seconds_to_next(self) -> float:
        return max(0, self._resting[0][0] - time.monotonic()) if self._resting else math.inf

    def _may_be_asked(self, host: Host) -> bool:
        """If only the delay forbids it, the host rests until then."""
        is_early = host.ready_at > time.monotonic()
        if host.has_room and is_early and host.name not in self._at_rest:
            self._at_rest.add(host.name)
            heapq.heappush(self._resting, (host.ready_at, host.name))
        return host.has_room and not is_early
