"""The search in an HTTP request: in its URL, however that was escaped, or in its body."""

import json
import re
from collections.abc import Sequence
from urllib.parse import unquote_to_bytes

from tarazu.pipeline.inputs.encoding import MARK_BAD_BYTES, UTF8, detect_encoding, undecoded
from tarazu.pipeline.inputs.records import Drop, Record
from tarazu.pipeline.logs.search_body import read_search
from tarazu.pipeline.settings.inputs import LogSettings

NOT_A_SEARCH = "not a search"

_BEFORE_PATH = re.compile(r"^(?:[A-Z]+ )?(?:https?://[^/]*)?")
# To an image server, `q` is the quality.
_ASSET = re.compile(
    r"\.(?:jpe?g|png|gif|webp|avif|svg|ico|css|js|woff2?)$|/_next/image$", re.IGNORECASE
)
_ENGINE_SEARCH = re.compile(r"(?:/([^/? ]+))?(?:/[^/? ]+)??/_m?search/?(?:\?(\S*))?(?: HTTP/\S+)?$")
_SERVER_ESCAPE = re.compile(r'\\x([0-9A-Fa-f]{2})|\\(["\\])')
_BYTE_ESCAPE = re.compile(rb"\\x([0-9A-Fa-f]{2})")
_CLIENT_ROLES = ("agent", "user", "address", "forwarded")
_SCRIPT_ESCAPE = re.compile(r"%u([0-9A-Fa-f]{4})")


def parameter(parameters: str, names: Sequence[str]) -> str | None:
    """The value of the first of `names` in `a=1&b=2`, or None."""
    pairs = [pair.partition("=") for pair in parameters.split("&")]
    for name in names:
        for key, _, value in pairs:
            if key == name or ("%" in key and _unescape(key) == name):
                return _unescape(value)
    return None


def request_query(request: str, settings: LogSettings) -> str | None:
    """The query of a URL, or of a request line such as `GET /?q=x HTTP/1.1`; None if no search."""
    start, _, parameters = request.partition("?")
    if not parameters:
        return None
    path = _BEFORE_PATH.sub("", start)
    if _ASSET.search(path) or not path.startswith(settings.search_paths or ""):
        return None
    return parameter(parameters.rpartition(" HTTP/")[0] or parameters, settings.query_parameter)


def request_record(
    row: int, request: str, body: str, logged: dict[str, str], settings: LogSettings
) -> Record | Drop:
    """A request as a record, with what else was `logged` of it."""
    engine = _ENGINE_SEARCH.match(_BEFORE_PATH.sub("", request)) if "search" in request else None
    if engine and body.lstrip().startswith("{"):
        if isinstance(search := read_search(row, body, settings), Drop):
            return search
        # Its client is the application, which is no robot, and asks for many people.
        fields = {role: text for role, text in logged.items() if role not in _CLIENT_ROLES}
        fields |= search.fields | {"index": _unescape(engine[1] or ""), "origin": "proxy"}
    elif (query := request_query(request, settings)) is not None:
        fields = logged | {"query": query}
    else:
        return Drop(row, NOT_A_SEARCH, unreadable=False)
    routing = parameter(engine[2] or "", ["routing"]) if engine else None
    group = logged.get("group") or (routing if routing and "," not in routing else "")
    return Record(row, fields | {"group": group} if group else fields)


def unescaped_field(text: str) -> str:
    """A quoted field of an access log, as nginx escapes it by default or with `escape=json`."""
    if "\\x22" in text:
        data = _BYTE_ESCAPE.sub(
            lambda found: bytes([int(found[1], 16)]), text.encode(errors="replace")
        )
        return data.decode(UTF8, "replace")
    try:
        return str(json.loads(f'"{text}"'))
    except ValueError:
        return _SERVER_ESCAPE.sub(lambda found: found[2] or "", text)


def _unescape(value: str) -> str:
    value = value.replace("+", " ")
    if "%" not in value and "\\" not in value:
        return value
    value = _SERVER_ESCAPE.sub(lambda found: found[2] or f"%{found[1]}", value)
    data = unquote_to_bytes(value.encode(errors="surrogateescape"))
    text = data.decode(UTF8, MARK_BAD_BYTES)
    if undecoded(text) and detect_encoding(data) == "cp1256":  # as old Persian pages send forms
        text = data.decode("cp1256")
    text = _SCRIPT_ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", MARK_BAD_BYTES)
