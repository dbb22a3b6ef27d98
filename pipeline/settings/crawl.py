"""The [crawl] section."""

from dataclasses import dataclass

from pipeline.settings.section import Section


@dataclass(frozen=True)
class CrawlSettings(Section):
    """What the crawler fetches, and how politely."""

    section = "crawl"
