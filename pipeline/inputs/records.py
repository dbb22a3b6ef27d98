"""What a reader yields for each row: its fields by role, or the reason that it has none."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple


class Record(NamedTuple):
    """`row` counts from 1: a text file's line, a sheet's row, or an archive's record."""

    row: int
    fields: dict[str, str]


class Drop(NamedTuple):
    """`reason` never quotes the row, which could name a searcher."""

    row: int
    reason: str
    unreadable: bool = True


class Unparsed(NamedTuple):
    """A row that is costly to parse, and need not be if the same one was met before.

    Under the same settings, what `parse` gives must follow from `raw` and `context` alone.
    """

    row: int
    raw: bytes
    context: str
    parse: Callable[[], Iterable[Record | Drop]]
    time: str | None = None  # a document's, kept out of `raw` so that a new fetch is no new row


Records = Iterator[Record | Drop]
Rows = Iterator[Record | Drop | Unparsed]

UNFINISHED = "the last line is unfinished"


def parsed(rows: Rows) -> Records:
    for row in rows:
        if isinstance(row, Unparsed):
            yield from row.parse()
        else:
            yield row
