"""`sweeps/NUMBER/`: every sweep's results, which are never pruned."""

import shutil
from pathlib import Path

from tarazu.pipeline.storage.digests import folder_digests
from tarazu.tasks.store.folder import Store

_FILES = ("sweep.html", "sweep.parquet", "trials.parquet")


def keep_sweep(store: Store, results: Path) -> Path:
    """The folder that holds a copy of these results: a new one, unless one does already."""
    with store.lock():
        copy = store.scratch()
        for name in _FILES:
            shutil.copyfile(results / name, copy / name)
        digests = folder_digests(copy)
        kept = [path for path in store.sweeps.glob("*") if path.name.isdecimal()]
        if same := next((path for path in kept if folder_digests(path) == digests), None):
            return same
        store.sweeps.mkdir(exist_ok=True)
        number = max((int(path.name) for path in kept), default=0) + 1
        return copy.rename(store.sweeps / f"{number:06}")
