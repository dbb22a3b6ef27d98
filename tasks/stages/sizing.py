"""The queueing models, which join the build when their rates are known."""

from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.errors import InputError
from pipeline.settings import Settings
from tasks.stage import REJECTED, Stage
from tasks.stages.crawl import Crawl, crawl_stages
from tasks.store.outputs import Tally

if TYPE_CHECKING:
    from pipeline.sizing.files import Timings
    from pipeline.sizing.rates import Rates

_RATES = tuple(f"sizing.{key}" for key in ("robot_rate", "service_rate", "timings"))


class _FromRates(Stage):
    """Reads the timings file or, if there is none and a rate is missing, the crawl's timings."""

    def requires(self) -> list[Stage]:
        sizing = self.settings.sizing
        given = sizing.timings or (sizing.robot_rate and sizing.service_rate)
        return [] if given else [stage(self.night) for stage in crawl_stages(self.settings)]

    def rates(self) -> tuple["Rates", "Timings"]:
        from pipeline.sizing.files import NO_TIMINGS, read_timings
        from pipeline.sizing.rates import known_rates

        sizing, timings = self.settings.sizing, NO_TIMINGS
        if self.requires():
            timings = read_timings(self.upstream(Crawl).path / "timings.parquet")
        elif sizing.timings:
            timings = read_timings(Path(sizing.timings).expanduser())
        if rates := known_rates(sizing, timings.fetch, timings.parse):
            return rates, timings
        raise InputError(
            f"{sizing.timings} has no fetch_seconds. Add them, or set sizing.robot_rate."
        )


class SizeFleet(_FromRates):
    name = "size-fleet"
    uses = (*_RATES, "sizing.buffer", "sizing.gamma")
    publishes = ("sizing_optimum.parquet", "sizing_load.parquet")

    def build(self, out: Path) -> Tally:
        from pipeline.sizing.study import load_table, optimum_table
        from pipeline.tables import write_table

        (rates, timings), sizing = self.rates(), self.settings.sizing
        optima = optimum_table(rates, sizing)
        (chosen,) = optima.filter(optima["chosen"]).to_pylist()
        write_table(optima, out / "sizing_optimum.parquet")
        write_table(load_table(rates, sizing, chosen["rho_opt"]), out / "sizing_load.parquet")
        write_table(timings.rejected, out / REJECTED)
        facts = {"robot_rate": rates.robot_rate, "service_rate": 1 / rates.service.mean}
        facts |= {"measured": rates.measured}
        return Tally(timings.rows, timings.rows - len(timings.rejected), facts | chosen)


class SizeControl(_FromRates):
    name = "size-control"
    uses = (*SizeFleet.uses, "sizing.max_robots")
    publishes = ("sizing_control.parquet", "sizing_policy.parquet")

    def build(self, out: Path) -> Tally:
        from pipeline.sizing.study import control_tables
        from pipeline.tables import write_table

        costs, policy = control_tables(self.rates()[0], self.settings.sizing)
        write_table(costs, out / "sizing_control.parquet")
        write_table(policy, out / "sizing_policy.parquet")
        return Tally(len(costs), len(costs), *costs.filter(costs["chosen"]).to_pylist())


class SizeScenarios(Stage):
    name = "size-scenarios"
    uses = ("sizing.scenarios",)
    publishes = ("sizing_scenarios.parquet",)

    def build(self, out: Path) -> Tally:
        from pipeline.sizing.files import read_scenarios
        from pipeline.sizing.study import scenario_table
        from pipeline.tables import write_table

        scenarios = read_scenarios(Path(self.settings.sizing.scenarios).expanduser())
        write_table(scenario_table(scenarios), out / "sizing_scenarios.parquet")
        return Tally(len(scenarios), len(scenarios))


def sizing_stages(settings: Settings) -> list[type[Stage]]:
    """The sizing stages that are to run."""
    sizing = settings.sizing
    timed = bool(sizing.timings or settings.crawl.start_urls)
    sizing.check_rates(timed)
    models: list[type[Stage]] = [SizeFleet, SizeControl] if timed or sizing.robot_rate else []
    return [*models, SizeScenarios] if sizing.scenarios else models
