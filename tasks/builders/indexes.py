"""Builds the search indexes."""

from pathlib import Path

from tarazu.pipeline.analysis.word_lists import read_terms
from tarazu.pipeline.messages.errors import InputError
from tarazu.pipeline.search.searcher import assemble
from tarazu.pipeline.search.shard import write_shard
from tarazu.pipeline.search.split import Served, shard_rows, split_corpus
from tarazu.pipeline.storage.partitions import read_numbers
from tarazu.pipeline.storage.tables import write_table
from tarazu.tasks.builders.dedupe import kept_corpus
from tarazu.tasks.stages.dedupe import KeptDocuments
from tarazu.tasks.stages.indexes import Indexes, IndexSplit, ShardIndex
from tarazu.tasks.stages.order import Order
from tarazu.tasks.stages.placement import Placement
from tarazu.tasks.store.builds import INDEXES, ORDER
from tarazu.tasks.store.outputs import StageStats


def index_split(stage: IndexSplit, out: Path) -> StageStats:
    corpus, placement = kept_corpus(stage), stage.upstream(Placement)
    split = split_corpus(
        stage.upstream(KeptDocuments).path / "documents.parquet",
        corpus,
        read_numbers(placement.path / "assignment.parquet", "shard"),
        placement.facts["shards"],
        out,
        stage.sql,
        Served(stage.settings.analysis, stage.settings.index.snippet > 0, _listed_terms(stage)),
        read_numbers(stage.upstream(Order).path / ORDER, "rank")
        if stage.settings.order.enabled
        else None,
    )
    write_table(split.term_counts, out / "term_counts.parquet")
    write_table(split.word_counts, out / "word_counts.parquet")
    return StageStats(len(corpus), len(corpus), {"digests": split.digests})


def index(stage: ShardIndex, out: Path) -> StageStats:
    rows = shard_rows(stage.upstream(IndexSplit).path, stage.shard, stage.scratch)
    documents = write_shard(rows, out / "index")
    return StageStats(documents, documents)


def indexes(stage: Indexes, out: Path) -> StageStats:
    split = stage.upstream(IndexSplit)
    shards = [shard.result().path / "index" for shard in stage.shard_tasks()]
    terms, words = split.table("term_counts"), split.table("word_counts")
    assemble(shards, terms, words, stage.settings, out / INDEXES)
    return StageStats(split.rows_out, split.rows_out)


def _listed_terms(stage: IndexSplit) -> set[str] | None:
    if not (path := stage.settings.index.word_list):
        return None
    if terms := read_terms(path, stage.settings.analysis):
        return terms
    raise InputError(f"{path} has no words, so nothing could be found. Empty index.word_list.")
