"""Writes the report, and the table of every row that any stage dropped."""

from dataclasses import asdict
from functools import partial
from pathlib import Path

from tarazu.pipeline.inputs.rejected import by_stage
from tarazu.pipeline.report.findings import Findings, StageResult
from tarazu.pipeline.report.page import render
from tarazu.pipeline.report.verdict import judge
from tarazu.pipeline.storage.tables import write_table
from tarazu.tasks.next_steps import command_of
from tarazu.tasks.stage import REJECTED, graph
from tarazu.tasks.stages.placement import Evaluation
from tarazu.tasks.stages.report import Report
from tarazu.tasks.store.history import read_history
from tarazu.tasks.store.outputs import StageStats
from tarazu.tasks.store.replays import read_replays


def report(stage: Report, out: Path) -> StageStats:
    outputs = {stage.label: (stage, stage.result()) for stage in graph(stage)[:-1]}
    rejected = by_stage(
        {name: o.table("rejected") for name, (_, o) in outputs.items() if REJECTED in o.files}
    )
    write_table(rejected, out / REJECTED)
    store = stage.context.store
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
        | {path.name: path for path in stage.upstream(Evaluation).path.glob("*.parquet")}
        | {REJECTED: out / REJECTED},
        history=read_history(store.history, store.build_paths().items()).to_pylist(),
        replays=read_replays(store.replays),
    )
    verdict = judge(findings)
    page = render(findings, verdict, partial(command_of, stage.context))
    (out / "report.html").write_text(page, encoding="utf-8")
    facts = {"verdict": verdict.text, "hot_shard": verdict.hot_shard}
    return StageStats(
        len(rejected), len(rejected), facts | {"steps": [*map(asdict, verdict.steps)]}
    )
