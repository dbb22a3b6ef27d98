"""Places the documents, and measures the plans on the held-out queries."""

from pathlib import Path

import pyarrow as pa

from tarazu.pipeline.evaluation.held_out import HeldOut
from tarazu.pipeline.evaluation.tables import evaluate
from tarazu.pipeline.evaluation.worthwhile_moves import moves_within_noise
from tarazu.pipeline.inputs.lines import read_text
from tarazu.pipeline.logs.distinct import training_rows
from tarazu.pipeline.logs.engine_requests import approximated_shares
from tarazu.pipeline.messages.errors import InputError
from tarazu.pipeline.placement.budgets import NO_MOVES
from tarazu.pipeline.placement.cluster import present_shards
from tarazu.pipeline.placement.group_plans import GroupPlanner
from tarazu.pipeline.placement.groups import Groups, is_routed
from tarazu.pipeline.placement.plan import make_plans
from tarazu.pipeline.placement.problem import Problem
from tarazu.pipeline.placement.results import describe, plan_tables, read_plans, start_from
from tarazu.pipeline.placement.start import Start
from tarazu.pipeline.storage.tables import write_table
from tarazu.tasks.builders.dedupe import kept_corpus
from tarazu.tasks.stage import Stage
from tarazu.tasks.stages.analysis import NormalizeLog
from tarazu.tasks.stages.dedupe import Dedupe
from tarazu.tasks.stages.documents import Documents
from tarazu.tasks.stages.placement import Evaluation, Placement
from tarazu.tasks.stages.weights import DocumentWeights
from tarazu.tasks.store.builds import HASHED, INDEX_FILE
from tarazu.tasks.store.outputs import StageStats


def placement(stage: Placement, out: Path) -> StageStats:
    shards, cluster, strategy = stage.shards(), stage.cluster(), stage.settings.placement.strategy
    slots = cluster.get("routing_shards") if cluster.get("shards", shards) == shards else None
    start = _start(stage, cluster)
    problem = placement_problem(stage, shards, slots)
    planner = _group_planner(stage, problem)
    plans = planner.plans(start) if planner else make_plans(problem, start)
    withheld = moves_within_noise(problem, start, plans) if start and not planner else 0
    if withheld:
        plans[strategy] = plans[NO_MOVES]
    tables = plan_tables(problem, plans, start, planner.groups.column if planner else None)
    if planner:
        tables["groups"] = planner.table(plans[strategy])
        write_table(pa.table({"shard": plans["hash"]}), out / HASHED)
    for name, table in tables.items():
        write_table(table, out / f"{name}.parquet")
    _keep_index_file(stage, out / INDEX_FILE)
    facts = describe(problem, plans[strategy], tables["moves"], start)
    assumed = stage.upstream(Documents).facts["dump"] and "shards" not in cluster
    facts |= {"routing_shards": slots, "cluster": cluster, "cluster_shards_assumed": assumed}
    if withheld:
        facts["moves_within_noise"] = withheld
    if planner:
        facts["groups"] = "column" if stage.settings.placement.group_column else "routing"
    return StageStats(len(problem.corpus), len(problem.corpus), facts)


def evaluation(stage: Evaluation, out: Path) -> StageStats:
    placement = stage.upstream(Placement)
    queries, match = (
        stage.upstream(NormalizeLog).table("queries"),
        placement.facts.get("match", "all"),
    )
    groups = (
        Groups.named(placement.table("assignment")["group"])
        if "groups" in placement.facts
        else None
    )
    held_out = HeldOut(queries, kept_corpus(stage), stage.executor, match, groups)
    plans, start = read_plans(placement.table("plans"))
    shards = placement.facts["shards"], placement.facts["start_shards"]
    tables = evaluate(held_out, plans, start, *shards, stage.settings)
    for name, table in tables.items():
        write_table(table, out / f"{name}.parquet")
    facts: dict[str, object] = {}
    if "match" in queries.column_names:
        facts["approximated"] = approximated_shares(queries, match)
    if is_routed(queries):
        facts["unknown_groups"] = (
            float((groups.asked(queries) == len(groups)).mean()) if groups else 1.0
        )
    return StageStats(len(held_out.rows), len(held_out.rows), facts)


def placement_problem(stage: Stage, shards: int, routing_shards: int | None = None) -> Problem:
    """For a stage that needs `PLACEMENT_NEEDS`."""
    log = stage.upstream(NormalizeLog)
    return Problem(
        corpus=kept_corpus(stage),
        weights=stage.upstream(DocumentWeights).table("document_weights"),
        training=training_rows(log.table("queries")),
        shards=shards,
        settings=stage.settings,
        executor=stage.executor,
        scratch=stage.scratch,
        routing_shards=routing_shards,
        match=stage.settings.placement.match or log.facts.get("match", "all"),
    )


def _group_planner(stage: Placement, problem: Problem) -> GroupPlanner | None:
    kept = stage.upstream(Dedupe).table("kept", ["kept"])["kept"]
    catalog = Documents(stage.context).catalog("group", "routing").filter(kept)
    settings, groups = stage.settings.placement, None
    if settings.group_column:
        if not (groups := Groups.named(catalog["group"])):
            raise InputError(
                f"No document has a value in {settings.group_column!r}. "
                "Name another placement.group_column."
            )
    elif settings.routing_groups:
        groups = Groups.by_routing(problem.corpus.ids, catalog["routing"])
    return GroupPlanner(problem, groups, catalog["routing"]) if groups else None


def _keep_index_file(stage: Placement, target: Path) -> None:
    named = stage.settings.cluster.index_file
    path = Path(named).expanduser() if named else stage.upstream(Documents).path / "index.json"
    if path.exists():
        target.parent.mkdir(exist_ok=True)
        target.write_text(read_text(path), encoding="utf-8")


def _start(stage: Placement, cluster: dict[str, int]) -> Start | None:
    if (documents := Documents(stage.context)).in_cluster():
        shards = cluster.get("shards", stage.shards())
        catalog = documents.catalog("doc_id", "shard", "routing")
        return Start(present_shards(catalog, shards, cluster.get("routing_shards")), shards, None)
    before = stage.history_table()
    return None if before is None else start_from(before)
