"""Counts and lists in messages."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """`1 row`, or `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def documents_on(documents: int, shards: int) -> str:
    return f"{counted(documents, 'document')} on {counted(shards, 'shard')}"


def some(names: Sequence[str]) -> str:
    """`'a', 'b', 'c' and 4 more`."""
    more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    return ", ".join(map(repr, names[:3])) + more
