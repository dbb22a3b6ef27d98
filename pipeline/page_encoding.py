"""The text of a web page's bytes. What the bytes show outranks what the page declares."""

import codecs
import re

_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_IN_HEADER = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE | re.ASCII)
_IN_MARKUP = re.compile(
    r"""<(?:meta|\?xml)\s[^<>]{0,200}?(?:charset|encoding)\s*=\s*["']?([\w.:-]+)""",
    re.IGNORECASE | re.ASCII,
)
_ASCII = bytes(range(128))
_ARABIC_SCRIPT = re.compile(r"[\u0600-\u06ff\u200c-\u200f]")
_ARABIC_PAIR = re.compile(r"[\u0621-\u06d2]{2}")
_SPACES_AND_QUOTES = "\xa0«»–—…“”‘’•©".encode("cp1256")

# Servers and editors claim these by default, whatever the page holds.
_DEFAULTS = (None, "cp1252")


def decode_page(body: bytes, content_type: str | None = None) -> str:
    """Decode `body`; bytes that fit no reading become U+FFFD."""
    if encoding := _unicode_form(body):
        return body.decode(encoding, "replace")
    declared = _declared(body, content_type)
    if declared == "iso2022_jp" and body.isascii():
        return body.decode(declared, "replace")
    text = body.decode("utf-8", "replace")
    if "\ufffd" not in text or _mostly_utf8(text):
        return text
    if declared != "iso8859-6" and _reads_as_windows_1256(body, declared in _DEFAULTS):
        return body.decode("cp1256")
    return body.decode(declared or _guessed(body), "replace")


def _unicode_form(body: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if body.startswith(mark):
            return encoding
    # Markup is ASCII, so UTF-16 with no mark shows as a zero beside each "<".
    start = body[:2048]
    if b"\0" in start:
        for encoding in ("utf-16-le", "utf-16-be"):
            if re.search("<[a-zA-Z!]", start.decode(encoding, "replace")):
                return encoding
    return None


def _declared(body: bytes, content_type: str | None) -> str | None:
    """The legacy encoding that the header or the markup names, the more telling one first."""
    from resiliparse.parse.encoding import map_encoding_to_html5

    found = _IN_HEADER.search(content_type or ""), _IN_MARKUP.search(body[:4096].decode("latin-1"))
    names = (map_encoding_to_html5(match[1], fallback_utf8=False) for match in found if match)
    legacy = [name for name in map(_legacy_codec, names) if name]
    return min(legacy, key=lambda name: name in _DEFAULTS, default=None)


def _legacy_codec(name: str | None) -> str | None:
    try:
        codec = codecs.lookup(name or "").name
    except LookupError:
        return None
    return None if codec.startswith("utf") else codec


def _mostly_utf8(text: str) -> bool:
    """Legacy text forms a valid sequence now and then, but far less often than a broken one."""
    broken = text.count("\ufffd")
    return len(text) - len(text.encode("ascii", "ignore")) - broken >= 2 * broken


def _reads_as_windows_1256(body: bytes, undeclared: bool) -> bool:
    """Statistical detectors take short Persian text for Cyrillic or for ISO 8859-6."""
    letters = body.translate(None, _ASCII + _SPACES_AND_QUOTES)[:4096].decode("cp1256")
    if len(_ARABIC_SCRIPT.findall(letters)) < 0.95 * len(letters):
        return False
    if len(letters) < 40:
        return undeclared and _ARABIC_PAIR.search(body.decode("cp1256")) is not None
    # A third of Persian or Arabic text, and rare when other scripts are misread this way.
    return sum(map(letters.count, "لمنهوي")) > 0.15 * len(letters)


def _guessed(body: bytes) -> str:
    from resiliparse.parse.encoding import detect_encoding

    return _legacy_codec(detect_encoding(body)) or "cp1252"
