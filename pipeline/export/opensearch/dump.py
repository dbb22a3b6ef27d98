"""An index as a folder that `tarazu run --docs` reads: its hits, and its definition."""

import gzip
from pathlib import Path

from pipeline.errors import InputError
from pipeline.exact_json import dumps
from pipeline.export.folder import Folder
from pipeline.export.opensearch.definition import nested
from pipeline.export.opensearch.index import Index
from pipeline.files import write_json

_HITS, _DEFINITION = "hits.jsonl.gz", "index.json"
_KEPT = ("_id", "_routing", "_seq_no", "_primary_term", "_source")


def dump(index: Index, to: Path) -> int:
    """Returns the number of documents."""
    routing_shards, count = index.layout.routing_shards, 0
    with Folder(to, "dump", (_HITS, _DEFINITION)).writing() as out:
        # Without a time stamp, an unchanged index gives the same bytes, and no stage reruns.
        with gzip.GzipFile(out / _HITS, "wb", compresslevel=1, mtime=0) as file:
            for hit in index.hits(source=True):
                if "_source" not in hit:
                    raise InputError(f"{index.name} keeps no `_source`, so it has no text to dump.")
                file.write(dumps({key: hit[key] for key in _KEPT if key in hit}) + b"\n")
                count += 1
        # Read last, so that it maps every field that the hits have.
        now = Index.open(index.cluster, index.name).definition
        layout = {"number_of_shards": now.shards, "number_of_routing_shards": routing_shards}
        settings = {"index": layout | nested(now.settings) | layout}
        body = {"settings": settings, "mappings": now.mappings, "aliases": now.aliases}
        write_json(out / _DEFINITION, {now.name: body})
    return count
