"""Rows as read, a block at a time: their texts go to the store, and the rest to a catalog."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from tarazu.pipeline.documents.formats import ROLES
from tarazu.pipeline.documents.rows import ITEM_DROPS, identified, usable
from tarazu.pipeline.documents.texts import FACTS, KEY, STORED, TextStore
from tarazu.pipeline.inputs.records import Drop, Record, Unparsed
from tarazu.pipeline.inputs.rejected import DROPS
from tarazu.pipeline.storage.tables import numbers, with_columns

# A table has `row`, and text for some of the roles.
Item: TypeAlias = Record | Drop | Unparsed | pa.Table

_WHERE = {"source": pa.string(), "row": pa.int64()}
_PLACES = dict.fromkeys(["block", "part", "place"], pa.int32())
_CATALOG = pa.schema([*FACTS, *_WHERE.items(), *_PLACES.items()])
_SOURCE_DROPS = DROPS.append(pa.field("source", pa.string()))
_TEXT = dict.fromkeys(ROLES, pa.string())
_RAW = pa.schema({"item": pa.int64(), "row": pa.int64(), "key": KEY, **_TEXT})
_BLANK: dict[str, object] = dict.fromkeys(ROLES, "")
_ROW_COST = 200  # bytes, so that empty and dropped rows fill a block too


class BlockWriter:
    """Blocks are cut by what the files hold, and never by what the store does.

    Of every `turns` blocks, it writes the one at `turn`.
    The catalog numbers its parts as `parts` lists them. No other writer may have the same `name`.
    """

    def __init__(
        self, store: TextStore, block_bytes: int, name: str, turn: int, turns: int
    ) -> None:
        self.parts: list[str] = []
        self._store, self._block_bytes, self._name = store, block_bytes, name
        self._turn, self._turns, self._number = turn, turns, 0
        self._items: list[Item] = []
        self._sources: list[str] = []  # item for item
        self._bytes = 0
        self._catalog: list[pa.Table] = []
        self._drops = [_SOURCE_DROPS.empty_table()]

    def add(self, source: str, items: Iterable[Item]) -> None:
        for item in self._cut(items):
            self._items.append(item)
            self._sources.append(source)
            self._bytes += _weight(item)
            if self._bytes >= 0.9 * self._block_bytes:
                self._end_block()

    def close(self) -> tuple[pa.Table, pa.Table]:
        """The catalog, with its times still as text, and the dropped rows."""
        self._end_block()
        catalog = pa.concat_tables([_CATALOG.empty_table(), *self._catalog])
        # In one chunk, since Arrow compiles a pattern again for each chunk that it searches.
        return catalog.combine_chunks(), pa.concat_tables(self._drops)

    def _cut(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            if isinstance(item, pa.Table):
                step = max(1, len(item) * self._block_bytes // max(1, item.nbytes))
                yield from (item.slice(start, step) for start in range(0, len(item), step))
            else:
                yield item

    def _end_block(self) -> None:
        if self._number % self._turns == self._turn:
            self._write(self._items, pa.array(self._sources, pa.string()))
        self._items, self._sources, self._bytes = [], [], 0
        self._number += 1

    def _write(self, items: list[Item], sources: pa.Array) -> None:
        if not len(block := self._documents(items, sources)):
            return
        parts, part, place = self._store.put(block, self._name)
        times = [item.time if isinstance(item, Unparsed) else None for item in items]
        entries = with_columns(
            block,
            time=pc.coalesce(pa.array(times, pa.string()).take(block["item"]), block["time"]),
            source=sources.take(block["item"]),
            block=np.full(len(block), self._number, np.int32),
            part=part + np.int32(len(self.parts)),
            place=place,
        )
        self.parts += parts
        self._catalog.append(entries.select(_CATALOG.names))

    def _documents(self, items: list[Item], sources: pa.Array) -> pa.Table:
        """The items' documents in order: recalled from the store, or else parsed."""
        keys = list(map(_key, items))
        old = self._store.recall(pa.array(keys, KEY))
        numbered = [items[at].row for at in numbers(old, "item").tolist()]
        old = with_columns(old, row=pa.array(numbered, pa.int64()))
        rest = np.setdiff1d(np.arange(len(items)), numbers(old, "item")).tolist()
        new, unparsable = _parse((at, items[at], keys[at]) for at in rest)
        new, unusable = usable(new)
        for drops in (unparsable, unusable):
            drops = with_columns(drops, source=sources.take(drops["item"]))
            self._drops.append(drops.select(_SOURCE_DROPS.names))
        new = identified(new).select([*STORED.names, "item", "row"])
        block = pa.concat_tables([old, new], promote_options="default")
        return block if (np.diff(numbers(block, "item")) >= 0).all() else block.sort_by("item")


def _weight(item: Item) -> int:
    """About the bytes that an item's text takes."""
    if isinstance(item, Unparsed):
        return _ROW_COST + len(item.raw)
    if isinstance(item, Record):
        return _ROW_COST + sum(len(t) if t.isascii() else 2 * len(t) for t in item.fields.values())
    return _ROW_COST if isinstance(item, Drop) else int(item.nbytes)


def _key(item: Item) -> bytes | None:
    if not isinstance(item, Unparsed):
        return None
    # No title has this byte, so no document's digest can pass for a key of this kind.
    seed = xxhash.xxh3_64_intdigest(b"\xff" + item.context.encode())
    return xxhash.xxh3_128_digest(item.raw, seed)


def _parse(items: Iterable[tuple[int, Item, bytes | None]]) -> tuple[pa.Table, pa.Table]:
    """The rows and the drops. A row has its item's key if it is all that the item gives."""
    tables, rows, drops = [], [], []
    for at, item, key in items:
        if isinstance(item, pa.Table):
            blanks = dict.fromkeys(set(ROLES) - set(item.column_names), pa.repeat("", len(item)))
            whole = with_columns(
                item, item=pa.repeat(at, len(item)), key=pa.nulls(len(item), KEY), **blanks
            )
            tables.append(whole.select(_RAW.names))
            continue
        records = list(item.parse()) if isinstance(item, Unparsed) else [item]
        for record in records:
            if isinstance(record, Drop):
                drops.append(record._asdict() | {"item": at})
            else:
                own = {"item": at, "row": record.row, "key": key if len(records) == 1 else None}
                rows.append(_BLANK | own | record.fields)
    tables.append(pa.Table.from_pylist(rows, _RAW))
    return pa.concat_tables(tables), pa.Table.from_pylist(drops, ITEM_DROPS)
