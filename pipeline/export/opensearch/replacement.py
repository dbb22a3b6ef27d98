"""A new index for a plan, and the index that it is to replace."""

from dataclasses import dataclass

from tarazu.pipeline.cluster.access import require_full_access
from tarazu.pipeline.cluster.connection import Connection
from tarazu.pipeline.cluster.definition import RANK_FIELD
from tarazu.pipeline.cluster.index import Index
from tarazu.pipeline.export.opensearch.alias import dumped_index, index_to_replace
from tarazu.pipeline.export.opensearch.load import create, is_loaded, require_routing_kept
from tarazu.pipeline.export.plan import ExportPlan
from tarazu.pipeline.messages.errors import InputError


@dataclass(frozen=True)
class Replacement:
    new: Index
    old: Index | None  # the one that has the alias, or else the one that was dumped
    done: bool  # whether an earlier run loaded `new` and gave it the alias
    cautions: list[str]


def prepare(
    cluster: Connection, name: str, alias: str | None, plan: ExportPlan, engine: str, catch_up: bool
) -> Replacement:
    """Create the index `name`, or find it half loaded. Every refusal comes before any write."""
    old = index_to_replace(cluster, alias, name, plan) if alias else None
    if old and old.name == name and is_loaded(old):
        return Replacement(create(cluster, name, plan, engine, old), None, True, [])
    if catch_up:
        old = _index_to_follow(cluster, plan, old)
    if not plan.reroute:  # a catch-up gives each document the routing of its own that it has now
        require_routing_kept(plan, engine, None if catch_up else old)
    cautions = [require_full_access(old, writing=True)] if old else []
    if old and old.definition.sort_fields == [RANK_FIELD] and plan.order is None:
        cautions.append(
            f"{old.name} is ordered and {name} will not be. Build with --order for that."
        )
    if old and plan.order is not None:
        old.definition.require_no_sort()
    new = create(cluster, name, plan, engine, old)
    return Replacement(new, old, False, list(filter(None, cautions)))


def _index_to_follow(cluster: Connection, plan: ExportPlan, aliased: Index | None) -> Index:
    if not plan.dumped:
        raise InputError(
            f"--catch-up is for a build from a dump, and build {plan.build} is from files."
        )
    if plan.grouped_by == "column":
        raise InputError(
            "--catch-up knows a document's group by its routing, and this build's groups are from "
            "placement.group_column. Pause the writers from the dump on, and leave it out."
        )
    dumped = dumped_index(cluster, plan)
    if dumped and aliased and dumped.name != aliased.name:
        raise InputError(
            f"The alias is on {aliased.name}, but {dumped.name} was dumped. Dump and plan again."
        )
    if index := aliased or dumped:
        return index
    raise InputError("The dumped index was not found, so give --catch-up an --alias that it has.")
