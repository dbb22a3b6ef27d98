"""The [index] section."""

from dataclasses import dataclass

from pipeline.settings.section import Section


@dataclass(frozen=True)
class IndexSettings(Section):
    """The shard indexes."""

    section = "index"
