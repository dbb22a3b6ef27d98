"""The [sizing] section."""

from dataclasses import dataclass

from pipeline.settings.section import Section


@dataclass(frozen=True)
class SizingSettings(Section):
    """The queueing models that size the crawler."""

    section = "sizing"
