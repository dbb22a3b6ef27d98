"""A text file's lines, decoded, numbered from 1, and never longer than the limit."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from tarazu.pipeline.inputs import limits
from tarazu.pipeline.inputs.encoding import detect_encoding
from tarazu.pipeline.inputs.records import Drop
from tarazu.pipeline.inputs.sources import Source
from tarazu.pipeline.inputs.streams import head, open_bytes, refuse_bomb
from tarazu.pipeline.messages.errors import InputError

_UNDECODED = "\udcff"
codecs.register_error("tarazu.mark", lambda error: (_UNDECODED, error.end))
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")


class Line(NamedTuple):
    """`text` has no line end. `ended` is false for a last line that had none."""

    number: int
    text: str
    ended: bool


class RawLine(NamedTuple):
    """A line in UTF-8 that is yet to be decoded, which costs several times what reading it does."""

    number: int
    data: bytes
    ended: bool

    def decoded(self) -> Line:
        return _line(self.number, self.data.decode("utf-8", "tarazu.mark"), self.ended)


def read_lines(source: Source, encoding: str = "") -> Iterator[Line | Drop]:
    """Every line, blank ones too. Check a line with `undecoded` before keeping any of it."""
    for number, text, ended in _lines(source, encoding or detect_encoding(source)):
        yield _too_long(number) if text is None else _line(number, text, ended)


def read_raw_lines(source: Source, encoding: str = "") -> Iterator[RawLine | Drop]:
    """As `read_lines`. A file in another encoding is recoded."""
    encoding, recoded = codecs.lookup(encoding or detect_encoding(source)).name, "utf-8"
    if encoding == recoded:
        encoding = recoded = "latin-1"  # leaves each byte as it is
    for number, text, ended in _lines(source, encoding):
        if text is None:
            yield _too_long(number)
        else:
            yield RawLine(number, text.encode(recoded, "surrogatepass"), ended)


def undecoded(text: str) -> bool:
    """Whether some bytes behind `text` did not fit the encoding."""
    return _UNDECODED in text


def bad_bytes(row: int) -> Drop:
    return Drop(row, "bytes that do not fit the file's encoding")


def read_text(source: Source, encoding: str = "") -> str:
    """A small file, whole. A fault anywhere in it is an error."""
    texts, size = [], 0
    for line in read_lines(source, encoding):
        if isinstance(line, Drop) or (size := size + len(line.text) + 1) > limits.LINE:
            raise InputError(f"{source.name} is longer than {limits.LINE:,} characters.")
        if undecoded(line.text):
            raise InputError(f"{source.name}, line {line.number}, is not UTF-8. Save it as that.")
        texts.append(line.text)
    return "\n".join(texts)


def first_lines(source: Source, encoding: str = "") -> list[str] | None:
    """The lines at the start of a file, to tell its format by; None if it is not text."""
    size = 1 << 18
    start = head(source, size)
    text = start.decode(encoding or detect_encoding(source), "replace").lstrip("\ufeff")
    lines = re.split("\r\n|\r|\n", text)
    # A crash, or logrotate's copytruncate, can leave a run of zeros in a line or two of a log.
    garbled = sum(bool(_CONTROL.search(line)) for line in lines)
    if 2 * garbled >= sum(map(bool, lines)) and len(_CONTROL.findall(text)) > 4:
        return None
    return lines[:-1] if len(start) == size and len(lines) > 1 else lines


def _lines(source: Source, encoding: str) -> Iterator[tuple[int, str | None, bool]]:
    """Each line's number, its text unless that is too long, and whether it has an end."""
    refuse_bomb(source)
    with open_bytes(source) as stream:
        file = io.TextIOWrapper(stream, encoding, "tarazu.mark")
        number = 0
        while text := file.readline(limits.LINE + 1):
            number += 1
            if text[-1] == "\n":
                yield number, text[:-1], True
            elif len(text) <= limits.LINE:
                yield number, text, False
            else:
                _skip_line(file, source, number)
                yield number, None, True


def _line(number: int, text: str, ended: bool) -> Line:
    # Joined files have a byte-order mark at each seam; DOS ended one with Ctrl-Z.
    return Line(number, text.strip("\ufeff\x1a"), ended)


def _too_long(row: int) -> Drop:
    return Drop(row, f"the line is longer than {limits.LINE:,} bytes")


def _skip_line(file: io.TextIOWrapper, source: Source, number: int) -> None:
    for _ in range(3 * limits.LINE // limits.MIB + 1):
        rest = file.readline(limits.MIB)
        if not rest or rest[-1] == "\n":
            return
    raise InputError(
        f"{source.name}, line {number}, runs far past the limit of {limits.LINE:,} bytes. "
        "Is this the right file?"
    )
