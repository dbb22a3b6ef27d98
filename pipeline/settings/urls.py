"""The [urls] section."""

from dataclasses import dataclass

from pipeline.settings.section import Section


@dataclass(frozen=True)
class UrlSettings(Section):
    """How URLs are compared, and where the job that removes duplicates runs."""

    section = "urls"
