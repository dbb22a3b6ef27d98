"""Solr's implicit router, which reads the name of a document's shard from one of its fields.

The fields' suffixes are dynamic fields of the `_default` configset, so no schema is needed.
"""

from pathlib import Path
from typing import Any

import orjson

from tarazu.pipeline.export.batches import in_batches
from tarazu.pipeline.export.folder import Folder
from tarazu.pipeline.export.own_routing import require_own_routing_kept
from tarazu.pipeline.export.plan import ExportPlan
from tarazu.pipeline.storage.files import write_json
from tarazu.pipeline.storage.tables import with_columns, write_table

_ROUTER_FIELD = "shard_s"
_FIELDS = {
    "id": "doc_id",
    _ROUTER_FIELD: "routing",
    "url_s": "url",
    "title_t": "title",
    "text_t": "text",
    "terms_ws": "terms",
    "source_t": "engine_source",  # as text, because Solr takes an inner object for a child document
}


def write_files(plan: ExportPlan, to: Path, engine: str, reroute: bool) -> list[str]:
    names = [f"shard{shard}" for shard in range(plan.shards)]
    routing = [names[shard] for shard in plan.placed["shard"].to_pylist()]
    placed = with_columns(plan.placed, routing=routing)
    if not reroute:
        require_own_routing_kept(plan.routing_changes(placed))
    create = {"router.name": "implicit", "router.field": _ROUTER_FIELD, "shards": ",".join(names)}
    with Folder(to, engine, ("routing.parquet", "collection.json", "documents")).writing() as out:
        write_table(placed.select(["doc_id", "shard", "routing"]), out / "routing.parquet")
        write_json(out / "collection.json", create)
        (out / "documents").mkdir()
        for number, run in enumerate(in_batches(map(_document, plan.rows(placed, terms=True)))):
            path = out / "documents" / f"part-{number:06}.json"
            path.write_bytes(b"[" + b",\n".join(run) + b"]\n")
    return []


def _document(row: dict[str, Any]) -> bytes:
    return orjson.dumps({field: row[name] for field, name in _FIELDS.items() if row.get(name)})
