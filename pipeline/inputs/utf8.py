"""Checking UTF-8. On Persian text, Arrow's own check takes as long as decompressing it does."""

import numpy as np
import pyarrow as pa

from tarazu.pipeline.compute.arrays import Array, string_bytes
from tarazu.pipeline.compute.kernels import kernel

_REACH = 3  # how far back a byte's sequence can start


def is_utf8(strings: pa.Array) -> bool:
    """Whether every string is well formed, by table 3-7 of the Unicode Standard."""
    bounds, data = string_bytes(strings)
    data, starts = data[bounds[0] : bounds[-1]], bounds[:-1] - bounds[0]
    if (data[starts[starts < len(data)]] & 0xC0 == 0x80).any():  # a string starts inside a letter
        return False
    blank = np.zeros(_REACH, np.uint8)
    ends = np.concatenate([blank, data[:_REACH]]), np.concatenate([blank, data[-_REACH:], blank])
    for end in ends:
        end.flags.writeable = False  # as `data` is, so that the kernel is compiled once
    return not (_has_fault(ends[0]) or _has_fault(data) or _has_fault(ends[1][-2 * _REACH :]))


@kernel
def _has_fault(data: Array) -> bool:
    """Judges each byte but the first three by the three before it, without a branch."""
    fault = False
    for at in range(np.uint64(max(len(data) - _REACH, 0))):
        third, second = data[at], data[at + np.uint64(1)]
        last, byte = data[at + np.uint64(2)], data[at + np.uint64(3)]
        expected = (last >= 0xC0) | (second >= 0xE0) | (third >= 0xF0)
        fault |= expected != ((byte >= 0x80) & (byte < 0xC0))
        fault |= (byte == 0xC0) | (byte == 0xC1) | (byte > 0xF4)
        fault |= (last == 0xE0) & (byte < 0xA0) | (last == 0xF0) & (byte < 0x90)  # overlong
        fault |= (last == 0xED) & (byte >= 0xA0) | (last == 0xF4) & (byte >= 0x90)  # no character
    return fault
