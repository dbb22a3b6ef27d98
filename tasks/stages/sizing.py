"""The queueing models, which join the build when their rates are known."""

from tarazu.pipeline.settings import Settings
from tarazu.tasks.stage import Stage
from tarazu.tasks.stages.crawl import crawl_stages

_RATES = tuple(f"sizing.{key}" for key in ("robot_rate", "service_rate", "timings"))


class _FromRates(Stage):
    """Reads the timings file or, if there is none and a rate is missing, the crawl's timings."""

    def requires(self) -> list[Stage]:
        sizing = self.settings.sizing
        given = sizing.timings or (sizing.robot_rate and sizing.service_rate)
        return [] if given else [stage(self.context) for stage in crawl_stages(self.settings)]


class SizeFleet(_FromRates):
    name = "size-fleet"
    uses = (*_RATES, "sizing.buffer", "sizing.gamma")
    publishes = ("sizing_optimum.parquet", "sizing_load.parquet")


class SizeControl(_FromRates):
    name = "size-control"
    uses = (*SizeFleet.uses, "sizing.max_robots")
    publishes = ("sizing_control.parquet", "sizing_policy.parquet")


class SizeScenarios(Stage):
    name = "size-scenarios"
    uses = ("sizing.scenarios",)
    publishes = ("sizing_scenarios.parquet",)


def sizing_stages(settings: Settings) -> list[type[Stage]]:
    """The sizing stages that are to run."""
    sizing = settings.sizing
    timed = bool(sizing.timings or settings.crawl.start_urls)
    sizing.check_rates(timed)
    models: list[type[Stage]] = [SizeFleet, SizeControl] if timed or sizing.robot_rate else []
    return [*models, SizeScenarios] if sizing.scenarios else models
