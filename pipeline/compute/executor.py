"""Where block functions run: in this process, in a pool of processes, or on Spark."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


class Executor(Protocol):
    """Runs a function on each job. Both must pickle, and a job may be run twice."""

    @property
    def workers(self) -> int:
        """How many jobs can run at once."""

    def map(self, function: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
        """The results, in the order of the jobs."""

    def close(self) -> None:
        """Stop the workers. A later `map` starts them again."""


def on_worker(executor: Executor, function: Callable[[Job], Result], job: Job) -> Result:
    """Run one job where the others run, so that this process need not load what it needs."""
    [result] = executor.map(function, [job])
    return result
