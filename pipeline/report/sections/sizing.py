"""How many robots the crawler should run, and what starting and stopping them would gain."""

from itertools import groupby
from typing import Any

from markupsafe import Markup

from tarazu.pipeline.report import charts
from tarazu.pipeline.report.charts import Axis
from tarazu.pipeline.report.findings import Findings

Rows = list[dict[str, Any]]

_CHOICES = {"yes": charts.COLOURS[0], "no": charts.COLOURS[1], "no difference": "#8884"}


def context(findings: Findings) -> dict[str, Any] | None:
    figures = findings.rows("sizing_scenarios") if findings.has("sizing_scenarios") else []
    scenarios = [row for row in figures if row["figure"] == "answer"]
    if not findings.has("sizing_optimum"):
        return {"fleet": None, "scenarios": scenarios} if scenarios else None

    loads, optima = findings.rows("sizing_load"), findings.rows("sizing_optimum")
    costs, policy = findings.rows("sizing_control"), findings.rows("sizing_policy")
    parts = {"cost": "cost", "P(empty)": "p_empty", "P(full)": "p_full"}
    fleets = {"best fixed fleet": "best_fixed_rate_cost", "dynamic control": "theta"}
    buffers = Axis("buffer K", log=True, ticks=[row["K"] for row in costs])
    return {
        "scenarios": scenarios,
        "settings": findings.settings.sizing,
        "fleet": findings.stages["size-fleet"].facts,
        "control": findings.stages["size-control"].facts,
        "by_load": charts.lines(_series(loads, "rho", parts), Axis("load ρ"), Axis("cost")),
        "by_buffer": charts.lines(
            _series(costs, "K", fleets), buffers, Axis("cost, with losses as a rate"), dots=True
        ),
        "best_loads": _against_gamma(optima, "rho_opt", "best load"),
        "best_fleets": _against_gamma(optima, "robots", "best number of robots"),
        "maps": {event: _runs(policy, event) for event in ("departure", "arrival")},
        "choices": charts.legend(_CHOICES),
    }


def _series(rows: Rows, x: str, columns: dict[str, str]) -> dict[str, charts.Points]:
    return {label: [(row[x], row[y]) for row in rows] for label, y in columns.items()}


def _against_gamma(optima: Rows, column: str, label: str) -> Markup:
    series = {
        f"K = {K}": [(row["gamma"], row[column]) for row in rows]
        for K, rows in groupby(optima, lambda row: row["K"])
    }
    gamma = Axis(
        "γ, the weight of idleness", log=True, ticks=sorted({row["gamma"] for row in optima})
    )
    return charts.lines(series, gamma, Axis(label), dots=True)


def _runs(policy: Rows, event: str) -> list[tuple[int, int, int, str]]:
    """The map as runs of one choice: pages, the first count of robots, how many, and a colour."""

    def choice(row: dict[str, Any]) -> tuple[int, str]:
        return row["pages"], "no difference" if row["either"] else "yes" if row["action"] else "no"

    runs = []
    for (pages, name), states in groupby((row for row in policy if row["event"] == event), choice):
        robots = [state["robots"] for state in states]
        runs.append((pages, robots[0], len(robots), _CHOICES[name]))
    return runs
