"""The experiments: a task each, on the stages that the nightly build shares with them."""

from typing import Any

import luigi

from tarazu.tasks.stage import Stage
from tarazu.tasks.stages.placement import PLACEMENT_NEEDS, Placement
from tarazu.tasks.stages.weights import Bins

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
    uses = ("sweep.trials", "weighted", "analysis", "placement.match")

    @property
    def label(self) -> str:
        return f"sweep-{self.experiment}"

    def used_settings(self) -> dict[str, Any]:
        shards = {} if self.experiment == "shards" else {"shards": Placement(self.context).shards()}
        return self.settings_named([*self.uses, *EXPERIMENTS[self.experiment]]) | shards


class Sweep(Stage):
    experiments: tuple[str, ...] = luigi.ListParameter()

    name = "sweep"
    version = 2

    def requires(self) -> list[Stage]:
        return [Experiment(self.context, experiment) for experiment in self.experiments]
