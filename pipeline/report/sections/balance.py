"""Load by shard, deviation by hour, and the straggler figure against its floor."""

from collections import defaultdict
from typing import Any

from tarazu.pipeline.report import charts
from tarazu.pipeline.report.charts import Axis
from tarazu.pipeline.report.findings import Findings


def context(findings: Findings) -> dict[str, Any]:
    evaluation = findings.rows("evaluation")
    colours = {row["strategy"]: charts.COLOURS[at] for at, row in enumerate(evaluation)}
    loads = defaultdict(list)
    for row in findings.rows("shard_load"):
        loads[row["strategy"]].append(row["df"])
    excess = {
        name: [df * len(shards) / sum(shards) - 1 if sum(shards) else 0 for df in shards]
        for name, shards in loads.items()
    }
    limit = max(abs(value) for values in excess.values() for value in values)
    hourly = findings.rows("hourly")
    hours = Axis(f"hour, {findings.settings.log.timezone}", ticks=range(0, 25, 4))
    by_hour = {
        measure: charts.lines(
            {
                name: [(row["hour"], row[measure]) for row in hourly if row["strategy"] == name]
                for name in colours
            },
            hours,
            Axis(measure, charts.percent),
        )
        for measure in ("df_cv", "tf_cv")
    }
    return {
        "evaluation": evaluation,
        "chosen": findings.strategy,
        "colours": colours,
        "limit": limit,
        "by_shard": {name: charts.columns(excess[name], limit, colours[name]) for name in colours},
        "by_hour": by_hour if hourly else {},
        "heavy_share": findings.settings.evaluation.heavy_share,
    }
