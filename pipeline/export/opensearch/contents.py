"""What a new index is made of: the body that creates it, and the bulk lines that fill it."""

import hashlib
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from tarazu.pipeline.cluster.definition import (
    FINAL_PIPELINE,
    RANK_FIELD,
    Definition,
    Json,
    nested,
    requires_routing,
    without_rank,
)
from tarazu.pipeline.cluster.layout import Layout
from tarazu.pipeline.export.opensearch.groups import routed_groups, routing_by_document
from tarazu.pipeline.export.plan import ExportPlan
from tarazu.pipeline.inputs.exact_json import dumps, loads
from tarazu.pipeline.placement.routing import default_routing_shards
from tarazu.pipeline.storage.tables import with_columns

STAMP = "tarazu"  # our key in the mappings' `_meta`
_MAX_ID_BYTES = 512
_SHOWN = {"type": "text", "index": False}
_FIELDS = {
    "doc_id": {"type": "keyword"},
    "url": {"type": "keyword"},
    "title": _SHOWN,
    "text": _SHOWN,
    "terms": {"type": "text", "analyzer": "tarazu_terms"},
}
# The engine's own `persian` analyzer makes other terms than those that the plan balanced.
_ANALYSIS = {
    "analysis.analyzer.tarazu_terms.type": "custom",
    "analysis.analyzer.tarazu_terms.tokenizer": "tarazu_terms",
    "analysis.tokenizer.tarazu_terms.type": "whitespace",
    "analysis.tokenizer.tarazu_terms.max_token_length": 8191,  # Lucene's 32,766 bytes, in UTF-8
}
_RANK = {"type": "long", "index": False}  # a sort reads doc values alone
_SORT = {"sort.field": RANK_FIELD, "sort.order": "asc", "sort.missing": "_last"}


def new_layout(plan: ExportPlan, engine: str) -> Layout:
    # Elasticsearch's formula changed in 9.4, and at this value the two agree. But a dumped index's
    # own layout is what lets its groups keep their values.
    if engine == "elasticsearch" and not (plan.groups is not None and plan.routing_shards):
        return Layout(plan.shards, plan.shards)
    return Layout(plan.shards, plan.routing_shards or default_routing_shards(plan.shards))


def new_routing(plan: ExportPlan, layout: Layout) -> pa.Table:
    """`doc_id, shard, routing` in a new index, and `rank` if it is ordered."""
    if not plan.only_orders:
        routed = layout.routed(plan.placed)
        if (groups := routed_groups(plan, layout)) is not None:
            routing = pc.coalesce(routing_by_document(plan, groups), routed["routing"])
            routed = with_columns(routed, routing=routing)
        return plan.with_ranks(routed)
    ids, routing = plan.placed["doc_id"], plan.kept_routing
    hashed = pc.coalesce(routing, pa.array(map(engine_id, ids.to_pylist()), pa.string()))
    shards = layout.shards_of(hashed.to_pylist())
    return plan.with_ranks(pa.table({"doc_id": ids, "shard": shards, "routing": routing}))


def require_fit(plan: ExportPlan, old: Definition) -> None:
    """Refuse an index that relies on the routing or the sort that a copy by `plan` would change."""
    if plan.only_orders and not plan.reroute:
        old.require_plain_routing()
    else:
        old.require_free_routing()
    if plan.order is not None:
        old.require_no_sort()


def index_body(plan: ExportPlan, layout: Layout, old: Definition | None) -> Json:
    """Like `old`, but for its final pipeline, which a dump's documents have been through."""
    old = old.without_order() if old else None
    settings, mappings = (old.inherited_settings(), dict(old.mappings)) if old else ({}, {})
    if meta := mappings.pop("_meta", None):
        mappings["_meta"] = {key: value for key, value in meta.items() if key != STAMP}
    if old and old.final_pipeline:
        settings[FINAL_PIPELINE] = "_none"
    if _has_own_documents(plan):
        settings |= _ANALYSIS
        mappings["properties"] = _FIELDS | mappings.get("properties", {})
    settings["number_of_shards"] = layout.shards
    settings["number_of_routing_shards"] = layout.routing_shards
    if plan.order is not None:
        settings |= _SORT
        mappings["properties"] = mappings.get("properties", {}) | {RANK_FIELD: _RANK}
    if not plan.only_orders:
        # An unrouted write would make a second copy of the document, so it had better fail.
        mappings["_routing"] = {"required": True}
    elif plan.kept_routing.null_count == len(plan.placed):
        mappings.pop("_routing", None)
    return {"settings": {"index": nested(settings)}, "mappings": mappings}


def bulk_items(plan: ExportPlan, routed: pa.Table, mappings: Json) -> Iterator[bytes]:
    """An action line and a source line for each document, for an index with `mappings`."""
    for row in plan.rows(routed, terms=_has_own_documents(plan)):
        action = address(engine_id(row["doc_id"]), row["routing"], mappings)
        if source := row.get("engine_source"):
            source, action = source.encode(), action | {"pipeline": "_none"}
        else:
            source = dumps({name: row[name] for name in _FIELDS})
        yield bulk_item("index", action, ranked(source, row.get("rank")))


def address(doc_id: str, routing: str | None, mappings: Json) -> Json:
    """What names a document in a bulk action."""
    routing = routing or (doc_id if requires_routing(mappings) else None)
    return {"_id": doc_id, "routing": routing} if routing else {"_id": doc_id}


def ranked(source: bytes, rank: int | None) -> bytes:
    """A `_source` with this rank, and no earlier one. It is parsed only if it may have one."""
    if RANK_FIELD.encode() in source:
        source = dumps(without_rank(loads(source)))
    if rank is None:
        return source
    comma = "" if source == b"{}" else ","
    return source[:-1] + f'{comma}"{RANK_FIELD}":{rank}}}'.encode()


def bulk_item(verb: str, action: Json, source: bytes | None = None) -> bytes:
    return dumps({verb: action}) + b"\n" + (source + b"\n" if source else b"")


def engine_id(doc_id: str) -> str:
    """The id, or its SHA-256 if the engine would refuse it, as it does many a Persian URL."""
    encoded = doc_id.encode()
    return doc_id if len(encoded) <= _MAX_ID_BYTES else hashlib.sha256(encoded).hexdigest()


def _has_own_documents(plan: ExportPlan) -> bool:
    return bool(plan.placed["routing"].null_count)
