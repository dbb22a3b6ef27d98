"""Runs the crawl."""

from dataclasses import asdict
from pathlib import Path

from tarazu.pipeline.crawl.local.crawl import crawl_alone
from tarazu.pipeline.crawl.run import Run
from tarazu.pipeline.messages.errors import TarazuError
from tarazu.tasks.progress import say
from tarazu.tasks.stages.crawl import Crawl
from tarazu.tasks.store.outputs import StageStats


def crawl(stage: Crawl, out: Path) -> StageStats:
    summary = crawl_alone(Run(stage.settings, out, say), stage.context.store.root / "crawl")
    for host, reason in summary.hosts_left.items():
        say(f"crawl: {host} was left for a later crawl: {reason}.")
    if not summary.documents:  # a failed stage is tried again on the same day
        raise TarazuError(f"The crawl found no page. URLs skipped: {', '.join(summary.skipped)}.")
    return StageStats(summary.documents, summary.documents, asdict(summary))
