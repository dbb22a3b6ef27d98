"""A run's result for Prometheus's textfile collector."""

import datetime
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tarazu.pipeline.messages.errors import TarazuError
from tarazu.pipeline.storage.files import replacing
from tarazu.tasks.store.folder import Store
from tarazu.tasks.store.history import headline_of

_LAST_SUCCESS = "last_success_timestamp_seconds"
_HELP = {
    "last_run_success": "1 if the last run succeeded, and else 0.",
    "last_run_timestamp_seconds": "When the last run ended.",
    _LAST_SUCCESS: "When the last successful run ended, or 0.",
    "build": "The number of the current build.",
    "documents": "Its documents.",
    "shards": "Its shards.",
    "moves": "The documents that it moved.",
    "df_cv": "The deviation of the shards' DF loads, over their mean.",
    "tf_cv": "The same for the TF loads.",
    "df_peak": "How far the busiest shard is above the mean.",
    "straggler": "The extra work on each query's slowest shard.",
    "gain": "The share of the slowest shards' work that the plan saves.",
    "seconds": "How long the build took.",
}


@contextmanager
def writing_metrics(given: Mapping[str, str]) -> Iterator[None]:
    """Write them when the block ends, however it ends. The `given` settings may be at fault."""
    succeeded = False
    try:
        yield
        succeeded = True
    finally:
        if name := given.get("build.metrics"):
            _write(Path(name).expanduser(), given.get("build.out", ""), succeeded)


def _write(path: Path, out: str, succeeded: bool) -> None:
    values: dict[str, Any] = {_LAST_SUCCESS: 0}
    with suppress(TarazuError):
        if out and (build := Store(out).current()):
            made = datetime.datetime.fromisoformat(build.manifest["created"]).timestamp()
            values = headline_of(build) | {_LAST_SUCCESS: made}
    with suppress(OSError, ValueError, StopIteration):  # a night with nothing to do succeeded too
        line = next(
            x for x in path.read_text().splitlines() if x.startswith(f"tarazu_{_LAST_SUCCESS}")
        )
        values[_LAST_SUCCESS] = max(values[_LAST_SUCCESS], float(line.split()[-1]))
    now = round(time.time(), 3)
    values |= {"last_run_success": int(succeeded), "last_run_timestamp_seconds": now}
    values |= {_LAST_SUCCESS: now} if succeeded else {}
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        for name in (name for name in _HELP if name in values):
            file.write(f"# HELP tarazu_{name} {_HELP[name]}\n# TYPE tarazu_{name} gauge\n")
            file.write(f"tarazu_{name} {values[name]}\n")
