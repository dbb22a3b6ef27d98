"""What a new index is made of: the body that creates it, and the bulk lines that fill it."""

import hashlib
from collections.abc import Iterator

import pyarrow as pa

from tarazu.pipeline.export.opensearch.definition import FINAL_PIPELINE, Definition, Json, nested
from tarazu.pipeline.export.opensearch.layout import Layout
from tarazu.pipeline.export.plan import ExportPlan
from tarazu.pipeline.inputs.exact_json import dumps
from tarazu.pipeline.placement.routing import default_routing_shards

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


def new_layout(plan: ExportPlan, engine: str) -> Layout:
    if engine == "elasticsearch":  # its formula changed in 9.4, and at this value the two agree
        return Layout(plan.shards, plan.shards)
    return Layout(plan.shards, plan.routing_shards or default_routing_shards(plan.shards))


def index_body(plan: ExportPlan, layout: Layout, old: Definition | None) -> Json:
    """Like `old`, but for its final pipeline, which a dump's documents have been through."""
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
    # An unrouted write would make a second copy of the document, so it had better fail.
    mappings["_routing"] = {"required": True}
    return {"settings": {"index": nested(settings)}, "mappings": mappings}


def bulk_items(plan: ExportPlan, routed: pa.Table) -> Iterator[bytes]:
    """An action line and a source line for each document."""
    for row in plan.rows(routed, terms=_has_own_documents(plan)):
        action = {"_id": engine_id(row["doc_id"]), "routing": row["routing"]}
        if source := row.get("engine_source"):
            yield bulk_item("index", action | {"pipeline": "_none"}, source.encode())
        else:
            yield bulk_item("index", action, dumps({name: row[name] for name in _FIELDS}))


def bulk_item(verb: str, action: Json, source: bytes | None = None) -> bytes:
    return dumps({verb: action}) + b"\n" + (source + b"\n" if source else b"")


def engine_id(doc_id: str) -> str:
    """The id, or its SHA-256 if the engine would refuse it, as it does many a Persian URL."""
    encoded = doc_id.encode()
    return doc_id if len(encoded) <= _MAX_ID_BYTES else hashlib.sha256(encoded).hexdigest()


def _has_own_documents(plan: ExportPlan) -> bool:
    return bool(plan.placed["routing"].null_count)
