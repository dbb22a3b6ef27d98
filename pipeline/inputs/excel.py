"""Workbooks in .xlsx, .xls or .ods: every sheet that has the needed columns."""

import io
import itertools
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress

from python_calamine import CalamineError, CalamineWorkbook

from tarazu.pipeline.inputs import limits
from tarazu.pipeline.inputs.cells import cell_text
from tarazu.pipeline.inputs.columns import Columns, pick
from tarazu.pipeline.inputs.compression import refuse_expansion
from tarazu.pipeline.inputs.input_file import InputFile
from tarazu.pipeline.inputs.records import Drop, Record, Records
from tarazu.pipeline.messages.errors import InputError

_PREAMBLE = 30
_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')


def read_excel(file: InputFile, columns: Columns) -> Records:
    """Rows are numbered on through the sheets, so the first sheet's are Excel's own numbers."""
    try:
        yield from _records(_sheets(file), file.name, columns)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{file.name} is not a readable workbook: {error}. If it has a password, save it "
            "without. If it is an archive, unpack it."
        ) from None


def _sheets(file: InputFile) -> Iterator[Iterator[list[str]]]:
    content = io.BytesIO(file.stream().read())
    if file.start.startswith(b"PK"):
        # zipfile has many errors for a damaged archive. calamine is about to name the damage.
        with suppress(ValueError, EOFError, RuntimeError, zlib.error):
            _refuse_too_large(zipfile.ZipFile(content), file)
        content.seek(0)
    workbook = CalamineWorkbook.from_filelike(content)
    for name in workbook.sheet_names:
        rows = workbook.get_sheet_by_name(name).to_python(skip_empty_area=False)
        yield ([cell_text(cell).replace("\r", "") for cell in row] for row in rows)


def _refuse_too_large(archive: zipfile.ZipFile, file: InputFile) -> None:
    """calamine takes memory for every cell of a sheet's rectangle, the empty ones too."""
    refuse_expansion(file.source, sum(member.file_size for member in archive.infolist()))
    for name in archive.namelist():
        if last := name.startswith("xl/worksheets/") and _LAST_CELL.search(
            archive.open(name).read(4096)
        ):
            width = sum((letter - 64) * 26**at for at, letter in enumerate(last[1][::-1]))
            if width * int(last[2]) > limits.CELLS:
                raise InputError(
                    f"{file.name} has a sheet that reaches cell {(last[1] + last[2]).decode()}, "
                    f"past the limit of {limits.CELLS:,} cells. Save it as CSV."
                )


def _records(sheets: Iterator[Iterator[list[str]]], name: str, columns: Columns) -> Records:
    number, found = 0, False
    names: list[str] = []
    for rows in sheets:
        start = list(itertools.islice(rows, _PREAMBLE))
        at = columns.header_among(start)
        if at is None:
            names = names or max(start, key=lambda row: sum(map(bool, row)), default=[])
        layout = None if at is None else columns.require(start[at], name)
        header = [] if at is None else start[at]
        skipped = 0 if at is None else at + 1
        found |= at is not None
        number += skipped
        for cells in itertools.chain(start[skipped:], rows):
            number += 1
            if not "".join(cells).strip() or cells == header:
                continue
            if layout is None:
                yield Drop(number, f"on a sheet with no {columns.essential[0]} column", False)
            else:
                yield Record(number, pick(layout, cells + [""] * (len(header) - len(cells))))
    if not found:
        raise columns.missing(names, name)
