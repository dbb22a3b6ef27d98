"""JSON Lines, with search engines' wrappings taken off; also one JSON array, if it is small."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from tarazu.pipeline.inputs import exact_json
from tarazu.pipeline.inputs.cells import cell_text
from tarazu.pipeline.inputs.columns import Columns
from tarazu.pipeline.inputs.json_objects import TOO_DEEP, JsonObjects
from tarazu.pipeline.inputs.lines import (
    RawLine,
    bad_bytes,
    first_lines,
    read_raw_lines,
    read_text,
    undecoded,
)
from tarazu.pipeline.inputs.records import UNFINISHED, Drop, Record, Rows, Unparsed
from tarazu.pipeline.inputs.sources import Source
from tarazu.pipeline.messages.errors import InputError

# The start of an object that is neither a bulk file's action, which belongs with the next line,
# nor a search's reply, which may be empty.
ROW_START = re.compile(rb'\{ *"(?!(?:index|create|took|hits|_scroll_id)")[^"\\\n]*"')

_NOT_SPACE = re.compile(r"\S")


class _Value(NamedTuple):
    row: int
    value: Any


def looks_like_json(lines: Sequence[str]) -> bool:
    filled = [line.strip() for line in lines[:50] if line.strip()]
    objects = sum(line.startswith("{") and line[1:].lstrip().startswith('"') for line in filled)
    return bool(filled) and (2 * objects > len(filled) or _one_value(filled))


def is_one_value(source: Source, encoding: str) -> bool:
    filled = [line.strip() for line in first_lines(source, encoding) or [] if line.strip()]
    return bool(filled) and _one_value(filled)


def read_json(source: Source, columns: Columns, encoding: str) -> Rows:
    objects = JsonObjects(columns)
    yield from json_rows(source, objects, encoding)
    if objects.keys:
        columns.require(list(objects.keys), source.name)


def json_rows(source: Source, objects: JsonObjects, encoding: str) -> Rows:
    """The caller judges by `objects.keys` whether the file has the columns that it needs."""
    given_id = None
    for entry in _entries(source, encoding):
        if isinstance(entry, RawLine):
            parse = partial(_records, entry, objects, given_id)
            if not objects.has_columns:
                parse()  # for its keys
            yield Unparsed(entry.number, entry.data, f"json {given_id!r}", parse)
        elif isinstance(entry, Drop):
            yield entry
        elif (action := _bulk_action(entry.value)) is not None:
            given_id = cell_text(action["_id"]) if "_id" in action else None
            continue
        else:
            yield objects.record(*entry, given_id)
        given_id = None


def _entries(source: Source, encoding: str) -> Iterator[_Value | Drop | RawLine]:
    """A line stays raw if it says nothing about the next."""
    if is_one_value(source, encoding):
        yield from (_Value(*value) for value in enumerate(_whole_file(source, encoding), 1))
        return
    for line in read_raw_lines(source, encoding):
        if isinstance(line, Drop) or (line.ended and ROW_START.match(line.data)):
            yield line
        else:
            yield from _values(line)


def _records(line: RawLine, objects: JsonObjects, given_id: str | None) -> list[Record | Drop]:
    return [v if isinstance(v, Drop) else objects.record(*v, given_id) for v in _values(line)]


def _values(line: RawLine) -> Sequence[_Value | Drop]:
    number, text, ended = line.decoded()
    if undecoded(text) and (ended or text.endswith("}")):  # else it is cut inside a letter
        return [bad_bytes(number)]
    if not text.strip():
        return []
    try:
        return [_Value(number, item) for item in _items(exact_json.loads(text))]
    except RecursionError:
        return [Drop(number, TOO_DEEP)]
    except ValueError:
        return [Drop(number, "not valid JSON" if ended else UNFINISHED, ended)]


def _bulk_action(value: Any) -> dict[str, Any] | None:
    is_single = isinstance(value, dict) and len(value) == 1
    action = value.get("index", value.get("create")) if is_single else None
    return action if isinstance(action, dict) else None


def _one_value(filled: Sequence[str]) -> bool:
    """Whether the file is an array or an object laid out over many lines."""
    start = "".join("".join(line[:100] for line in filled[:3]).split())
    return start.startswith('[{"') or (filled[0] == "{" and start.startswith('{"'))


def _whole_file(source: Source, encoding: str) -> Iterator[Any]:
    text, at = read_text(source, encoding), 0
    try:
        while start := _NOT_SPACE.search(text, at):
            value, at = exact_json.DECODER.raw_decode(text, start.start())
            yield from value if isinstance(value, list) else _items(value)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source.name} is not valid JSON: {error}.") from None


def _items(value: Any) -> list[Any]:
    """The hits of a search's reply, or else the value itself."""
    outer = value.get("hits") if isinstance(value, dict) else None
    hits = outer.get("hits") if isinstance(outer, dict) else None
    return hits if isinstance(hits, list) else [value]
