"""`tarazu analyze`."""

import argparse
import itertools
import sys

from tarazu.pipeline.analysis.analyzer import analyzer_for
from tarazu.pipeline.messages.errors import InputError
from tarazu.pipeline.settings.inputs import ENGINE
from tarazu.tasks.options import settings_from

_LINES_AT_ONCE = 5000


def execute(args: argparse.Namespace) -> None:
    if (language := settings_from(args).analysis.language) == ENGINE:
        raise InputError("The engine shows its own terms: ask GET /INDEX/_analyze.")
    analyzer = analyzer_for(language)
    at_once = 1 if sys.stdin.isatty() else _LINES_AT_ONCE
    while lines := list(itertools.islice(sys.stdin.buffer, at_once)):
        for terms in analyzer.terms([line.decode(errors="replace") for line in lines]):
            print(" ".join(terms))
