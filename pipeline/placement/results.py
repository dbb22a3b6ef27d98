"""Plans as tables, and back."""

import json
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tarazu.pipeline.compute.arrays import Array
from tarazu.pipeline.placement.limits import spread
from tarazu.pipeline.placement.problem import Problem
from tarazu.pipeline.placement.start import Start, list_moves
from tarazu.pipeline.storage.tables import numbers, with_columns

_START = "start"
_STAMP = b"tarazu"


def plan_tables(
    problem: Problem, plans: dict[str, Array], start: Start | None, groups: pa.Array | None
) -> dict[str, pa.Table]:
    """`assignment` and `moves` for the chosen strategy, and `plans` with a column for each plan."""
    ids, strategy = problem.corpus.ids, problem.settings.placement.strategy
    assignment = pa.table({"doc_id": ids, "shard": plans[strategy]})
    before = start.shards_of(ids) if start else problem.unplaced()
    stamp = json.dumps({"shards": problem.shards, "strategy": strategy})
    published = assignment if groups is None else with_columns(assignment, group=groups)
    return {
        # The file says what made it, so that it is all that the next night needs.
        "assignment": published.replace_schema_metadata({_STAMP: stamp}),
        "moves": list_moves(start, assignment),
        "plans": pa.table({"doc_id": ids, _START: before, **plans}),
    }


def start_from(assignment: pa.Table) -> Start:
    stamp = json.loads(assignment.schema.metadata[_STAMP])
    return Start(assignment.replace_schema_metadata(), stamp["shards"], stamp["strategy"])


def read_plans(table: pa.Table) -> tuple[dict[str, Array], Array]:
    """The plans by name, and the start."""
    plans = {name: numbers(table, name) for name in table.column_names[1:]}
    start = plans.pop(_START)
    return plans, start


def describe(problem: Problem, plan: Array, moves: pa.Table, start: Start | None) -> dict[str, Any]:
    new, deleted = moves["from_shard"].null_count, moves["to_shard"].null_count
    return {
        "shards": problem.shards,
        "strategy": problem.settings.placement.strategy,
        "match": problem.match,
        "start": start and ("cluster" if start.strategy is None else "parent"),
        "start_shards": start and start.shards,
        "start_strategy": start and start.strategy,
        "start_lowest": start and pc.min(start.assignment["shard"]).as_py(),
        "new": new,
        "deleted": deleted,
        "moved": len(moves) - new - deleted,
        **spread(problem, plan),
    }
