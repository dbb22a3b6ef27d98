"""JSON Lines, with search engines' wrappings taken off; also one JSON array, if it is small."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from pipeline import exact_json
from pipeline.errors import InputError
from pipeline.inputs import limits
from pipeline.inputs.cells import cell_text
from pipeline.inputs.columns import Columns, Layout, pick
from pipeline.inputs.lines import bad_bytes, first_lines, read_lines, read_text, undecoded
from pipeline.inputs.records import UNFINISHED, Drop, Record, Records
from pipeline.inputs.sources import Source

_NOT_SPACE = re.compile(r"\S")
_HALF_PAIR = re.compile("[\ud800-\udfff]")  # JavaScript leaves one where it cuts an emoji
_KNOWN_SHAPES = 1000
_TOO_DEEP = f"nested deeper than {limits.NESTING} levels"


def looks_like_json(lines: Sequence[str]) -> bool:
    filled = [line.strip() for line in lines[:50] if line.strip()]
    objects = sum(line.startswith("{") and line[1:].lstrip().startswith('"') for line in filled)
    return bool(filled) and (2 * objects > len(filled) or _one_value(filled))


def is_one_value(source: Source, encoding: str) -> bool:
    filled = [line.strip() for line in first_lines(source, encoding) or [] if line.strip()]
    return bool(filled) and _one_value(filled)


def read_json(source: Source, columns: Columns, encoding: str) -> Records:
    seen: dict[str, None] = {}
    yield from json_records(source, columns, encoding, seen)
    if seen:
        columns.require(list(seen), source.name)


def json_records(source: Source, columns: Columns, encoding: str, seen: dict[str, None]) -> Records:
    """Nested keys are joined with dots. A search hit's fields are those of its `_source`.

    `seen` gathers the keys, by which the caller judges whether the file has the columns it needs.
    """
    layouts: dict[tuple[str, ...], Layout] = {}
    action: dict[str, Any] = {}
    for entry in _values(source, encoding):
        if isinstance(entry, Drop):
            yield entry
            action = {}
            continue
        row, value = entry
        if not isinstance(value, dict):
            yield Drop(row, "not a JSON object")
            continue
        if len(value) == 1 and isinstance(inner := value.get("index", value.get("create")), dict):
            action = inner  # a bulk file's action line, which names the next line's id
            continue
        hit = value if isinstance(value.get("_source"), dict) else None
        try:
            flat = _flatten(hit["_source"] if hit else value)
        except RecursionError:
            yield Drop(row, _TOO_DEEP)
            continue
        keys = tuple(flat)
        if keys not in layouts:
            if len(layouts) > _KNOWN_SHAPES:
                layouts.clear()
            layouts[keys] = columns.find(keys)
            seen.update(dict.fromkeys(keys) if len(seen) < 100 * _KNOWN_SHAPES else {})
        layout = layouts[keys]
        wanted = {at for positions in layout.values() for at in positions}
        fields = pick(
            layout, [cell_text(flat[k]) if i in wanted else "" for i, k in enumerate(keys)]
        )
        if "engine_source" in columns.usual:
            fields |= _engine_fields(hit, action)
        action = {}
        yield Record(row, {role: _mended(text) for role, text in fields.items()})


def _mended(text: str) -> str:
    try:
        text.encode()  # several times quicker than searching
    except UnicodeEncodeError:
        return _HALF_PAIR.sub("\ufffd", text)
    return text


def _engine_fields(hit: dict[str, Any] | None, action: dict[str, Any]) -> dict[str, str]:
    if hit is None or "_id" not in hit:
        return {"id": cell_text(action["_id"])} if "_id" in action else {}
    fields = hit.get("fields")
    routing = hit.get("_routing") or (fields.get("_routing") if isinstance(fields, dict) else None)
    return {
        "id": cell_text(hit["_id"]),
        "routing": cell_text(routing) or cell_text(hit["_id"]),
        "engine_source": exact_json.dumps(hit["_source"]).decode(),
        "engine_version": f"{hit['_primary_term']}:{hit['_seq_no']}"
        if "_seq_no" in hit and "_primary_term" in hit
        else "",
        "shard": "",  # a field of that name in the source is the user's data, not the engine's
    }


def _one_value(filled: Sequence[str]) -> bool:
    """Whether the file is an array or an object laid out over many lines."""
    start = "".join("".join(line[:100] for line in filled[:3]).split())
    return start.startswith('[{"') or (filled[0] == "{" and start.startswith('{"'))


def _values(source: Source, encoding: str) -> Iterator[tuple[int, Any] | Drop]:
    if is_one_value(source, encoding):
        yield from enumerate(_whole_file(source, encoding), 1)
        return
    for line in read_lines(source, encoding):
        if isinstance(line, Drop):
            yield line
        elif undecoded(line.text) and line.ended:
            yield bad_bytes(line.number)
        elif line.text.strip():
            try:
                value = exact_json.loads(line.text)
            except RecursionError:
                yield Drop(line.number, _TOO_DEEP)
            except ValueError:
                yield Drop(line.number, "not valid JSON" if line.ended else UNFINISHED, line.ended)
            else:
                yield from ((line.number, item) for item in _items(value))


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


def _flatten(value: dict[str, Any], prefix: str = "", depth: int = 1) -> dict[str, Any]:
    flat = {}
    for key, item in value.items():
        if isinstance(item, dict) and depth < limits.NESTING:
            flat.update(_flatten(item, f"{prefix}{key}.", depth + 1))
        else:
            _check_depth(item, depth)
            flat[prefix + key] = item
    return flat


def _check_depth(value: Any, depth: int) -> None:
    if isinstance(value, dict | list):
        if depth >= limits.NESTING:
            raise RecursionError
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, depth + 1)
