"""CSV and TSV, with any usual delimiter, and with titles or notes above the header."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tarazu.pipeline.inputs import limits
from tarazu.pipeline.inputs.columns import Columns
from tarazu.pipeline.inputs.input_file import InputFile
from tarazu.pipeline.inputs.lines import Line, read_lines
from tarazu.pipeline.inputs.records import UNFINISHED, Drop, Records
from tarazu.pipeline.inputs.table_rows import PREAMBLE, Header, Row, table_records, unnamed_header

_DELIMITERS = ",\t;|،؛"
_DECLARED = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_LOOKED_AT = 200  # lines


class Start(NamedTuple):
    header: Header
    delimiter: str


def named_start(lines: Sequence[str], columns: Columns) -> Start | None:
    """The line and the delimiter that give the most known columns."""
    declared = _DECLARED.fullmatch(lines[0]) if lines else None
    candidates = [
        Start(Header(number, _split(line, delimiter)), delimiter)
        for number, line in enumerate(lines[:PREAMBLE], 1)
        for delimiter in (declared[1] if declared else _DELIMITERS)
        if declared or delimiter in line or delimiter == ","
    ]
    best = columns.header_among([candidate.header.names for candidate in candidates])
    return None if best is None else candidates[best]


def apparent_start(lines: Sequence[str], columns: Columns) -> Start | None:
    """That of what looks like a table of several columns, whatever their names."""
    lines = lines[:_LOOKED_AT]
    filled = sum(bool(line.strip()) for line in lines)
    for delimiter in "\t,;|":
        if 2 * sum(delimiter in line for line in lines) < filled:
            continue
        rows = [_split(line, delimiter) for line in lines]
        for width, count in Counter(len(row) for row in rows if any(row)).most_common(1):
            if width > 1 and count >= 0.75 * filled:
                return Start(unnamed_header(rows, width, columns), delimiter)
    return None


def read_delimited(file: InputFile, columns: Columns, *, prose: bool) -> Records:
    """With `prose`, line breaks in quoted cells are usual; without, they hint at a stray quote."""
    csv.field_size_limit(limits.LINE)
    first = file.first_lines or []
    start = named_start(first, columns) or apparent_start(first, columns)
    header, delimiter = start or _first_line(first, columns)
    width = len(header.names)
    spaced = header.row and f"{delimiter} " in first[header.row - 1]  # as in `id, title, text`
    lines = read_lines(file)
    for _ in range(header.row):
        next(lines, None)

    def tidy(row: Row | Drop) -> Row | Drop:
        if isinstance(row, Drop):
            return row
        cells = [cell.lstrip(" ") for cell in row.cells] if spaced else row.cells
        # In a single column, a comma is only a comma.
        return row._replace(cells=[delimiter.join(cells)] if width == 1 else cells)

    rows = _rows(lines, delimiter, width, prose)
    return table_records(map(tidy, rows) if spaced or width == 1 else rows, header, columns, file)


def _first_line(lines: Sequence[str], columns: Columns) -> Start:
    """For a table of one column, or one whose cells have many lines."""
    first = next((line for line in lines if line.strip()), "")
    delimiter = max(_DELIMITERS, key=lambda delimiter: len(_split(first, delimiter)))
    rows = [_split(line, delimiter) for line in lines[:_LOOKED_AT]]
    if not any(names := _split(first, delimiter)):
        return Start(Header(0, []), delimiter)
    return Start(unnamed_header(rows, len(names), columns), delimiter)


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
    lines: Iterator[Line | Drop], delimiter: str, width: int, prose: bool
) -> Iterator[Row | Drop]:
    feed = _Feed(lines)
    while (line := feed.take()) is not None:
        if isinstance(line, Drop):
            yield line
        elif '"' not in line.text:
            yield Row(line.number, line.text.split(delimiter), line.ended)
        elif (cells := _quoted_row(feed, line, delimiter, width, prose)) is not None:
            yield Row(line.number, cells, feed.taken[-1].ended)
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
                cells = cells if len(cells) == width else _split(line.text, delimiter)
                yield Row(line.number, cells, line.ended)


def _quoted_row(
    feed: _Feed, line: Line, delimiter: str, width: int, prose: bool
) -> list[str] | None:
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
