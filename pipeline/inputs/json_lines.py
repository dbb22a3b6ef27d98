"""JSON Lines, with search engines' wrappings taken off; also one JSON array, if it is small."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from tarazu.pipeline.inputs import exact_json
from tarazu.pipeline.inputs.cells import cell_text
from tarazu.pipeline.inputs.columns import Columns
from tarazu.pipeline.inputs.encoding import undecoded
from tarazu.pipeline.inputs.input_file import InputFile
from tarazu.pipeline.inputs.json_objects import TOO_DEEP, JsonObjects
from tarazu.pipeline.inputs.lines import RawLine, bad_bytes, read_raw_lines, whole_text
from tarazu.pipeline.inputs.records import UNFINISHED, Drop, Records
from tarazu.pipeline.messages.errors import InputError

_NOT_SPACE = re.compile(r"\S")


class _Value(NamedTuple):
    row: int
    value: Any


def looks_like_json(lines: Sequence[str]) -> bool:
    filled = [line.strip() for line in lines[:50] if line.strip()]
    objects = sum(line.startswith("{") and line[1:].lstrip().startswith('"') for line in filled)
    return bool(filled) and (2 * objects > len(filled) or _one_value(filled))


def is_one_value(file: InputFile) -> bool:
    filled = [line.strip() for line in file.first_lines or [] if line.strip()]
    return bool(filled) and _one_value(filled)


def read_json(file: InputFile, columns: Columns) -> Records:
    objects = JsonObjects(columns)
    if is_one_value(file):
        values = (_Value(*value) for value in enumerate(_whole_file(file), 1))
        yield from _records(values, objects, None)
    else:
        yield from parse_lines(read_raw_lines(file), objects)
    objects.require_columns(file.name)


def parse_lines(
    lines: Iterable[RawLine | Drop], objects: JsonObjects, action: dict[str, Any] | None = None
) -> Records:
    """`action` is that of the line before `lines`, in a bulk file. It gives the first one's id."""
    values = (v for line in lines for v in ([line] if isinstance(line, Drop) else _values(line)))
    return _records(values, objects, action)


def action_after(
    lines: Sequence[RawLine | Drop], action: dict[str, Any] | None
) -> dict[str, Any] | None:
    """The `action` for the lines that follow these, given the one for these."""
    for line in reversed(lines):
        if isinstance(line, Drop):
            return None
        if values := _values(line):
            return _bulk_action(values[-1].value) if isinstance(values[-1], _Value) else None
    return action


def _records(
    values: Iterable[_Value | Drop], objects: JsonObjects, action: dict[str, Any] | None
) -> Records:
    for value in values:
        given_id = cell_text(action["_id"]) if action and "_id" in action else None
        if isinstance(value, Drop):
            action = None
            yield value
        elif (action := _bulk_action(value.value)) is None:
            yield objects.record(*value, given_id)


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


def _whole_file(file: InputFile) -> Iterator[Any]:
    text, at = whole_text(file), 0
    try:
        while start := _NOT_SPACE.search(text, at):
            value, at = exact_json.DECODER.raw_decode(text, start.start())
            yield from value if isinstance(value, list) else _items(value)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file.name} is not valid JSON: {error}.") from None


def _items(value: Any) -> list[Any]:
    """The hits of a search's reply, or else the value itself."""
    outer = value.get("hits") if isinstance(value, dict) else None
    hits = outer.get("hits") if isinstance(outer, dict) else None
    return hits if isinstance(hits, list) else [value]
