"""Counts in messages."""


def counted(count: int, noun: str) -> str:
    """`1 row`, or `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def documents_on(documents: int, shards: int) -> str:
    return f"{counted(documents, 'document')} on {counted(shards, 'shard')}"
