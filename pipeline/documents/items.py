"""What a reader of documents yields. Costly work is put off, so that workers can share a file."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

import pyarrow as pa

from tarazu.pipeline.inputs.records import Drop, Record

# A table has `row`, and a text column for some of the roles.
Parsed: TypeAlias = Record | Drop | pa.Table


class Deferred(NamedTuple):
    """Rows that only the worker who writes them parses. `size` is their bytes in the file."""

    size: int
    parse: Callable[[], Iterable[Parsed]]


class HtmlPage(NamedTuple):
    """A page whose title and text are yet to be extracted. `fields` are its other ones."""

    row: int
    fields: dict[str, str]
    body: bytes
    content_type: str


Item: TypeAlias = Parsed | Deferred | HtmlPage
Items: TypeAlias = Iterator[Item]


def first_rows(items: Iterable[Item], most: int | None) -> Items:
    """Items until they hold `most` rows or more. With None, all."""
    rows = 0
    for item in items:
        for part in item.parse() if most and isinstance(item, Deferred) else [item]:
            yield part
            rows += len(part) if isinstance(part, pa.Table) else 1
            if most and rows >= most:
                return
