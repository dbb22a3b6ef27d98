"""Cutting the log into training days and the held-out day."""

import datetime
import time
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tarazu.pipeline.compute.arrays import Array
from tarazu.pipeline.inputs.times import DAY, SECOND, local_micros, parse_times
from tarazu.pipeline.messages.errors import InputError
from tarazu.pipeline.settings.inputs import LogSettings

LATER, EARLIER = -1, -2
UNUSED = {LATER: "unused: after the held-out day", EARLIER: "unused: before the training days"}

# A wrong clock makes a "day" of a few rows. Many such days would drag the median down to them.
_STRAY_ROWS, _STRAY_SHARE = 5, 0.01
_FUTURE_DAYS = 30  # a day further ahead than this is a wrong clock, however many rows it has


@dataclass(frozen=True)
class Days:
    """`of_row` is 0 for the first training day, `training` when held out, or one of `UNUSED`."""

    of_row: Array
    training: int
    held_out: str | None  # the date, if the log has times
    parts: bool  # whether parts of the log stand for days


def cut_days(times: pa.ChunkedArray, settings: LogSettings) -> Days:
    """`times` must be in order."""
    if times.null_count:
        if settings.held_out_day:
            raise InputError("log.held_out_day is set, but the log has no times.")
        return _in_parts(np.zeros(len(times), np.int32), None, settings)
    day = local_micros(times, settings.timezone) // DAY
    days, rows = np.unique(day, return_counts=True)
    real = (rows > _STRAY_ROWS) | (rows >= _STRAY_SHARE * rows.max())
    past = days <= time.time() * SECOND // DAY + _FUTURE_DAYS
    real &= past | ~(real & past).any()
    if settings.held_out_day:
        held_out = _named_day(settings.held_out_day, days)
    else:
        held_out = days[real & (rows >= settings.whole_day_share * np.median(rows[real]))][-1]
    before = days < held_out
    training = days[before & (days >= held_out - settings.training_days)]
    if not np.isin(training, days[real]).any():  # the log has a long gap, or one real day
        training = days[before & real][-settings.training_days :]
    of_row = np.where(day > held_out, LATER, EARLIER).astype(np.int32)
    used = np.isin(day, [*training, held_out])
    of_row[used] = np.searchsorted(training, day[used])
    if len(training):
        return Days(of_row, len(training), _date(held_out), parts=False)
    if settings.held_out_day and real.sum() > 1:
        raise InputError(f"The log has no day before {_date(held_out)} to learn from.")
    return _in_parts(of_row, _date(held_out), settings)


def _in_parts(of_row: Array, date: str | None, settings: LogSettings) -> Days:
    used = np.flatnonzero(of_row >= 0)
    if len(used) < 2:
        raise InputError(
            "The log has one usable row. It needs some to learn from and some to test."
        )
    parts = min(settings.parts, len(used))
    of_row[used] = np.arange(len(used)) * parts // len(used)
    return Days(of_row, parts - 1, date, parts=True)


def _named_day(text: str, days: Array) -> int:
    parsed = parse_times(pa.array([text]), "UTC", "ymd", "log.held_out_day", "log").instants[0]
    if not parsed.is_valid:
        raise InputError(f"log.held_out_day must be a date such as 2024-03-20, not {text!r}.")
    if (day := parsed.value // DAY) not in days:
        raise InputError(
            f"log.held_out_day is {text}, but the log has no rows on it. "
            f"It runs from {_date(days[0])} to {_date(days[-1])}."
        )
    return int(day)


def _date(day: int) -> str:
    return (datetime.date(1970, 1, 1) + datetime.timedelta(days=int(day))).isoformat()
