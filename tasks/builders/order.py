"""Ranks the documents."""

from pathlib import Path

from tarazu.pipeline.order.ordering import order_corpus
from tarazu.tasks.builders.dedupe import kept_corpus
from tarazu.tasks.stages.analysis import NormalizeLog
from tarazu.tasks.stages.order import Order
from tarazu.tasks.store.builds import ORDER
from tarazu.tasks.store.outputs import StageStats


def order(stage: Order, out: Path) -> StageStats:
    corpus = kept_corpus(stage)
    ordering = order_corpus(
        corpus,
        stage.upstream(NormalizeLog).table("queries"),
        stage.history_file(),
        stage.settings.order.job_postings,
        stage.sql,
    )
    ordering.write(corpus, out / ORDER)
    return StageStats(len(corpus), len(corpus), {"new": ordering.new, "decay": ordering.decay})
