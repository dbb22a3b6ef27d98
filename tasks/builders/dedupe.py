"""Finds the duplicates, and writes the documents that are left."""

from pathlib import Path

import pyarrow as pa

from tarazu.pipeline.corpus.packs import PACKS, Corpus
from tarazu.pipeline.documents.kept import write_kept
from tarazu.pipeline.documents.texts import TEXTS
from tarazu.pipeline.duplicates.candidates import find_candidates, no_candidates
from tarazu.pipeline.duplicates.groups import duplicate_groups
from tarazu.pipeline.duplicates.minhash import sign_packs
from tarazu.pipeline.duplicates.survivors import list_duplicates, preference
from tarazu.pipeline.storage.tables import parts_of, write_table
from tarazu.pipeline.urls.corpus_keys import write_url_keys
from tarazu.tasks.stage import Stage
from tarazu.tasks.stages.analysis import DocumentTerms
from tarazu.tasks.stages.dedupe import Dedupe, KeptDocuments, Signatures, UrlKeys, is_wanted
from tarazu.tasks.stages.documents import Documents
from tarazu.tasks.store.outputs import StageStats


def url_keys(stage: UrlKeys, out: Path) -> StageStats:
    urls = Documents(stage.context).catalog("url")["url"]
    urls = urls if is_wanted(stage.context, "urls") else urls.slice(0, 0)
    cache = stage.cache(stage.used_settings())
    write_url_keys(urls, stage.settings.urls, out / "urls.parquet", cache, stage.scratch)
    return StageStats(len(urls), len(urls))


def signatures(stage: Signatures, out: Path) -> StageStats:
    terms = stage.upstream(DocumentTerms)
    packs = parts_of(terms.path / PACKS) if is_wanted(stage.context, "near") else []
    folder = out / "signatures.parquet"
    sign_packs(packs, stage.settings.dedupe, folder, stage.cache(), stage.executor)
    return StageStats(terms.rows_out, terms.rows_out if packs else 0)


def dedupe(stage: Dedupe, out: Path) -> StageStats:

    context, settings = stage.context, stage.settings.dedupe
    catalog = Documents(context).catalog("doc_id", "url", "digest", "size", "time")
    keys = stage.upstream(UrlKeys).table("urls", ["key"])["key"]
    groups = duplicate_groups(
        catalog, keys if is_wanted(context, "urls") else None, is_wanted(context, "exact")
    )
    candidates = no_candidates(len(catalog))
    if is_wanted(context, "near"):
        corpus = Corpus.open(stage.upstream(DocumentTerms).path)
        signed = stage.upstream(Signatures).path / "signatures.parquet"
        candidates = find_candidates(corpus, signed, settings, stage.scratch, stage.executor)
    order, ids = preference(catalog, stage.history_table()), catalog["doc_id"]
    kept, duplicates = list_duplicates(ids, order, groups, candidates, settings.threshold)
    write_table(duplicates, out / "duplicates.parquet")
    write_table(pa.table({"doc_id": ids, "kept": kept}), out / "kept.parquet")
    return StageStats(len(catalog), kept.sum())


def kept_documents(stage: KeptDocuments, out: Path) -> StageStats:
    read, kept = stage.upstream(Documents), stage.upstream(Dedupe).table("kept", ["kept"])["kept"]
    catalog = Documents(stage.context).catalog("doc_id", "url", "time", "shard", "routing")
    catalog, places = catalog.filter(kept), read.table("places").filter(kept)
    write_kept(catalog, places, read.path / TEXTS, out / "documents.parquet", stage.executor)
    return StageStats(len(catalog), len(catalog))


def kept_corpus(stage: Stage) -> Corpus:
    """The corpus without its duplicates, for a stage that needs `DocumentTerms` and `Dedupe`."""
    kept = stage.upstream(Dedupe).table("kept", ["kept"])["kept"]
    return Corpus.open(stage.upstream(DocumentTerms).path, kept)
