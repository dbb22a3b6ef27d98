"""Array types, and the arithmetic of ragged arrays kept as values with offsets."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def offsets_of(lengths: Array) -> Array:
    """Where each row starts, followed by the total."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def row_numbers(offsets: Array) -> Array:
    """The row that each value lies in."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def select_rows(offsets: Array, rows: Array) -> tuple[Array, Array]:
    """The offsets of `rows` laid end to end, and the positions of their values."""
    starts = offsets[rows]
    lengths = offsets[rows + 1] - starts
    selected = offsets_of(lengths)
    return selected, np.repeat(starts - selected[:-1], lengths) + np.arange(selected[-1])


def groups_of(keys: Array) -> list[tuple[int, Array]]:
    """Each distinct key, in order, with the positions that have it."""
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return list(zip(distinct.tolist(), np.split(order, starts[1:]), strict=False))


def string_bytes(strings: Any) -> tuple[Array, Array]:
    """An Arrow array of strings as its offsets and its bytes, neither copied."""
    _, offsets, data = strings.buffers()
    bounds = np.frombuffer(offsets or bytes(4), np.int32)[strings.offset :][: len(strings) + 1]
    values = np.frombuffer(data or b"", np.uint8)
    bounds.flags.writeable = values.flags.writeable = False  # so a kernel is compiled just once
    return bounds, values
