"""JSON Lines, with search engines' wrappings taken off; also one JSON array, if it is small."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import orjson

from pipeline.errors import InputError
from pipeline.inputs import limits
from pipeline.inputs.cells import cell_text
from pipeline.inputs.columns import Columns, Layout, pick
from pipeline.inputs.lines import bad_bytes, first_lines, read_lines, read_text, undecoded
from pipeline.inputs.records import UNFINISHED, Drop, Record, Records
from pipeline.inputs.sources import Source

_KNOWN_SHAPES = 1000
_TOO_DEEP = f"nested deeper than {limits.NESTING} levels"


def looks_like_json(lines: Sequence[str]) -> bool:
    filled = [line.strip() for line in lines[:50] if line.strip()]
    objects = sum(line.startswith("{") and line[1:].lstrip().startswith('"') for line in filled)
    return bool(filled) and (2 * objects > len(filled) or _one_value(filled))


def read_json(source: Source, columns: Columns, encoding: str) -> Records:
    """Nested keys are joined with dots. A search hit's fields are those of its `_source`."""
    layouts: dict[tuple[str, ...], Layout] = {}
    seen: dict[str, None] = {}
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
        yield Record(row, fields)
    if seen:
        columns.require(list(seen), source.name)


def _engine_fields(hit: dict[str, Any] | None, action: dict[str, Any]) -> dict[str, str]:
    if hit is None or "_id" not in hit:
        return {"id": cell_text(action["_id"])} if "_id" in action else {}
    routing = hit.get("_routing") or (hit.get("fields") or {}).get("_routing")
    return {
        "id": cell_text(hit["_id"]),
        "routing": cell_text(routing) or cell_text(hit["_id"]),
        "engine_source": json.dumps(hit["_source"], ensure_ascii=False),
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
    filled = [line.strip() for line in first_lines(source, encoding) or [] if line.strip()]
    if filled and _one_value(filled):
        yield from enumerate(_whole_file(source, encoding), 1)
        return
    for line in read_lines(source, encoding):
        if isinstance(line, Drop):
            yield line
        elif line.text.strip():
            try:
                value = _parse(line.text)
            except RecursionError:
                yield Drop(line.number, _TOO_DEEP)
            except ValueError:
                if not line.ended:
                    yield Drop(line.number, UNFINISHED, unreadable=False)
                else:
                    bad = undecoded(line.text)
                    yield bad_bytes(line.number) if bad else Drop(line.number, "not valid JSON")
            else:
                yield from ((line.number, item) for item in _items(value))


def _whole_file(source: Source, encoding: str) -> Iterator[Any]:
    text, decoder, at = read_text(source, encoding).strip(), json.JSONDecoder(), 0
    try:
        while at < len(text):
            value, at = decoder.raw_decode(text, at)
            at = json.decoder.WHITESPACE.match(text, at).end()  # type: ignore[attr-defined]
            for item in value if isinstance(value, list) else _items(value):
                yield _encodable(item)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source.name} is not valid JSON: {error}.") from None


def _items(value: Any) -> list[Any]:
    """The hits of a search's reply, or else the value itself."""
    outer = value.get("hits") if isinstance(value, dict) else None
    hits = outer.get("hits") if isinstance(outer, dict) else None
    return hits if isinstance(hits, list) else [value]


def _parse(text: str) -> Any:
    if undecoded(text):
        raise ValueError
    try:
        value = orjson.loads(text)
        # orjson rounds integers past 64 bits, which would change an id or a stored source.
        if not _has_huge_number(value):
            return value
    except orjson.JSONDecodeError:
        pass  # NaN, or half a surrogate pair, which Python and JavaScript do write
    return _encodable(json.loads(text))


def _has_huge_number(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_huge_number, value.values() if isinstance(value, dict) else value))
    return isinstance(value, float) and abs(value) >= 2**63


def _encodable(value: Any) -> Any:
    """`value` with U+FFFD for each half of a surrogate pair that stands alone."""
    text = json.dumps(value, ensure_ascii=False)
    return json.loads(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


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
