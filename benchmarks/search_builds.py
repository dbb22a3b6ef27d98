"""Published builds with indexes, for the benchmarks of search."""

import subprocess
import sys
from pathlib import Path

from benchmarks.datasets import SCRATCH, Dataset
from tarazu.tasks.store.builds import Build
from tarazu.tasks.store.folder import Store

TARAZU = (sys.executable, "-m", "tarazu")
TRAFFIC = {"fa": "fa, made-up traffic", "trec": "en, TREC queries"}


def folder_of(dataset: Dataset) -> Path:
    return SCRATCH / f"search-{dataset.name}"


def run_command(dataset: Dataset, shards: int) -> list[str]:
    """With --fresh, no earlier build has a say in the placement."""
    options = {"docs": dataset.docs, "log": dataset.log, "out": folder_of(dataset)}
    flags = [f"--{name}={value}" for name, value in options.items()]
    flags += [f"--language={dataset.language}", f"--shards={shards}", "--index", "--fresh"]
    return [*TARAZU, "run", *flags]


def indexed_build(dataset: Dataset, shards: int) -> Build:
    subprocess.run(run_command(dataset, shards), check=True, stdout=subprocess.DEVNULL)
    return Store(folder_of(dataset)).require_current()
