"""Turns queries and documents into terms."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tarazu.pipeline.cluster.analyzer import EngineAnalyzer, cache_key, has_synonyms, main_analyzers
from tarazu.pipeline.cluster.text_fields import text_fields
from tarazu.pipeline.corpus.corpus import Corpus
from tarazu.pipeline.corpus.tokenize import tokenize
from tarazu.pipeline.corpus.words import write_terms
from tarazu.pipeline.documents.texts import sample_texts
from tarazu.pipeline.logs import clean
from tarazu.pipeline.storage.cache import Cache
from tarazu.pipeline.storage.tables import write_table
from tarazu.tasks.stage import REJECTED, Stage
from tarazu.tasks.stages.analysis import Analyzer, DocumentTerms, NormalizeLog
from tarazu.tasks.stages.documents import Documents
from tarazu.tasks.stages.log import CleanLog
from tarazu.tasks.store.outputs import StageStats


def analyzer(stage: Analyzer, out: Path) -> StageStats:
    searched = stage.upstream(CleanLog).facts.get("fields") or stage.settings.documents.text_column
    fields = text_fields(stage.index, searched)
    names = dict(zip(("documents", "queries"), main_analyzers(stage.index, fields), strict=True))
    samples, inexact = sample_texts(stage.upstream(Documents).path), []
    for name in sorted(set(names.values())):
        with _asking(stage, name) as engine:
            if has_synonyms(stage.index, name) or not engine.works_word_by_word(samples):
                inexact.append(name)
    keys = sorted({cache_key(stage.index, name) for name in names.values()})
    Cache(_words_folder(stage)).keep_only(_words_folder(stage) / key for key in keys)
    others = [field.name for field in fields if field.analyzer != names["documents"]]
    return StageStats(1, 1, names | {"keys": keys, "inexact": inexact, "other_fields": others})


def normalize_log(stage: NormalizeLog, out: Path) -> StageStats:
    cleaned = stage.upstream(CleanLog)
    log = cleaned.table("clean_log")
    if stage.asks_engine:
        # A query of stop words alone is still a request, and one that matches nothing.
        with _asking(stage, stage.upstream(Analyzer).facts["queries"]) as engine:
            queries, dropped = clean.normalize_log(log, engine.analyze, keep_empty=True)
    else:
        analyze = partial(clean.analyze_queries, stage.settings.analysis, stage.executor)
        queries, dropped = clean.normalize_log(log, analyze, keep_empty=False)
    write_table(queries, out / "queries.parquet")
    write_table(dropped, out / REJECTED)
    return StageStats(cleaned.rows_out, len(queries), cleaned.facts)


def document_terms(stage: DocumentTerms, out: Path) -> StageStats:
    settings, block_bytes = stage.settings.analysis, stage.settings.build.block_bytes
    read, cache = stage.upstream(Documents), stage.cache([settings.language, settings.rules])
    packs = stage.scratch / "words" if stage.asks_engine else out
    analyzed = tokenize(read.path, settings, packs, block_bytes, cache, stage.sql)
    if stage.asks_engine:
        with _asking(stage, stage.upstream(Analyzer).facts["documents"]) as engine:
            write_terms(Corpus.open(packs), engine.terms_of, out, stage.executor)
    return StageStats(read.rows_out, read.rows_out, {"analyzed": analyzed})


@contextmanager
def _asking(stage: Stage, name: str) -> Iterator[EngineAnalyzer]:
    source = Analyzer(stage.context)
    cache = Cache(_words_folder(stage) / cache_key(source.index, name))
    with source.connect() as cluster:
        yield EngineAnalyzer(cluster, source.index.name, name, cache)


def _words_folder(stage: Stage) -> Path:
    """Queries and documents share it, so that no word is asked for twice."""
    return stage.context.store.cache / "engine-words"
