"""nginx and Apache access logs: the common and combined formats, with or without extra fields."""

import re

from tarazu.pipeline.inputs.lines import Line
from tarazu.pipeline.inputs.records import UNFINISHED, Drop, Record
from tarazu.pipeline.logs.requests import NOT_A_SEARCH, request_record, unescaped_field
from tarazu.pipeline.settings.inputs import LogSettings

_QUOTED = r'"([^"\\]*+(?:\\.[^"\\]*+)*+)"'
LINE = re.compile(rf"(.{{1,500}}?) \[([^\]]{{8,40}})\][^\"]{{1,200}}{_QUOTED} (\d{{3}}|-) (.*)")
_FIELDS = re.compile(_QUOTED)
_ADDRESS = re.compile(
    r"\d{1,3}(?:\.\d{1,3}){3}|(?!\d\d:\d\d:\d\d$)[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]+"
)


def parse_line(line: Line, settings: LogSettings) -> Record | Drop:
    found = LINE.fullmatch(line.text)
    if not line.ended and not (found and line.text.count('"') >= 6 and line.text[-1] == '"'):
        # Servers end every line, so this one is whole only if it reaches the agent's last quote.
        return Drop(line.number, UNFINISHED, unreadable=False)
    if not found:
        return Drop(line.number, "not an access log's line")
    start, time, request, status, rest = found.groups()
    if "?" not in request and "search" not in request:  # most lines, and so decided early
        return Drop(line.number, NOT_A_SEARCH, unreadable=False)
    # Before the time: perhaps a prefix or a host, then the address, the identity and the user.
    words: list[str] = ["", "", *start.replace(",", " ").split()]
    hosts, user = words[:-2], words[-1]
    addresses = [host for host in hosts if _ADDRESS.fullmatch(host)] or hosts[-1:]
    quoted = _FIELDS.findall(rest)
    _, agent, *extras = [*quoted, "", ""]
    body = next((unescaped_field(text) for text in quoted if text.startswith("{")), "")
    forwarded = (extra for extra in extras if _ADDRESS.fullmatch(extra.partition(",")[0].strip()))
    fields = {"time": time, "status": status, "agent": agent, "user": user}
    fields |= {"address": addresses[0] if addresses else "", "forwarded": next(forwarded, "")}
    return request_record(line.number, request, body, fields, settings)
