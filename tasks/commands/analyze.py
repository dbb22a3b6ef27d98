"""`tarazu analyze`."""

import argparse
import itertools
import sys

from tasks.options import add_setting_options, settings_from

_LINES_AT_ONCE = 5000


def configure(parser: argparse.ArgumentParser) -> None:
    add_setting_options(parser, "language")


def execute(args: argparse.Namespace) -> None:
    from pipeline.analysis.analyzer import analyzer_for

    analyzer = analyzer_for(settings_from(args).analysis.language)
    at_once = 1 if sys.stdin.isatty() else _LINES_AT_ONCE
    while lines := list(itertools.islice(sys.stdin.buffer, at_once)):
        for terms in analyzer.terms([line.decode(errors="replace") for line in lines]):
            print(" ".join(terms))
