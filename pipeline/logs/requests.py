"""The query in a URL's parameters, however it was escaped."""

import re
from collections.abc import Sequence
from urllib.parse import unquote_to_bytes

from tarazu.pipeline.inputs.encoding import MARK_BAD_BYTES, UTF8, detect_encoding, undecoded
from tarazu.pipeline.settings.inputs import LogSettings

NOT_A_SEARCH = "not a search"

_BEFORE_PATH = re.compile(r"^(?:[A-Z]+ )?(?:https?://[^/]*)?")
# To an image server, `q` is the quality.
_ASSET = re.compile(
    r"\.(?:jpe?g|png|gif|webp|avif|svg|ico|css|js|woff2?)$|/_next/image$", re.IGNORECASE
)
_SERVER_ESCAPE = re.compile(r'\\x([0-9A-Fa-f]{2})|\\(["\\])')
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
