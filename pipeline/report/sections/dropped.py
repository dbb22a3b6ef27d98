"""What was dropped, and why."""

from collections import Counter
from typing import Any

from tarazu.pipeline.report.findings import Findings

_KINDS = {
    "url": "a kept document has the same canonical URL",
    "exact": "a kept document has the same title and text",
    "near": "a kept document is nearly the same",
}


def context(findings: Findings) -> dict[str, Any]:
    rejected = findings.table("rejected", ["stage", "reason"]).group_by(["stage", "reason"])
    listed = rejected.aggregate([([], "count_all")]).to_pylist()
    counts = Counter({(row["stage"], row["reason"]): row["count_all"] for row in listed})
    unlisted = Counter(
        {
            (name, why): n
            for name, stage in findings.stages.items()
            for why, n in stage.unlisted.items()
        }
    )
    rows: list[dict[str, Any]] = [
        {"stage": stage, "reason": reason, "count_all": count}
        for (stage, reason), count in (counts + unlisted).items()
    ]
    kinds = findings.table("duplicates", ["kind"]).group_by("kind").aggregate([([], "count_all")])
    for row in kinds.to_pylist():
        reason = f"{row['kind']} duplicate: {_KINDS[row['kind']]}"
        rows.append({"stage": "dedupe", "reason": reason, "count_all": row["count_all"]})
    for row in rows:
        row["share"] = row["count_all"] / findings.stages[row["stage"]].rows_in
    rows.sort(key=lambda row: (row["stage"], -row["count_all"], row["reason"]))
    return {"rows": rows, "unlisted": unlisted.total()}
