"""Lists of words, kept as files in which `#` starts a comment."""

from pathlib import Path

from pipeline.analysis.analyzer import analyzer_for
from pipeline.inputs.lines import read_text
from pipeline.inputs.sources import Source
from pipeline.settings.inputs import AnalysisSettings

_OWN = Path(__file__).with_name("words")


def own_words(name: str) -> list[str]:
    """The words of one of the project's lists, as written."""
    return " ".join(_lines(_OWN / name)).split()


def read_terms(path: str | Path, language: str) -> set[str]:
    """The terms of a list's words, so that they match however the list spells them."""
    return {term for terms in analyzer_for(language).terms(_lines(path)) for term in terms}


def stop_terms(settings: AnalysisSettings) -> set[str]:
    path = settings.stop_words or _OWN / f"stop-{settings.language}.txt"
    return read_terms(path, settings.language)


def _lines(path: str | Path) -> list[str]:
    text = read_text(Source.of(Path(path).expanduser()))
    return [line.partition("#")[0] for line in text.split("\n")]
