"""The report, and the table of every row that any stage dropped."""

from pathlib import Path

from tasks.stage import REJECTED, Stage, graph
from tasks.stages.dedupe import KeptDocuments
from tasks.stages.log import CleanLog
from tasks.stages.placement import Evaluation
from tasks.stages.sizing import sizing_stages
from tasks.store.outputs import Tally


class Report(Stage):
    name = "report"
    uses = ("report",)
    publishes = ("report.html", REJECTED)

    def requires(self) -> list[Stage]:
        # The log comes first: it is the quicker to read, and the likelier to be refused.
        stages: list[type[Stage]] = [CleanLog, Evaluation, KeptDocuments]
        return [stage(self.night) for stage in stages + sizing_stages(self.settings)]

    def upstream_digests(self) -> dict[str, str]:
        # The report shows what `Output.digest` leaves out: rejected rows and settings.
        return {stage.label: stage.result().key for stage in graph(self)[:-1]}

    def build(self, out: Path) -> Tally:
        from pipeline.inputs.rejected import by_stage
        from pipeline.report.findings import Findings, StageResult
        from pipeline.report.page import render
        from pipeline.tables import write_table

        outputs = {stage.label: (stage, stage.result()) for stage in graph(self)[:-1]}
        rejected = by_stage(
            {name: o.table("rejected") for name, (_, o) in outputs.items() if REJECTED in o.files}
        )
        write_table(rejected, out / REJECTED)
        findings = Findings(
            settings=self.settings,
            stages={
                name: StageResult(o.rows_in, o.rows_out, o.seconds, o.facts)
                for name, (_, o) in outputs.items()
            },
            files={name: o.path / name for s, o in outputs.values() for name in s.publishes}
            | {REJECTED: out / REJECTED},
        )
        html, verdict = render(findings)
        (out / "report.html").write_text(html, encoding="utf-8")
        return Tally(len(rejected), len(rejected), {"verdict": verdict})
