"""Writes the report, and the table of every row that any stage dropped."""

from pathlib import Path

from tarazu.pipeline.inputs.rejected import by_stage
from tarazu.pipeline.report.findings import Findings, StageResult
from tarazu.pipeline.report.page import render
from tarazu.pipeline.storage.tables import write_table
from tarazu.tasks.stage import REJECTED, graph
from tarazu.tasks.stages.report import Report
from tarazu.tasks.store.outputs import StageStats


def report(stage: Report, out: Path) -> StageStats:
    outputs = {stage.label: (stage, stage.result()) for stage in graph(stage)[:-1]}
    rejected = by_stage(
        {name: o.table("rejected") for name, (_, o) in outputs.items() if REJECTED in o.files}
    )
    write_table(rejected, out / REJECTED)
    findings = Findings(
        settings=stage.settings,
        stages={
            name: StageResult(
                o.rows_in, o.rows_out, o.seconds, o.facts, o.reading.get("unlisted", {})
            )
            for name, (_, o) in outputs.items()
        },
        files={
            name: o.path / name
            for s, o in outputs.values()
            for name in s.publishes
            if (o.path / name).exists()
        }
        | {REJECTED: out / REJECTED},
    )
    html, verdict = render(findings)
    (out / "report.html").write_text(html, encoding="utf-8")
    return StageStats(len(rejected), len(rejected), {"verdict": verdict})
