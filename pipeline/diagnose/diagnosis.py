"""A cluster's diagnosis, as the JSON that `tarazu diagnose` prints."""

import json
from dataclasses import asdict

import pyarrow as pa

from tarazu.pipeline.cluster.connection import Connection
from tarazu.pipeline.cluster.definition import Json
from tarazu.pipeline.diagnose.causes import Evidence, find_cause, has_hot_node
from tarazu.pipeline.diagnose.load import read_load
from tarazu.pipeline.diagnose.spenders import find_spenders
from tarazu.pipeline.diagnose.swaps import find_swaps, reroute_body


def diagnose(
    cluster: Connection,
    pattern: str,
    seconds: float | None,
    log: tuple[str, pa.Table] | None,
    group_field: str,
) -> Json:
    """`log` is a query log's path, and its searches."""
    load, spenders = (
        read_load(cluster, pattern, seconds),
        log and find_spenders(log[1], group_field),
    )
    swaps = find_swaps(cluster, load) if has_hot_node(load) else None
    evidence = Evidence(cluster.url, load, swaps, spenders, log and log[0])
    cause = find_cause(evidence)
    body = reroute_body(load, swaps.swaps) if swaps and cause.by_swaps else None
    send = [evidence.curl("POST", "_cluster/reroute", json.dumps(body))] if body else []
    return {
        "cause": cause.name,
        "why": cause.why,
        "cure": cause.cure,
        "commands": [*cause.commands, *send],
        "reroute": body,
        "seconds": seconds,
        "query_seconds": load.seconds,
        "unanswered_copies": load.unanswered,
        "nodes": [
            {"node": load.nodes[node].name, "share": load.share(spent)}
            for node, spent in load.by_node().items()
        ],
        "shards": [
            {
                "index": copy.index,
                "shard": copy.shard,
                "node": load.nodes[copy.node].name,
                "share": load.share(copy.seconds),
                "queries": copy.queries,
                "documents": copy.documents,
            }
            for copy in load.copies
        ],
        "tenants": list(map(asdict, spenders.tenants)) if spenders else [],
        "queries": list(map(asdict, spenders.queries)) if spenders else [],
    }
