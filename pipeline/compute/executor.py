"""Where the work runs: in this process, in a pool of processes, or on Spark."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


class Executor(Protocol):
    """Runs functions on partitions, and SQL across them."""

    @property
    def workers(self) -> int:
        """How many jobs can run at once."""

    def map(self, function: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
        """The results, in the order of the jobs. All must pickle, and a job may be run twice.

        Only a few jobs and results for each worker are held at a time.
        """

    def query(self, sql: str, tables: Mapping[str, Sequence[Path]], out: Path) -> None:
        """Write the result as Parquet parts into the new folder `out`. A table is some files.

        The SQL must mean the same to DuckDB and to Spark.
        """

    def close(self) -> None:
        """Stop the workers. Later work starts them again."""


class Lazy(Sequence[Job]):
    """A job for each item, made when its turn comes, so that they never all take memory."""

    def __init__(self, make: Callable[[Any], Job], items: Sequence[Any]) -> None:
        self._make, self._items = make, items

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, at: Any) -> Any:
        chosen = self._items[at]
        return Lazy(self._make, chosen) if isinstance(at, slice) else self._make(chosen)

    def __iter__(self) -> Iterator[Job]:
        return map(self._make, self._items)


def on_worker(executor: Executor, function: Callable[[Job], Result], job: Job) -> Result:
    """Run one job where the others run, so that this process need not load what it needs."""
    [result] = executor.map(function, [job])
    return result
