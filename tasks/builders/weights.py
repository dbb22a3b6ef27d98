"""Runs the steps of the `weighted` method."""

from pathlib import Path

from tarazu.pipeline.analysis.word_lists import stop_terms
from tarazu.pipeline.compute.executor import on_worker
from tarazu.pipeline.corpus.bags import document_frequencies
from tarazu.pipeline.logs.distinct import training_rows
from tarazu.pipeline.storage.partitions import write_batches
from tarazu.pipeline.storage.tables import write_table
from tarazu.pipeline.weights import frequent
from tarazu.pipeline.weights.bins import bin_terms
from tarazu.pipeline.weights.documents import weigh_documents
from tarazu.pipeline.weights.terms import weigh_terms
from tarazu.tasks.builders.dedupe import kept_corpus
from tarazu.tasks.stages.analysis import NormalizeLog
from tarazu.tasks.stages.weights import Bins, DocumentWeights, FrequentTerms, TermWeights
from tarazu.tasks.store.outputs import StageStats


def frequent_terms(stage: FrequentTerms, out: Path) -> StageStats:
    log = stage.upstream(NormalizeLog)
    training, share = training_rows(log.table("queries")), stage.settings.weighted.frequent_share
    terms = frequent.frequent_terms(training, log.facts["training_days"], share)
    write_table(terms, out / "terms.parquet")
    return StageStats(len(terms), len(terms), {"training_rows": len(training)})


def term_weights(stage: TermWeights, out: Path) -> StageStats:
    terms = stage.upstream(FrequentTerms).table("terms")
    vocabulary = terms["term"].combine_chunks()
    df = document_frequencies(kept_corpus(stage).blocks, vocabulary, stage.executor)
    write_table(weigh_terms(terms, df, stage.settings.weighted), out / "terms.parquet")
    return StageStats(len(terms), len(terms))


def bins(stage: Bins, out: Path) -> StageStats:
    terms = stage.upstream(TermWeights).table("terms")
    write_table(bin_terms(terms, stage.settings.weighted), out / "terms.parquet")
    return StageStats(len(terms), len(terms))


def document_weights(stage: DocumentWeights, out: Path) -> StageStats:
    variant = stage.upstream(Bins).table("terms"), stage.settings.weighted
    stop = on_worker(stage.executor, stop_terms, stage.settings.analysis)
    corpus = kept_corpus(stage)
    weights = weigh_documents(corpus, variant, stop, stage.executor)
    rows = corpus.with_ids(length=corpus.lengths, **weights)
    write_batches(rows, out / "document_weights.parquet")
    return StageStats(len(corpus), len(corpus))
