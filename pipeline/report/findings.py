"""What the report is written from."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from tarazu.pipeline.settings import Settings
from tarazu.pipeline.storage.tables import read_table


@dataclass(frozen=True)
class StageResult:
    rows_in: int
    rows_out: int
    seconds: float
    facts: dict[str, Any]
    unlisted: dict[str, int]  # dropped rows that were only counted, by reason


@dataclass(frozen=True)
class Findings:
    settings: Settings
    stages: Mapping[str, StageResult]  # in the order in which they run
    files: Mapping[str, Path]  # what the build is to hold, by file name

    def has(self, table: str) -> bool:
        return f"{table}.parquet" in self.files

    def table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        return read_table(self.files[f"{name}.parquet"], columns)

    def rows(self, name: str) -> list[dict[str, Any]]:
        return list(self.table(name).to_pylist())

    @property
    def strategy(self) -> str:
        return self.settings.placement.strategy

    @property
    def baseline(self) -> str:
        """The strategy to compare with."""
        return "current" if self.stages["placement"].facts["start"] == "cluster" else "hash"
