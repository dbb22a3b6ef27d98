"""The experiments: a task each, on the stages that the nightly build shares with them."""

from pathlib import Path
from typing import Any

import luigi

from tasks.stage import Stage
from tasks.stages.log import NormalizeLog
from tasks.stages.placement import PLACEMENT_NEEDS, Placement, placement_problem
from tasks.stages.weights import Bins
from tasks.store.outputs import Tally

# What each experiment reads, beside the settings of `weighted`.
EXPERIMENTS = {
    "alpha": ("sweep.alphas",),
    "bins": ("sweep.bins",),
    "formula": (),
    "zero-rule": (),
    "shards": ("sweep.shards", "profile", "placement.lsb_groups"),
}


class Experiment(Stage):
    experiment: str = luigi.Parameter()

    name = "experiment"
    needs = (*PLACEMENT_NEEDS, Bins)
    uses = ("sweep.trials", "weighted", "analysis")

    @property
    def label(self) -> str:
        return f"sweep-{self.experiment}"

    def used_settings(self) -> dict[str, Any]:
        shards = {} if self.experiment == "shards" else {"shards": Placement(self.night).shards()}
        return self.settings_named([*self.uses, *EXPERIMENTS[self.experiment]]) | shards

    def build(self, out: Path) -> Tally:
        from pipeline.analysis.word_lists import stop_terms
        from pipeline.evaluation.held_out import HeldOut
        from pipeline.sweep.experiments import Bench
        from pipeline.tables import write_table

        problem = placement_problem(self, Placement(self.night).shards())
        held_out = HeldOut(
            self.upstream(NormalizeLog).table("queries"), problem.corpus, self.engine
        )
        terms, stop = self.upstream(Bins).table("terms"), stop_terms(self.settings.analysis)
        trials = Bench(problem, held_out, terms, stop).run(self.experiment)
        write_table(trials, out / "trials.parquet")
        return Tally(len(trials), len(trials))


class Sweep(Stage):
    experiments: tuple[str, ...] = luigi.ListParameter()

    name = "sweep"

    def requires(self) -> list[Stage]:
        return [Experiment(self.night, experiment) for experiment in self.experiments]

    def build(self, out: Path) -> Tally:
        import pyarrow as pa

        from pipeline.sweep.results import render, summarize
        from pipeline.tables import write_table

        trials = pa.concat_tables(stage.result().table("trials") for stage in self.requires())
        summary = summarize(trials)
        write_table(trials, out / "trials.parquet")
        write_table(summary, out / "sweep.parquet")
        page = render(summary, self.settings.sweep.trials, Placement(self.night).shards())
        (out / "sweep.html").write_text(page, encoding="utf-8")
        return Tally(len(trials), len(summary))
