"""The gain in time, where a replay has measured it."""

from itertools import groupby
from typing import Any

from tarazu.pipeline.report.advice import replay
from tarazu.pipeline.report.findings import Findings


def context(findings: Findings) -> dict[str, Any]:
    comparisons = groupby(findings.replays, lambda row: row["comparison"])
    return {
        "comparisons": {name: list(rows) for name, rows in comparisons},
        "steps": replay(findings),
    }
