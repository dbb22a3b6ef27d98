"""The failures that users see as one plain message."""

import importlib
from types import ModuleType


class TarazuError(Exception):
    """A failure whose message says what was wrong, where, and what to do."""

    exit_status = 1


class InputError(TarazuError):
    """The user's files, flags or settings are at fault."""

    exit_status = 2


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{error.name} is not installed. In the checkout, run: pip install '.[{extra}]'"
        ) from None
