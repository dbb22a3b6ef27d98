"""CSV and TSV, with any usual delimiter, and with titles or notes above the header."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tarazu.pipeline.inputs import limits
from tarazu.pipeline.inputs.columns import Columns, Layout, pick
from tarazu.pipeline.inputs.encoding import undecoded
from tarazu.pipeline.inputs.input_file import InputFile
from tarazu.pipeline.inputs.lines import Line, bad_bytes, read_lines
from tarazu.pipeline.inputs.records import UNFINISHED, Drop, Record, Records

_DELIMITERS = ",\t;|،؛"
_DECLARED = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_PREAMBLE = 30


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


def find_header(lines: Sequence[str], columns: Columns) -> Header | None:
    """The line and the delimiter that give the most known columns."""
    declared = _DECLARED.fullmatch(lines[0]) if lines else None
    candidates = [
        Header(number, delimiter, _split(line, delimiter))
        for number, line in enumerate(lines[:_PREAMBLE], 1)
        for delimiter in (declared[1] if declared else _DELIMITERS)
    ]
    best = columns.header_among([candidate.names for candidate in candidates])
    return None if best is None else candidates[best]


def apparent_header(lines: Sequence[str]) -> list[str] | None:
    """The first row of what looks like a table of several columns, whatever their names."""
    filled = [line for line in lines[:200] if line.strip()]
    for delimiter in _DELIMITERS[:4]:
        if 2 * sum(delimiter in line for line in filled) < len(filled):
            continue
        rows = [_split(line, delimiter) for line in filled]
        for width, count in Counter(map(len, rows)).most_common(1):
            if width > 1 and count >= 0.75 * len(rows):
                return next(row for row in rows if len(row) == width)
    return None


def read_delimited(file: InputFile, columns: Columns, *, prose: bool) -> Records:
    """With `prose`, line breaks in quoted cells are usual; without, they hint at a stray quote."""
    csv.field_size_limit(limits.LINE)
    start = file.first_lines or []
    if (header := find_header(start, columns)) is None:
        first = next((line for line in start if line.strip()), "")
        widest = max((_split(first, delimiter) for delimiter in _DELIMITERS), key=len)
        columns.require(apparent_header(start) or widest, file.name)
        raise columns.missing(widest, file.name)
    layout = columns.require(header.names, file.name)
    width, names = len(header.names), {name.lstrip(" ") for name in header.names}
    spaced = f"{header.delimiter} " in start[header.line - 1]  # as in `id, title, text`
    lines = read_lines(file)
    for _ in range(header.line):
        next(lines, None)
    for row in _rows(lines, header, prose):
        if isinstance(row, Drop):
            yield row
            continue
        line, cells = row
        if spaced:
            cells = [cell.lstrip(" ") for cell in cells]
        if width == 1 and len(cells) > 1:  # in a single column, a comma is only a comma
            cells = [header.delimiter.join(cells)]
        if not "".join(cells).strip():
            continue
        if width > 1 and cells[0] in names and set(cells) == names:  # where files were joined
            layout = columns.require(cells, file.name)
            continue
        if len(cells) < width and not line.ended:
            yield Drop(line.number, UNFINISHED, unreadable=False)
        elif len(cells) != width and not _complete(cells, width, layout):
            yield Drop(line.number, f"not the header's {width} fields")
        else:
            fields = pick(layout, cells)
            bad = any(map(undecoded, fields.values()))
            yield bad_bytes(line.number) if bad else Record(line.number, fields)


def _complete(cells: list[str], width: int, layout: Layout) -> bool:
    """Whether a row of another width lacks only columns that are not read, and adds only blanks."""
    return len(cells) > max(map(max, layout.values())) and not "".join(cells[width:]).strip()


def _split(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except (csv.Error, ValueError):
        return line.split(delimiter)


class _Feed:
    """Lines for the csv module, which can be put back when a quote proves to be a stray one."""

    def __init__(self, lines: Iterator[Line | Drop]) -> None:
        self._lines = lines
        self.waiting: deque[Line | Drop] = deque()
        self.taken: list[Line] = []
        self.size = 0

    def take(self) -> Line | Drop | None:
        return self.waiting.popleft() if self.waiting else next(self._lines, None)

    def row_from(self, first: Line) -> Iterator[str]:
        self.taken, self.size = [], 0
        line: Line | Drop | None = first
        while isinstance(line, Line) and self.size <= limits.LINE:
            self.taken.append(line)
            self.size += len(line.text) + 100  # a line's own cost bounds a run of empty ones
            yield line.text + "\n"
            line = self.take()
        if line is not None:
            self.waiting.appendleft(line)


def _rows(
    lines: Iterator[Line | Drop], header: Header, prose: bool
) -> Iterator[tuple[Line, list[str]] | Drop]:
    delimiter, width = header.delimiter, len(header.names)
    feed = _Feed(lines)
    while (line := feed.take()) is not None:
        if isinstance(line, Drop):
            yield line
        elif '"' not in line.text:
            yield line, line.text.split(delimiter)
        elif (cells := _quoted_row(feed, line, header, prose)) is not None:
            yield line._replace(ended=feed.taken[-1].ended), cells
        else:
            # The quote was no CSV quote. It may cost its own line, and never the lines after.
            feed.waiting.extendleft(reversed(feed.taken[1:]))
            cells = line.text.split(delimiter)
            unclosed = line.text.count('"') % 2 == 1
            if unclosed and not line.ended:
                yield Drop(line.number, UNFINISHED, unreadable=False)
            elif unclosed and prose and delimiter != "\t":
                yield Drop(line.number, "a quote that is never closed")
            else:
                yield line, cells if len(cells) == width else _split(line.text, delimiter)


def _quoted_row(feed: _Feed, line: Line, header: Header, prose: bool) -> list[str] | None:
    delimiter, width = header.delimiter, len(header.names)
    reader = csv.reader(
        feed.row_from(line), delimiter=delimiter, strict=True, skipinitialspace=delimiter != "\t"
    )
    try:
        cells = next(reader)
    except csv.Error:
        return None
    if len(feed.taken) > 1:
        rows_themselves = all(taken.text.count(delimiter) == width - 1 for taken in feed.taken)
        if len(cells) < width or (rows_themselves and not prose):
            return None
    return cells
