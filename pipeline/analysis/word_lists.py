"""The terms of a list of words, such as the stop words."""

from pathlib import Path

from tarazu.pipeline.analysis.analyzer import analyzer_for
from tarazu.pipeline.analysis.word_files import OWN_LISTS, word_lines
from tarazu.pipeline.settings.inputs import ENGINE, AnalysisSettings


def read_terms(path: str | Path, language: str) -> set[str]:
    """The terms of a list's words, so that they match however the list spells them."""
    return {term for terms in analyzer_for(language).terms(word_lines(path)) for term in terms}


def stop_terms(settings: AnalysisSettings) -> set[str]:
    if settings.language == ENGINE:  # its analyzer has dropped those that it knows
        return set(word_lines(settings.stop_words)) if settings.stop_words else set()
    path = settings.stop_words or OWN_LISTS / f"stop-{settings.language}.txt"
    return read_terms(path, settings.language)
