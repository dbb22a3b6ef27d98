"""The answer in plain words: is this plan worth using?"""

from dataclasses import dataclass, replace
from typing import Any

from tarazu.pipeline.messages.plurals import counted
from tarazu.pipeline.placement.plan import BUDGETS
from tarazu.pipeline.report.findings import Findings
from tarazu.pipeline.settings.build import ReportSettings

_NOT_MODELLED = (
    "`tarazu diagnose` looks at what a plan does not model: replicas, and how shards lie on nodes. "
    "Check too that the model has your OR matching (--match), your analyzer (--language engine) "
    "and your routed queries (log.group_field)."
)

_SMALL_SHARD = 250_000  # documents

Row = dict[str, Any]


@dataclass(frozen=True)
class Verdict:
    headline: str
    details: list[str]
    worthwhile: bool = False


def judge(findings: Findings) -> Verdict:
    verdict = _of_plan(findings)
    return replace(verdict, details=[*verdict.details, *_too_hot_groups(findings)])


def _of_plan(findings: Findings) -> Verdict:
    rows = {row["strategy"]: row for row in findings.rows("evaluation")}
    facts, settings = findings.stages["placement"].facts, findings.settings.report
    if not any(findings.table("query_load", ["hits"])["hits"].to_pylist()):
        return Verdict(
            "No held-out query matches any document, so there is nothing to compare.",
            ["Check that the log belongs to these documents, and that --language is right."],
        )
    if facts["shards"] == 1 and findings.baseline == "hash":
        return Verdict("With one shard there is nothing to balance.", [])
    plan = rows[findings.strategy]
    if findings.baseline == "current":
        shards = [row for row in findings.rows("shard_load") if row["strategy"] == "current"]
        busiest = max(shards, key=lambda row: row.get("load", row["df"]))["shard"]
        cluster = rows["current"] | {"busiest": busiest}
        return against_cluster(cluster, plan, findings.rows("what_if"), facts, settings)
    if findings.strategy == "hash":
        best = against_hash(rows["hash"], rows["profile"], settings)
        headline = "This build places by hash, as the engine does by itself."
        return Verdict(headline, [f"With the profile strategy: {best.headline}", *best.details])
    return against_hash(rows["hash"], plan, settings)


def _too_hot_groups(findings: Findings) -> list[str]:
    shards, excess = (
        findings.stages["placement"].facts["shards"],
        findings.settings.report.hot_excess,
    )
    groups = findings.table("groups").slice(0, shards).to_pylist() if findings.has("groups") else []
    return [
        f"The group {group['group']!r} is too hot for any shard: it has {group['load']:.0%} of the "
        f"load, and a shard's share is {1 / shards:.0%}. Give it an index of its own, or replicas."
        for group in groups
        if group["load"] * shards > 1 + excess
    ]


def small_shards(findings: Findings) -> str | None:
    """Advice for shards so small that their number matters more than any placement."""
    placed = findings.stages["placement"]
    shards = placed.facts["shards"]
    if shards == 1 or placed.rows_out >= shards * _SMALL_SHARD:
        return None
    counts = sorted({shards, *(max(1, shards >> halvings) for halvings in (1, 2)), 1})
    return (
        f"These shards are small, at {counted(placed.rows_out // shards, 'document')} each. Every "
        "query pays for every shard, so fewer may save more time than any placement. To measure "
        f"that: tarazu replay --shards {','.join(map(str, counts))}"
    )


def against_hash(hashed: Row, plan: Row, settings: ReportSettings) -> Verdict:
    peaks = (
        f"Over the held-out period the busiest shard is {_peak(plan):.1%} above the mean, "
        f"against {_peak(hashed):.1%} with hashing."
    )
    if _is_routed(plan):
        return Verdict(peaks, [], _peak(hashed) - _peak(plan) > settings.worthwhile_gain)
    if doubt := _doubt(plan, "hashing", settings):
        return Verdict(doubt, [peaks])
    headline = f"Each query's slowest shard does {plan['gain']:.1%} less work than with hashing."
    return Verdict(
        headline,
        [peaks, "This counts the documents that queries visit, and is not measured time."],
        True,
    )


def against_cluster(
    cluster: Row, plan: Row, what_if: list[Row], facts: Row, settings: ReportSettings
) -> Verdict:
    now, effect = f"{_peak(cluster):.1%}", _effect(plan, facts["moved"])
    if facts["start_shards"] != facts["shards"]:
        headline = (
            f"The current cluster goes from {facts['start_shards']} to {facts['shards']} shards."
        )
        return Verdict(headline, [effect], True)
    if _peak(cluster) < settings.hot_excess:
        best = plan if facts["moved"] else what_if[-1]
        outlook = _doubt(best, "the current placement", settings) or (
            f"A fresh plan would still cut the slowest shard's work by {what_if[-1]['gain']:.1%}."
        )
        details = [f"Its busiest shard is {now} above the mean.", _NOT_MODELLED, effect]
        return Verdict(
            "The current cluster is already even, so placement is not the cause of a hot shard.",
            details if _is_routed(plan) else [*details, outlook],
        )
    hot = f"The current cluster has a hot shard, {now} above the mean (shard {cluster['busiest']})"
    if _peak(plan) < settings.hot_excess:
        return Verdict(
            f"{hot}. Move these {facts['moved']:,} documents and it is gone.", [effect], True
        )
    for option in what_if:
        if _peak(option) < settings.hot_excess:
            share = BUDGETS.get(option["plan"])
            flag = "--fresh" if share is None else f"--max-moves {share:g}"
            cure = f"Moving {option['moves']:,} documents would bring it to {_peak(option):.1%}"
            return Verdict(f"{hot}. {cure}.", [effect, f"To plan that, run with {flag}."], True)
    cause = (
        "Whole groups are too large for that."
        if "groups" in facts
        else "A few documents carry the load."
    )
    return Verdict(f"{hot}, and no plan removes it.", [effect, cause])


def _is_routed(row: Row) -> bool:
    return "load_peak" in row


def _peak(row: Row) -> float:
    return float(row["load_peak" if _is_routed(row) else "df_peak"])


def _effect(plan: Row, moved: int) -> str:
    if not moved:
        return "This plan moves nothing."
    moves = f"This plan moves {counted(moved, 'document')}"
    leaves = f"leaves the busiest shard at {_peak(plan):.1%} above the mean"
    if _is_routed(plan):
        return f"{moves}, and {leaves}."
    verb = "cuts" if plan["gain"] >= 0 else "raises"
    change = f"{verb} the work of each query's slowest shard by {abs(plan['gain']):.1%}"
    return f"{moves}, {leaves}, and {change}."


def _doubt(plan: Row, baseline: str, settings: ReportSettings) -> str | None:
    """Why a gain is not worth acting on, if it is not."""
    gain, noise = plan["gain"], plan["gain_noise"]
    if abs(gain) <= noise:
        return f"The gain over {baseline}, {gain:.1%}, is within noise (±{noise:.1%})."
    if gain < 0:
        return f"Each query's slowest shard does {-gain:.1%} more work than with {baseline}."
    if gain < settings.worthwhile_gain:
        return f"The gain over {baseline}, {gain:.1%}, is too small to be worth custom routing."
    return None
