"""Answers the queueing models."""

from pathlib import Path

from tarazu.pipeline.messages.errors import InputError
from tarazu.pipeline.sizing.files import NO_TIMINGS, Timings, read_scenarios, read_timings
from tarazu.pipeline.sizing.rates import Rates, known_rates
from tarazu.pipeline.sizing.study import control_tables, load_table, optimum_table, scenario_table
from tarazu.pipeline.storage.tables import write_table
from tarazu.tasks.stage import REJECTED, Stage
from tarazu.tasks.stages.crawl import Crawl
from tarazu.tasks.stages.sizing import SizeControl, SizeFleet, SizeScenarios
from tarazu.tasks.store.outputs import StageStats


def size_fleet(stage: SizeFleet, out: Path) -> StageStats:
    (rates, timings), sizing = _rates(stage), stage.settings.sizing
    optima = optimum_table(rates, sizing)
    (chosen,) = optima.filter(optima["chosen"]).to_pylist()
    write_table(optima, out / "sizing_optimum.parquet")
    write_table(load_table(rates, sizing, chosen["rho_opt"]), out / "sizing_load.parquet")
    write_table(timings.rejected, out / REJECTED)
    facts = {"robot_rate": rates.robot_rate, "service_rate": 1 / rates.service.mean}
    facts |= {"measured": rates.measured}
    return StageStats(timings.rows, timings.rows - len(timings.rejected), facts | chosen)


def size_control(stage: SizeControl, out: Path) -> StageStats:
    costs, policy = control_tables(_rates(stage)[0], stage.settings.sizing)
    write_table(costs, out / "sizing_control.parquet")
    write_table(policy, out / "sizing_policy.parquet")
    return StageStats(len(costs), len(costs), *costs.filter(costs["chosen"]).to_pylist())


def size_scenarios(stage: SizeScenarios, out: Path) -> StageStats:
    scenarios = read_scenarios(Path(stage.settings.sizing.scenarios).expanduser())
    write_table(scenario_table(scenarios), out / "sizing_scenarios.parquet")
    return StageStats(len(scenarios), len(scenarios))


def _rates(stage: Stage) -> tuple[Rates, Timings]:
    sizing, timings = stage.settings.sizing, NO_TIMINGS
    if stage.requires():
        timings = read_timings(stage.upstream(Crawl).path / "timings.parquet")
    elif sizing.timings:
        timings = read_timings(Path(sizing.timings).expanduser())
    if rates := known_rates(sizing, timings.fetch, timings.parse):
        return rates, timings
    raise InputError(f"{sizing.timings} has no fetch_seconds. Add them, or set sizing.robot_rate.")
