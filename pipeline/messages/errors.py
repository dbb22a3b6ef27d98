"""The failures that users see as one plain message."""

import importlib
from types import ModuleType

_EXTRAS = {
    "aiohttp": "crawl",
    "protego": "crawl",
    "botocore": "aws",
    "opensearchpy": "opensearch",
    "fastapi": "search",
    "tantivy": "search",
    "uvicorn": "search",
    "redis": "redis",
    "s3fs": "s3",
    "pyspark": "spark",
}


class TarazuError(Exception):
    """A failure whose message says what was wrong, where, and what to do."""

    exit_status = 1


class InputError(TarazuError):
    """The user's files, flags or settings are at fault."""

    exit_status = 2


def import_extra(module: str) -> ModuleType:
    """Import a module, or say which extra has the optional dependency that it needs."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        missing = (error.name or "").partition(".")[0]
        if missing not in _EXTRAS:
            raise
        raise InputError(
            f"{missing} is not installed. In the checkout, run: pip install '.[{_EXTRAS[missing]}]'"
        ) from None
