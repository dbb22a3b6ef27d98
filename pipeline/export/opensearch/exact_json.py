"""JSON that comes back as it went in. To a keyword field, 1.10 and 1.1 are different terms."""

import json
from typing import Any

import orjson
import xxhash


def loads(text: str | bytes) -> Any:
    """Fractions and huge integers stay as their text, which only `dumps` can write."""
    return json.loads(text, parse_float=orjson.Fragment, parse_int=_integer)


def dumps(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:  # half a surrogate pair: JavaScript leaves one in a cut emoji
        if isinstance(value, dict):
            pairs = (dumps(key) + b":" + dumps(item) for key, item in value.items())
            return b"{" + b",".join(pairs) + b"}"
        if isinstance(value, list):
            return b"[" + b",".join(map(dumps, value)) + b"]"
        return json.dumps(value).encode()


def plain(value: Any) -> Any:
    """What `loads` gave, with ordinary numbers."""
    return json.loads(dumps(value))


def digest(value: Any) -> str:
    """The same for equal values, whatever the order of their keys or the spelling of numbers."""
    return xxhash.xxh3_128_hexdigest(json.dumps(plain(value), sort_keys=True).encode())


def _integer(text: str) -> int | orjson.Fragment:
    return int(text) if len(text) < 19 else orjson.Fragment(text)
