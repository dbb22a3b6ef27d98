"""How many robots work: a fixed number, or as many as the control policy says at each event."""

from tarazu.pipeline.settings import Settings
from tarazu.pipeline.sizing.control import Control, solve_control
from tarazu.pipeline.sizing.optimum import best_fleet
from tarazu.pipeline.sizing.rates import Rates


class Fleet:
    """`pages` counts those in the queue and the parser just before the event."""

    def __init__(self, robots: int, policy: Control | None = None) -> None:
        self.robots = self.first = self.most = robots
        self._policy = policy

    def keeps_robot(self, pages: int) -> bool:
        """A robot has delivered. Does it go on?"""
        if self._policy is None or self._policy.on_arrival.action[pages, self.robots]:
            return True
        self.robots -= 1
        return False

    def starts_robot(self, pages: int) -> bool:
        """The parser has finished a page. Does one more robot start?"""
        if self._policy is None:
            return False
        start = self._policy.on_departure.action[pages]
        if self.robots + 1 == len(start) or not start[self.robots]:
            return False
        self.robots += 1
        self.most = max(self.most, self.robots)
        return True


def choose_fleet(settings: Settings, rates: Rates | None) -> Fleet:
    crawl, sizing = settings.crawl, settings.sizing
    if crawl.fleet == "fixed" or rates is None:
        return Fleet(crawl.robots)
    best = best_fleet(rates.robot_rate, rates.service, sizing.buffer, sizing.gamma).robots
    robots = min(best, sizing.max_robots)
    if crawl.fleet == "optimum":
        return Fleet(robots)
    return Fleet(
        robots, solve_control(*rates.for_control, sizing.max_robots, sizing.buffer, sizing.gamma)
    )
