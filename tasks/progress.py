"""Progress: a bar on a terminal, plain lines anywhere else, and a percentage in luigid."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence

from tqdm import tqdm

from pipeline.engines import Engine, Job, Result
from pipeline.terminal import printable

_SECONDS_BETWEEN_LINES = 30


def say(message: str) -> None:
    """A message on standard error. It may quote users' files, so control codes are spelled out."""
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)


class Watched:
    """An engine that reports each finished job."""

    def __init__(self, engine: Engine, stage: str, report: Callable[[int, str], None]) -> None:
        self._engine, self._stage, self._report = engine, stage, report

    @property
    def workers(self) -> int:
        return self._engine.workers

    def map(self, function: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
        terminal = sys.stderr.isatty()
        said = time.monotonic()
        with tqdm(
            total=len(jobs), desc=self._stage, unit="block", leave=False, disable=not terminal
        ) as bar:
            for done, result in enumerate(self._engine.map(function, jobs), 1):
                bar.update()
                message = f"{done} of {len(jobs)} blocks"
                self._report(100 * done // len(jobs), message)
                if not terminal and time.monotonic() - said > _SECONDS_BETWEEN_LINES:
                    say(f"{self._stage}: {message}")
                    said = time.monotonic()
                yield result

    def close(self) -> None:
        self._engine.close()
