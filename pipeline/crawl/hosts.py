"""Politeness to one host: how many requests at once, how far apart, and when to back off."""

import time
from dataclasses import dataclass, field

from tarazu.pipeline.crawl.fetch import Reply
from tarazu.pipeline.crawl.frontier import Visit
from tarazu.pipeline.crawl.robots_txt import Rules
from tarazu.pipeline.crawl.scope import origin_of

# A host that asks for a longer wait is left for a later crawl.
MAX_WAIT = 120
MAX_FAILURES_IN_A_ROW = 50
_LONGEST_HOLD = 30 * 86_400


def backoff(failures: int) -> float:
    return 0.25 * 2.0**failures


@dataclass(eq=False)
class Host:
    """Times are those of `time.monotonic`."""

    name: str
    delay: float
    connections: int
    ready_at: float = 0
    left: str | None = None  # why it gets no more requests in this crawl
    failures: int = 0
    asking_for_rules: int | None = None  # the id of the URL that waits for robots.txt
    _open: int = 0
    _rules: dict[str, Rules] = field(default_factory=dict)  # http and https each have their own

    @property
    def has_room(self) -> bool:
        return not (self.left or self.asking_for_rules) and self._open < self.connections

    def rules_for(self, url: str) -> Rules | None:
        rules = self._rules.get(origin_of(url))
        return None if rules is None or rules.expired else rules

    def begin(self, visit: Visit) -> None:
        self._open += 1
        self.asking_for_rules = None if self.rules_for(visit.url) else visit.id
        self.ready_at = time.monotonic() + self.delay

    def end(self, reply: Reply) -> None:
        self._open -= 1
        self.failures = self.failures + 1 if reply.is_transient else 0
        self.wait(self.delay)
        if not reply.ok:
            self.wait(reply.retry_after())
        if reply.status in (429, 503):
            self.wait(backoff(min(self.failures, 3)))
        if self.failures >= MAX_FAILURES_IN_A_ROW:
            self.left = f"it keeps failing ({reply.reason})"

    def learn(self, url: str, rules: Rules | None, reply: Reply, retries: int) -> None:
        """End a request for robots.txt. Until it is known, nothing else may be fetched."""
        self.end(reply)
        self.asking_for_rules = None
        if rules is not None:
            self._rules[origin_of(url)] = rules
            if rules.delay:
                self.delay, self.connections = max(self.delay, rules.delay), 1
                # However long the delay, the host gives one page a crawl.
                self.wait(self.delay if self.delay <= MAX_WAIT else 0)
        elif 0 < self.failures <= retries:
            self.wait(backoff(self.failures))
        else:
            self.left = f"robots.txt could not be read ({reply.reason})"

    def wait(self, seconds: float) -> None:
        self.ready_at = max(self.ready_at, time.monotonic() + min(seconds, _LONGEST_HOLD))
        if seconds > MAX_WAIT:
            self.left = "it asked for a long wait"
