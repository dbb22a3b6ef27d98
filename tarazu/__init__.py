"""Tarazu makes a sharded search engine faster from its own query log.

`Nightly` is the whole build as one Luigi task: `luigi --module tarazu Nightly`.
"""

import sys
from importlib import import_module
from typing import Any

__all__ = ["Nightly"]


def __getattr__(name: str) -> Any:
    if name != "Nightly":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module("tarazu.tasks.nightly").Nightly


# Luigi finds only the tasks that importing `--module` defines. Workers and `--help` need none.
if "luigi" in sys.modules:
    __getattr__("Nightly")
