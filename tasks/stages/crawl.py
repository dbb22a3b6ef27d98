"""The crawl, which runs first when start URLs are set."""

from dataclasses import asdict
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from pipeline.errors import TarazuError, import_extra
from pipeline.settings import Settings
from tasks.progress import say
from tasks.stage import Stage
from tasks.store.outputs import Tally


class Crawl(Stage):
    """Its state lies in the folder's `crawl/`, apart from the builds, and outlives them."""

    name = "crawl"
    priority = 2  # it is the longest stage, and its pages are worth having whatever fails later
    uses = ("crawl", "urls")
    publishes = ("skipped_urls.parquet", "revisits.parquet", "timings.parquet")

    def inputs(self) -> dict[str, str]:
        return {"the date": _date_of(self.night.id)}

    def build(self, out: Path) -> Tally:
        for module in ("aiohttp", "protego"):
            import_extra(module, "crawl")
        from pipeline.crawl.night import crawl

        summary = crawl(self.settings, self.night.store.root / "crawl", out, say)
        for host, reason in summary.hosts_left.items():
            say(f"crawl: {host} was left for a later crawl: {reason}.")
        if not summary.documents:  # a failed stage is tried again on the same day
            raise TarazuError(
                f"The crawl found no page. URLs skipped: {', '.join(summary.skipped)}."
            )
        return Tally(summary.documents, summary.documents, asdict(summary))


@cache
def _date_of(night: str) -> str:
    """Looked up once a run, so that a crawl which passes midnight is still fresh when it ends."""
    return datetime.now(UTC).date().isoformat()


def crawl_stages(settings: Settings) -> list[type[Stage]]:
    """The crawl's stage if it is to run. Its output holds `documents.parquet`."""
    return [Crawl] if settings.crawl.start_urls else []
