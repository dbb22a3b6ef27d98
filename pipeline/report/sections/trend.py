"""The folder's last builds, and this one."""

from typing import Any

from tarazu.pipeline.report import charts
from tarazu.pipeline.report.charts import Axis
from tarazu.pipeline.report.findings import Findings
from tarazu.pipeline.report.glossary import GLOSSARY

_NIGHTS = 60


def context(findings: Findings) -> dict[str, Any]:
    earlier = findings.history[-_NIGHTS:]
    if not earlier:
        return {"plots": []}
    tonight = findings.evaluation(findings.strategy) | {
        "build": earlier[-1]["build"] + 1,
        "documents": findings.stages["placement"].rows_out,
    }
    builds = charts.counting("build", earlier[0]["build"], tonight["build"])
    axes = {
        name: Axis(GLOSSARY[name].name.lower(), charts.percent) for name in ("df_peak", "straggler")
    }
    axes["moves"] = Axis("documents moved")
    axes["documents"] = Axis("documents")
    plots = [
        charts.lines(
            {name: [(row["build"], row[name]) for row in (*earlier, tonight)]}, builds, y, dots=True
        )
        for name, y in axes.items()
    ]
    return {"plots": plots}
