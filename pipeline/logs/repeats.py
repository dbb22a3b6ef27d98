"""Rows that one log file repeats from another: logrotate's copies, and exports that overlap."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Two servers' logs can share a few rows by chance, but not this many in a row.
_LEAST_RUN = 10


def repeated_starts(logs: Sequence[pa.Table]) -> dict[int, tuple[int, int]]:
    """For each log that starts by repeating another: how many rows, and which log has them.

    The repeat must go on until one of the two ends. A log with no times can only repeat a whole.
    """
    logs = [log.drop_columns("row") for log in logs]
    spans = np.array([_span(log) for log in logs]).reshape(-1, 2)
    found: dict[int, tuple[int, int]] = {}
    for at in sorted(range(len(logs)), key=lambda at: (len(logs[at]), -at)):
        start = _span(logs[at].slice(0, 1))[0]
        for other in np.flatnonzero((spans[:, 0] <= start) & (start <= spans[:, 1])).tolist():
            if len(logs[at]) and not _depends_on(other, at, found):
                rows = _repeat(logs[at], logs[other])
                if rows > found.get(at, (0, 0))[0]:
                    found[at] = rows, other
    return found


def _span(log: pa.Table) -> list[int]:
    ends = pc.min_max(log["time"].cast(pa.int64())).as_py()
    return [ends["min"] or 0, ends["max"] or 0]


def _depends_on(log: int, other: int, found: dict[int, tuple[int, int]]) -> bool:
    """Whether `log` is `other`, or its first rows were skipped as copies of `other`'s."""
    while log != other and log in found:
        log = found[log][1]
    return log == other


def _repeat(log: pa.Table, other: pa.Table) -> int:
    if log["time"].null_count:
        return len(log) if log.equals(other) else 0
    same = pc.and_(*(pc.equal(other[name], log[name][0]) for name in ("time", "query")))
    for start in np.flatnonzero(same).tolist():
        rows = min(len(log), len(other) - start)
        if start == 0 and rows < len(log):  # the shorter one is the copy
            continue
        if (start == 0 or rows >= _LEAST_RUN) and all(
            log.slice(0, count).equals(other.slice(start, count))
            for count in (min(rows, _LEAST_RUN), rows)
        ):
            return rows
    return 0
