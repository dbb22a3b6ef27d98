"""The text of table cells that hold HTML, as a content system's export has them."""

import html
import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tarazu.pipeline.compute.arrays import Array, string_bytes
from tarazu.pipeline.html.page import fragment_text

# A lone <div> may be what a text is about, so it takes a closing tag, or one that has none.
_TAG = re.compile(r"(?i)</[a-z][\w:-]*>|<(?:br|hr|p)\s*/?>|<(?:img|p|a|div|span)\s+[a-z-]+=")
_ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,9}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});")


def without_markup(cells: pa.ChunkedArray, wanted: Array) -> pa.ChunkedArray:
    """Only the rows in the mask `wanted` may change."""
    return _converted(cells, wanted, _text)


def without_entities(cells: pa.ChunkedArray, wanted: Array) -> pa.ChunkedArray:
    """For titles, in which a tag is what the text is about, as it is in HTML's own <title>."""
    return _converted(cells, wanted, _unescaped)


def _converted(
    cells: pa.ChunkedArray, wanted: Array, convert: Callable[[str], str]
) -> pa.ChunkedArray:
    signed = np.concatenate([np.zeros(0, bool), *map(_have_signs, cells.chunks)]) & wanted
    if not signed.any():
        return cells
    marked = pc.match_substring_regex(cells.filter(signed), f"{_ENTITY.pattern}|{_TAG.pattern}")
    signed[signed] = np.asarray(marked)
    texts = pa.array(map(convert, cells.filter(signed).to_pylist()), pa.string())
    return pc.replace_with_mask(cells, pa.array(signed), texts) if len(texts) else cells


def _have_signs(cells: pa.Array) -> Array:
    """Which cells have < or &. This is many times quicker than a pattern."""
    bounds, data = string_bytes(cells)
    data = data[bounds[0] : bounds[-1]]
    signs = np.flatnonzero((data == ord("<")) | (data == ord("&"))) + bounds[0]
    return np.diff(np.searchsorted(signs, bounds)) > 0


def _text(cell: str) -> str:
    if not _TAG.search(cell):  # then its tags may be escaped
        cell = _unescaped(cell)
    return _unescaped(fragment_text(cell) if _TAG.search(cell) else cell)


def _unescaped(cell: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), cell).replace("\xa0", " ")
