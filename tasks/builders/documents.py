"""Reads the documents, and analyzes their text."""

from pathlib import Path

from tarazu.pipeline.corpus.tokenize import tokenize
from tarazu.pipeline.documents.read import read_documents
from tarazu.pipeline.documents.texts import PLACES, TEXTS
from tarazu.pipeline.inputs.lines import read_text
from tarazu.pipeline.inputs.sources import find_sources
from tarazu.pipeline.placement.cluster import column_shards, index_layout
from tarazu.pipeline.storage.tables import write_table
from tarazu.tasks.stage import REJECTED
from tarazu.tasks.stages.documents import Documents, DocumentTerms
from tarazu.tasks.store.outputs import StageStats


def documents(stage: Documents, out: Path) -> StageStats:
    sources = stage.given()
    for crawl in stage.requires():
        sources = sources + find_sources(str(crawl.result().path / "documents.parquet"))
    settings, block_bytes = stage.settings.documents, stage.settings.build.block_bytes
    read = read_documents(
        sources, settings, out / TEXTS, block_bytes, stage.cache(), stage.executor
    )
    catalog = read.catalog
    write_table(catalog, out / "documents.parquet", "none")
    write_table(read.places, out / PLACES)
    write_table(read.rejected, out / REJECTED)
    if read.index_file:
        (out / "index.json").write_text(read_text(read.index_file.path), encoding="utf-8")
    facts = {
        "dump": catalog["routing"].null_count < len(catalog),
        "column_shards": column_shards(catalog["shard"]),
        "index_layout": index_layout(read.index_file) if read.index_file else {},
    }
    if read.encodings:
        facts["encodings"] = read.encodings
    return StageStats(len(catalog) + len(read.rejected), len(catalog), facts)


def document_terms(stage: DocumentTerms, out: Path) -> StageStats:
    language, block_bytes = stage.settings.analysis.language, stage.settings.build.block_bytes
    catalog = Documents(stage.context).catalog("doc_id", "digest", "size")
    read, cache = stage.upstream(Documents).path, stage.cache(language)
    analyzed = tokenize(catalog, read, language, out, block_bytes, cache, stage.executor)
    return StageStats(len(catalog), len(catalog), {"analyzed": analyzed})
