"""Cutting a large JSON Lines file into slices that are read side by side."""

import codecs
import itertools
import re
from dataclasses import replace

from tarazu.pipeline.inputs.encoding import detect_encoding
from tarazu.pipeline.inputs.json_lines import ROW_START, is_one_value
from tarazu.pipeline.inputs.sources import Source
from tarazu.pipeline.inputs.streams import is_compressed

_WINDOW = 1 << 20
# A whole line that gives a row, and the start of another object.
_SEAM = re.compile(rb"\n" + ROW_START.pattern + rb'[^\n]*\}\r?\n(?=\{")')


def json_slices(source: Source, encoding: str, size: int) -> list[Source]:
    """Slices of about `size` bytes. Each but the last ends with a line that gives a row.

    A file that is compressed, or not in UTF-8, or one JSON value, stays whole.
    """
    if source.size < 2 * size or is_compressed(source):
        return [source]
    encoding = codecs.lookup(encoding or detect_encoding(source)).name  # may read the whole file
    if encoding != "utf-8" or is_one_value(source, encoding):
        return [source]
    cuts = [0]
    with source.path.open("rb") as file:
        for near in range(size, source.size - size // 2, size):
            file.seek(near := max(near, cuts[-1]))
            if seam := _SEAM.search(file.read(min(_WINDOW, source.size - near))):
                cuts.append(near + seam.end())
    return [replace(source, span=span) for span in itertools.pairwise([*cuts, source.size])]
