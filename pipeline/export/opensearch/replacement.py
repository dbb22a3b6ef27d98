"""A new index for a plan, and the index that it is to replace."""

from dataclasses import dataclass

from tarazu.pipeline.export.opensearch.access import require_full_access
from tarazu.pipeline.export.opensearch.alias import index_to_replace
from tarazu.pipeline.export.opensearch.connection import Connection
from tarazu.pipeline.export.opensearch.index import Index
from tarazu.pipeline.export.opensearch.load import create, is_loaded, require_routing_kept
from tarazu.pipeline.export.plan import ExportPlan


@dataclass(frozen=True)
class Replacement:
    new: Index
    old: Index | None  # the one that has the alias, or else the one that was dumped
    done: bool  # whether an earlier run loaded `new` and gave it the alias
    caution: str | None


def prepare(
    cluster: Connection, name: str, alias: str | None, plan: ExportPlan, engine: str, reroute: bool
) -> Replacement:
    """Create the index `name`, or find it half loaded. Every refusal comes before any write."""
    old = index_to_replace(cluster, alias, name, plan) if alias else None
    if old and old.name == name and is_loaded(old):
        return Replacement(create(cluster, name, plan, engine, old), None, True, None)
    if not reroute:
        require_routing_kept(plan, engine, old)
    caution = require_full_access(old, writing=True) if old else None
    return Replacement(create(cluster, name, plan, engine, old), old, False, caution)
