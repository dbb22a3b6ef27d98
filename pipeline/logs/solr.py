"""Solr's request log, from version 4 on."""

import re

from tarazu.pipeline.inputs.lines import Line
from tarazu.pipeline.inputs.records import UNFINISHED, Drop, Record
from tarazu.pipeline.logs.requests import NOT_A_SEARCH, parameter
from tarazu.pipeline.settings.inputs import LogSettings

LINE = re.compile(r".{0,300}?\b(?:o\.a\.s\.|org\.apache\.solr\.)\w|.{0,500}? path=\S+ params=\{")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?")
_REQUEST = re.compile(r" path=(\S+) params=\{(.*)\}[^{}]* status=(\d+) QTime=\d")
_FIELD = re.compile(r"(?<![^\s(+\-!])([A-Za-z_][\w.]*):(?!//|\s)")
_NOT_SEARCHES = ("/admin", "/update", "/get", "/replication", "/export", "/stream", "/suggest")


def parse_line(line: Line, settings: LogSettings) -> Record | Drop:
    number = line.number
    request = _REQUEST.search(line.text) if " QTime=" in line.text else None
    if not request:  # solr.log also holds start-up notes, commits and stack traces
        return Drop(number, NOT_A_SEARCH if line.ended else UNFINISHED, unreadable=False)
    path, parameters, status = request.groups()
    query = parameter(parameters, settings.query_parameter)
    if query is None or path == "null" or path.startswith(_NOT_SEARCHES):
        return Drop(number, NOT_A_SEARCH, unreadable=False)
    if parameter(parameters, ["isShard"]) == "true":
        return Drop(number, "one shard's copy of a search", unreadable=False)
    if set(_FIELD.findall(query)) - set(settings.text_fields):
        return Drop(number, "engine syntax: a field not in log.text_fields", unreadable=False)
    time = _TIME.search(line.text, 0, 80)
    fields = {"query": _FIELD.sub("", query), "time": time[0] if time else ""}
    return Record(number, fields | {"status": "200" if status == "0" else status})
