"""What a reader yields for each row: its fields by role, or the reason that it has none."""

from collections.abc import Iterator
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


Records = Iterator[Record | Drop]

UNFINISHED = "the last line is unfinished"
