"""The Luigi tasks, the build store and the command line.

This file and `__main__.py` are also installed as a top-level `tasks`, an older name for `tarazu`.
"""

import sys
from importlib import import_module
from typing import Any

import tarazu

__all__ = ["Nightly"]


def __getattr__(name: str) -> Any:
    if name != "Nightly":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return tarazu.Nightly


if __name__ == "tasks" and "luigi" in sys.modules:  # as under `luigi --module tasks Nightly`
    __getattr__("Nightly")
    if any(word in ("tasks", "--module=tasks") for word in sys.argv):
        import_module("tarazu.tasks.luigi_settings").set_return_codes()
