"""Telling a text file's encoding from its bytes.

General detectors guess among a hundred encodings, and often wrongly on a short Persian file.
Here only a clear sign counts. Anything else is read as UTF-8, so that its rows are rejected
with a reason.
"""

import codecs
import re

from tarazu.pipeline.inputs.sources import Source
from tarazu.pipeline.inputs.streams import chunks, head

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_ARABIC_SCRIPT = "".join(map(chr, range(0x600, 0x700)))
_PERSIAN = f"{_ARABIC_SCRIPT}\u200c\u200d\u200e\u200f\xa0«»–—…“”‘’•".encode("cp1256", "ignore")
_EVIDENCE = 1 << 18
_HIGH_RUN = re.compile(rb"[\x80-\xff]+")


def detect_encoding(source: Source) -> str:
    start = head(source)
    for mark, name in _MARKS.items():
        if start.startswith(mark):
            return name
    if wide := _unmarked_utf16(start):
        return wide
    evidence = b""
    for chunk in chunks(source):  # the first letter outside ASCII can come late
        if not chunk.isascii():
            evidence += chunk
            if len(evidence) >= _EVIDENCE:
                break
    return narrow_encoding(evidence)


def narrow_encoding(data: bytes) -> str:
    """UTF-8, windows-1256 or windows-1252."""
    text = data.decode("utf-8", "ignore")
    bad, good = len(data) - len(text.encode()), len(text) - len(text.encode("ascii", "ignore"))
    if bad <= 2 * good:
        return "utf-8"
    runs = _HIGH_RUN.findall(data)
    high = b"".join(runs)
    if len(high) < 1.5 * len(runs):  # accents and quotes stand alone among ASCII letters
        return "cp1252"
    # Alef to qaf lie where Cyrillic and Greek keep their capitals, which running text has few of.
    early_letters = sum(0xC2 <= byte <= 0xDF for byte in high)
    # East Asian encodings use the whole range, half of which is signs and French letters here.
    foreign = len(high.translate(None, _PERSIAN))
    is_persian = early_letters >= 0.25 * len(high) and foreign <= 0.15 * len(high)
    return "cp1256" if is_persian and len(high) > 2 else "utf-8"


def _unmarked_utf16(start: bytes) -> str | None:
    """In UTF-16, every other byte of Latin or Arabic script is 0 or 6."""
    for name, upper in (("utf-16-le", start[1::2]), ("utf-16-be", start[::2])):
        other = start[::2] if name == "utf-16-le" else start[1::2]
        plain = upper.count(0) + upper.count(6)
        if len(upper) >= 2 and plain >= 0.8 * len(upper) and other.count(0) < 0.1 * len(other):
            return name
    return None
