"""A log file as the cache keeps it, so that a few of its days can be loaded without the rest."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tarazu.pipeline.compute.arrays import Array
from tarazu.pipeline.inputs.input_file import open_input
from tarazu.pipeline.inputs.readings import Reading
from tarazu.pipeline.inputs.rejected import DROPS, count_reasons
from tarazu.pipeline.inputs.sources import Source
from tarazu.pipeline.inputs.times import DAY, local_micros
from tarazu.pipeline.logs.days import EARLIER, LATER, UNUSED
from tarazu.pipeline.logs.doubts import Glance
from tarazu.pipeline.logs.formats import detect_format
from tarazu.pipeline.logs.parse import SEARCHES, parse_log
from tarazu.pipeline.settings.inputs import LogSettings
from tarazu.pipeline.storage.tables import numbers

_DAY = pa.field("day", pa.int32())
_NO_DAY = -(2**31)
_MOST_UNDATED = 1000  # listed rows of a file that has no search to date them by
_PACKED = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
_NO_SEARCHES, _NO_DROPS = SEARCHES.empty_table(), DROPS.empty_table()


class Loaded(NamedTuple):
    searches: pa.Table
    drops: pa.Table
    unreadable: pa.Table  # those drops of the whole file
    unlisted: Counter[str]  # other days' rows, by reason


@dataclass(frozen=True)
class ParsedFile:
    folder: Path
    reading: Reading
    glance: Glance
    searches: int
    rows: int
    days: dict[int, int]  # searches by day since 1970; empty if the file has no times

    @classmethod
    def open(cls, folder: Path) -> "ParsedFile":
        reading, glance, searches, rows, days = json.loads((folder / "about").read_bytes())
        return cls(folder, Reading(*reading), Glance(*glance), searches, rows, dict(days))

    def load(self, window: range | None) -> Loaded:
        """The rows of the days in `window`, or all. A dropped row has its neighbour's day."""
        searches, drops, unreadable = [_NO_SEARCHES], [_NO_DROPS], [_NO_DROPS]
        unlisted = Counter[str]()
        for day, count in self.days.items():
            if window and day not in window:
                unlisted[UNUSED[EARLIER if day < window.start else LATER]] += count
        if unlisted.total() < self.searches:
            for batch, inside in self._batches("searches", window):
                searches.append(batch.filter(inside) if unlisted else batch)
        for batch, inside in self._batches("drops", window) if self.rows > self.searches else ():
            if window and not self.searches:
                inside &= numbers(batch, "row") <= _MOST_UNDATED
            unreadable.append(batch.filter(batch["unreadable"]))
            drops.append(batch.filter(inside))
            unlisted += count_reasons(batch.filter(~inside))
        join = pa.concat_tables
        return Loaded(join(searches), join(drops), join(unreadable), unlisted)

    def _batches(self, name: str, window: range | None) -> Iterator[tuple[pa.Table, Array]]:
        with pa.OSFile(str(self.folder / name)) as file:
            for batch in pa.ipc.open_stream(file, options=pa.ipc.IpcReadOptions(use_threads=False)):
                inside = np.ones(len(batch), bool)
                if window and self.days:
                    day = batch["day"].to_numpy()
                    day = np.where(day == _NO_DAY, next(iter(self.days)), day)
                    inside = (day >= window.start) & (day < window.stop)
                yield pa.table(batch.drop_columns("day")), inside


def write_parsed(
    source: Source, settings: LogSettings, secret: bytes, most_rows: int | None, folder: Path
) -> None:
    days, found, rows, last = Counter[int](), 0, 0, _NO_DAY
    with (
        open_input(source, settings.encoding) as file,
        pa.ipc.new_stream(folder / "searches", SEARCHES.append(_DAY), options=_PACKED) as kept,
        pa.ipc.new_stream(folder / "drops", DROPS.append(_DAY), options=_PACKED) as dropped,
    ):
        format = detect_format(file, settings)
        glance, batches = parse_log(file, format, settings, secret, most_rows)
        for searches, drops in batches:
            day = np.full(len(searches), _NO_DAY, np.int32)
            if not searches["time"].null_count:
                day[:] = local_micros(searches["time"], settings.timezone) // DAY
                days.update(day.tolist())
            above = np.searchsorted(numbers(searches, "row"), numbers(drops, "row"))
            neighbours = np.insert(day, 0, last)
            kept.write_table(searches.append_column(_DAY, [day]))
            dropped.write_table(drops.append_column(_DAY, [neighbours[above]]))
            found, rows, last = found + len(day), rows + len(day) + len(drops), neighbours[-1]
        about = [Reading.of(file, format), glance, found, rows, list(days.items())]
    (folder / "about").write_text(json.dumps(about))
