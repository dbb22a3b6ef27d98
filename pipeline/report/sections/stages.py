"""Rows and seconds, stage by stage."""

from typing import Any

from tarazu.pipeline.report.findings import Findings


def context(findings: Findings) -> dict[str, Any]:
    longest = max(stage.seconds for stage in findings.stages.values())
    return {"stages": findings.stages, "longest": longest}
