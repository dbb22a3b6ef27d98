"""The query time of each shard copy, from the cluster's statistics."""

import time
from dataclasses import dataclass, replace
from functools import cached_property

from tarazu.pipeline.cluster.connection import Connection, RefusedError
from tarazu.pipeline.cluster.definition import Json
from tarazu.pipeline.messages.errors import InputError

_AWARENESS = "cluster.routing.allocation.awareness.attributes"


@dataclass(frozen=True)
class Copy:
    index: str
    shard: int
    node: str  # its id
    seconds: float
    queries: int
    documents: int
    size: int  # bytes


@dataclass(frozen=True)
class Node:
    name: str
    zones: tuple[str, ...]  # its value of each awareness attribute
    free: int  # bytes


@dataclass(frozen=True)
class ClusterLoad:
    copies: list[Copy]  # hottest first
    nodes: dict[str, Node]  # by id: those that hold a copy, and those that could
    unanswered: int  # copies that are unassigned or failed

    @cached_property
    def seconds(self) -> float:
        return sum(copy.seconds for copy in self.copies)

    def share(self, seconds: float) -> float:
        return seconds / self.seconds if self.seconds else 0.0

    def by_node(self) -> dict[str, float]:
        """Seconds, hottest first."""
        sums = dict.fromkeys(self.nodes, 0.0)
        for copy in self.copies:
            sums[copy.node] += copy.seconds
        return dict(sorted(sums.items(), key=lambda item: -item[1]))

    @property
    def node_excess(self) -> float:
        """How far the hottest node is above the mean."""
        return max(0, self.share(max(self.by_node().values())) * len(self.nodes) - 1)


def read_load(cluster: Connection, pattern: str, seconds: float | None) -> ClusterLoad:
    """Over `seconds` from now, or else since each copy started."""
    copies, unanswered = _copies(cluster, pattern)
    if seconds:
        time.sleep(seconds)
        before, (copies, unanswered) = copies, _copies(cluster, pattern)
        for key, copy in copies.items():
            # A copy that has restarted meanwhile counts from zero again.
            if (old := before.get(key)) and old.queries <= copy.queries:
                spent = max(0, copy.seconds - old.seconds)
                copies[key] = replace(copy, seconds=spent, queries=copy.queries - old.queries)
    nodes = _nodes(cluster, {copy.node for copy in copies.values()})
    present = [copy for _, copy in sorted(copies.items()) if copy.node in nodes]
    return ClusterLoad(sorted(present, key=lambda copy: -copy.seconds), nodes, unanswered)


def _copies(cluster: Connection, pattern: str) -> tuple[dict[tuple[str, int, str], Copy], int]:
    try:
        reply = cluster.ask("GET", pattern, "_stats", "search,docs,store", level="shards")
    except RefusedError as error:
        if error.status != 404:
            raise
        reply = {}
    copies = [
        Copy(
            index,
            int(shard),
            stats["routing"]["node"],
            stats["search"]["query_time_in_millis"] / 1000,
            stats["search"]["query_total"],
            stats.get("docs", {}).get("count", 0),
            stats.get("store", {}).get("size_in_bytes", 0),
        )
        for index, about in reply.get("indices", {}).items()
        for shard, group in about["shards"].items()
        for stats in group
    ]
    if not copies:
        raise InputError(f"{cluster.url} has no open index that matches {pattern!r}.")
    unanswered = reply["_shards"]["total"] - reply["_shards"]["successful"]
    return {(copy.index, copy.shard, copy.node): copy for copy in copies}, unanswered


def _nodes(cluster: Connection, holding: set[str]) -> dict[str, Node]:
    """A node with other data roles than the holders', as in another tier, could take no copy."""

    def tier(node: Json) -> frozenset[str]:
        return frozenset(
            role for role in node["roles"] if role.startswith(("data", "search", "warm"))
        )

    found = cluster.ask("GET", "_nodes", "stats", "fs")["nodes"]
    tiers = {tier(found[node]) for node in holding & found.keys()}
    attributes = _awareness_attributes(cluster)
    return {
        node: Node(
            about["name"],
            tuple(about.get("attributes", {}).get(name, "") for name in attributes),
            about["fs"]["total"].get("available_in_bytes", 0),
        )
        for node, about in sorted(found.items(), key=lambda item: item[1]["name"])
        if tier(about) in tiers
    }


def _awareness_attributes(cluster: Connection) -> list[str]:
    layers = cluster.ask(
        "GET", "_cluster", "settings", include_defaults="true", flat_settings="true"
    )
    values = (
        layers.get(layer, {}).get(_AWARENESS) for layer in ("transient", "persistent", "defaults")
    )
    names: str | list[str] = next(filter(None, values), [])
    return [name.strip() for name in (names.split(",") if isinstance(names, str) else names)]
