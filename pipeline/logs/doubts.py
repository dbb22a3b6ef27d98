"""Stopping when what was read cannot be a log of searches, with advice that fits the cause."""

import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tarazu.pipeline.inputs.readings import Reading
from tarazu.pipeline.inputs.samples import NEARLY_ALL, NUMERIC
from tarazu.pipeline.logs import searches
from tarazu.pipeline.logs.formats import UNKNOWN
from tarazu.pipeline.logs.requests import PARAMETERS, REQUEST
from tarazu.pipeline.messages.errors import InputError
from tarazu.pipeline.messages.plurals import counted
from tarazu.pipeline.settings.inputs import LogSettings

PATHS, JSON, NUMBERS = "paths or URLs", "JSON", "numbers"
_SHAPES = {
    PATHS: re.compile(f"{REQUEST.pattern}|{PARAMETERS.pattern}"),
    JSON: searches.JSON,
    NUMBERS: NUMERIC,
}
_FEWEST = 3  # queries from which to judge
_PARAMETER = re.compile(r"(?:[?&]|params=\{|[\s\"](?=\w+=[^\s&]*[&%+]))([\w.\[\]-]{1,30})=")
_LISTS = ("lines", "numbered")
# The first reason that a log has decides, since most lines of any access log are no search.
_ADVICE = {
    searches.OTHER_FIELD: "If people typed what follows `field:`, add --set log.text_fields=FIELD.",
    searches.OTHER_PATH: "Correct log.search_paths, or leave it empty.",
    searches.OTHER_INDEX: "Correct log.index, or leave it empty.",
    searches.ROBOT: "If that is your application, add --set log.drop_robots=false.",
    searches.SHARD_COPY: "Give the logs of the nodes that took the searches too.",
    UNKNOWN: "Save its queries as a table with a `query` column, or as one query a line. If each "
    "line is just a query already, add --set log.format=lines.",
}


class Glance(NamedTuple):
    """What the start of a file looks like."""

    queries: int
    shapes: dict[str, int]  # how many of the queries have each odd shape
    examples: dict[str, list[str]]  # by shape
    parameters: list[str]  # the commonest in its URLs, if it has no search in words

    @classmethod
    def of(cls, queries: Sequence[str], lines: Sequence[str]) -> "Glance":
        odd = {shape: list(filter(form.match, queries)) for shape, form in _SHAPES.items()}
        in_words = len(queries) > 2 * len(odd[PATHS])
        names = Counter([] if in_words else _PARAMETER.findall("\n".join([*lines, *queries])))
        return cls(
            len(queries),
            {shape: len(found) for shape, found in odd.items()},
            {shape: [query[:60] for query in found[:3]] for shape, found in odd.items()},
            [name for name, _ in names.most_common(10)],
        )

    @property
    def is_json(self) -> bool:
        return self.shapes[JSON] >= NEARLY_ALL * self.queries > 0


def refuse_odd_queries(files: Sequence[tuple[str, Reading, Glance]], settings: LogSettings) -> None:
    """Files that were read alike are judged together, so one quiet hour stops nothing."""
    kinds: dict[object, list[tuple[str, Reading, Glance]]] = {}
    for file in files:
        kinds.setdefault(file[1].kind, []).append(file)
    for kind in kinds.values():
        queries = sum(glance.queries for *_, glance in kind)
        for shape in _SHAPES:
            odd = sum(glance.shapes[shape] for *_, glance in kind)
            name, reading, glance = max(kind, key=lambda file: file[2].shapes[shape])
            if odd >= max(_FEWEST, NEARLY_ALL * queries) and (way := _way_on(reading, settings)):
                advice = _parameter_advice(glance.parameters) if shape == PATHS else ""
                if "query" in reading.columns:
                    advice += " If another column has the queries, name it with log.query_column."
                raise InputError(
                    f"The queries of {name} are nearly all {shape}, such as "
                    f"{', '.join(map(repr, glance.examples[shape]))}.{advice} "
                    f"If that is what people search for, add --set {way}."
                )


def no_usable_row(name: str, reasons: Mapping[str, int], parameters: Sequence[str]) -> InputError:
    if not reasons:
        return InputError(f"{name} has no rows.")
    commonest = max(reasons, key=reasons.__getitem__)
    reason = next((reason for reason in _ADVICE if reason in reasons), commonest)
    advice = f" {_ADVICE[reason]}" if reason in _ADVICE else ""
    if reason == searches.NOT_A_SEARCH:
        advice = _parameter_advice(parameters) or (
            " No URL in it has parameters. If a column has the queries, name it with "
            "log.query_column; if they are posted, log them first."
        )
    lead = "Most often" if reason == commonest else "Its searches were left out"
    return InputError(
        f"{name} has no usable row. {lead}: {reason} ({counted(reasons[reason], 'row')}).{advice}"
    )


def _parameter_advice(seen: Sequence[str]) -> str:
    advice = f" Name the query's URL parameter with log.query_parameter. Found: {', '.join(seen)}."
    return advice if seen else ""


def _way_on(reading: Reading, settings: LogSettings) -> str | None:
    """The setting that says that the queries are meant, unless it is set already."""
    if "query" in reading.columns:
        name = reading.columns["query"]
        return None if settings.query_column else f"log.query_column={shlex.quote(name)}"
    if reading.format in _LISTS:
        return None if settings.format else "log.format=lines"
    by_default = settings.query_parameter == LogSettings().query_parameter
    in_urls = reading.format not in ("slowlog", "counted")
    return "log.query_parameter=NAME, with the parameter's name" if by_default and in_urls else None
