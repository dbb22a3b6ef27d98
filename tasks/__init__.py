"""The Luigi tasks, the build store and the command line.

`Nightly` is the one public name: `luigi --module tasks Nightly`. All else is internal.
"""

import sys
from typing import Any

__all__ = ["Nightly"]


def __getattr__(name: str) -> Any:
    if name != "Nightly":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from tasks.nightly import Nightly

    return Nightly


# Luigi finds only the tasks that importing `--module` defines. Workers and `--help` need none.
if "luigi" in sys.modules:
    __getattr__("Nightly")
