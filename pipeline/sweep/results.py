"""Trials summed up, as a table and as a page of plots."""

from typing import Any

import pandas as pd
import pyarrow as pa

from tarazu.pipeline.report import charts
from tarazu.pipeline.report.charts import Axis
from tarazu.pipeline.report.page import fill

MEASURES = ("df_cv", "tf_cv", "straggler")
_TITLES = {
    "alpha": "α, the weight of the daily mean",
    "bins": "number of bins (0 is no binning)",
    "formula": "the weight formula, with a part left out",
    "zero-rule": "the rule for weight 0",
    "shards": "number of shards",
}
_NUMERIC = ("alpha", "bins", "shards")


def summarize(trials: pa.Table) -> pa.Table:
    """Each measure's mean over trials, and the mean's standard error as `MEASURE_error`."""
    groups = trials.to_pandas().groupby(["experiment", "variant", "strategy"], sort=False)
    errors = groups[list(MEASURES)].sem().add_suffix("_error")
    means = groups[[*MEASURES, "straggler_floor", "df_std", "tf_std"]].mean()
    return pa.Table.from_pandas(pd.concat([means, errors], axis=1).reset_index())


def render(summary: pa.Table, trials: int, shards: int) -> str:
    experiments = []
    for name, title in _TITLES.items():
        if rows := [row for row in summary.to_pylist() if row["experiment"] == name]:
            plots = _plots(name, rows) if name in _NUMERIC else []
            experiments.append({"title": title, "rows": rows, "plots": plots})
    return fill("sweep", experiments=experiments, measures=MEASURES, trials=trials, shards=shards)


def _plots(name: str, rows: list[dict[str, Any]]) -> list[str]:
    by_shards = name == "shards"
    x = Axis(_TITLES[name], log=by_shards, ticks=sorted({float(row["variant"]) for row in rows}))
    plots: list[str] = []
    for measure in MEASURES if by_shards else MEASURES[:2]:
        series: dict[str, list[tuple[float, float]]] = {}
        for row in sorted(rows, key=lambda row: float(row["variant"])):
            series.setdefault(row["strategy"], []).append((float(row["variant"]), row[measure]))
        plots.append(charts.lines(series, x, Axis(measure, charts.percent, by_shards), dots=True))
    return plots
