"""Telling a log file's format from its content, and reading it as records."""

import re
from collections.abc import Callable

from tarazu.pipeline.inputs.columns import Columns
from tarazu.pipeline.inputs.delimited import apparent_header, find_header
from tarazu.pipeline.inputs.input_file import InputFile
from tarazu.pipeline.inputs.json_lines import looks_like_json
from tarazu.pipeline.inputs.lines import Line, read_lines
from tarazu.pipeline.inputs.records import Drop, Record, Records
from tarazu.pipeline.inputs.tabular import TABLE_SUFFIXES, binary_table_format, read_rows
from tarazu.pipeline.logs import access, slow, solr
from tarazu.pipeline.logs.requests import NOT_A_SEARCH, parameter, request_record
from tarazu.pipeline.messages.errors import InputError
from tarazu.pipeline.settings.inputs import LogSettings

_USUAL = {
    "query": "user_query query query_text search_query q search_term search_terms search_phrase "
    "search_string search_text keyword keywords queries top_queries search term "
    "phrase پرس‌وجو پرس‌وجوها کوئری عبارت عبارت_جستجو جستجو",
    "request": "request request_uri uri",
    "parameters": "query_string args",
    "body": "request_body req_body body",
    "time": "timestamp time datetime time_iso8601 time_local ts created_at logged_at "
    "searched_at event_time search_time query_time زمان ساعت",
    "date": "date day query_date search_date تاریخ روز",
    "count": "count query_count search_count frequency freq searches total_searches occurrences "
    "total_unique_searches search_volume event_count impressions popularity_score popularity cnt "
    "تعداد",
    "user": "user_id uid user client_id anon_id visitor_id remote_user session_id session "
    "کاربر شناسه_کاربر",
    "forwarded": "x_forwarded_for http_x_forwarded_for forwarded_for xff",
    "address": "ip ip_address client_ip remote_addr remote_ip user_ip address client آی‌پی",
    "agent": "user_agent http_user_agent agent ua",
    "status": "status status_code",
    "action": "action_name",  # with query_id, the mark of a UBI event
    "query_id": "query_id",
}
_NAMED = ("query", "time", "count", "user", "address", "agent", "group")
_ERROR_LOG = re.compile(r"\d{4}/\d\d/\d\d [\d:]{8} \[\w+\] |\[\w{3} \w{3} [\d :.]+\] \[[\w:]+\] ")
_COUNTED = re.compile(r" {2,6}(\d{1,5}) (.*)")  # as `uniq -c` writes
_LOG_LIKE = re.compile(r".{0,200}?(\d\d:\d\d:\d\d|(?<![\d.])(\d{1,3}\.){3}\d{1,3}\b.*\d)")
_UNKNOWN = "a log of an unknown format; if each line is just a query, set log.format=lines"


def _counted_line(line: Line, settings: LogSettings) -> Record:
    count, _, query = line.text.partition(" ")
    return Record(line.number, {"count": count, "query": query})


# A format of one record a line is one module, and one line here.
_LINE_FORMATS: dict[str, Callable[[Line, LogSettings], Record | Drop]] = {
    "access": access.parse_line,
    "solr": solr.parse_line,
    "slowlog": slow.parse_line,
    "lines": lambda line, _: Record(line.number, {"query": line.text}),
    "counted": _counted_line,
    "unknown": lambda line, _: Drop(line.number, _UNKNOWN, unreadable=False),
    "errors": lambda line, _: Drop(line.number, "a server's error log", unreadable=False),
}


def log_columns(settings: LogSettings) -> Columns:
    usual = {role: names.split(" ") for role, names in _USUAL.items()}
    named = {role: [name] for role in _NAMED if (name := getattr(settings, f"{role}_column"))}
    return Columns("log", usual, named, essential=("query", "request", "parameters"))


def detect_format(file: InputFile, settings: LogSettings) -> str:
    if not settings.format and (binary := binary_table_format(file)):
        return binary
    if not settings.format and file.suffix == ".zip":
        raise InputError(f"{file.name} is an archive. Unpack it, or use gzip for each file.")
    if settings.format in ("parquet", "excel"):
        return settings.format
    if (lines := file.first_lines) is None:
        return settings.format or TABLE_SUFFIXES.get(file.suffix, "binary")
    filled = [line for line in lines[:200] if line.strip()]

    def share(pattern: re.Pattern[str]) -> float:
        return sum(bool(pattern.match(line[:20_000])) for line in filled) / max(1, len(filled))

    if share(_ERROR_LOG) > 0.5:
        return "errors"
    if not filled or settings.format:
        return settings.format if settings.format and filled else "lines"
    if share(slow.LINE) > 0.1:
        return "slowlog"
    if looks_like_json(filled):
        return "json"
    if share(access.LINE) > 0.1:
        return "access"
    if share(solr.LINE) > 0.1:
        return "solr"
    header = find_header(lines, log_columns(settings))
    if header and (len(header.names) > 1 or lines[header.line - 1] == filled[0]):
        return "csv"
    tabular = apparent_header(filled) or (header and file.suffix in TABLE_SUFFIXES)
    if tabular or settings.query_column:
        return "csv"
    # Anything at all passes as a list of queries, so first rule out what merely is not known.
    return "counted" if share(_COUNTED) > 0.9 else "unknown" if share(_LOG_LIKE) > 0.5 else "lines"


def read_records(file: InputFile, format: str, settings: LogSettings) -> Records:
    if format == "binary":
        yield Drop(1, "not a query log: the file is not text", unreadable=False)
    elif parse := _LINE_FORMATS.get(format):
        for line in read_lines(file):
            if isinstance(line, Drop):
                yield line
            elif text := line.text.strip("\x00").strip():
                yield parse(line._replace(text=text), settings)
    else:
        for record in read_rows(file, format, log_columns(settings)):
            yield record if isinstance(record, Drop) else _with_query(record, settings)


def _with_query(record: Record, settings: LogSettings) -> Record | Drop:
    """An access log kept as a table has the query inside its request."""
    fields = record.fields
    if "query" in fields or not fields.keys() & {"request", "parameters"}:
        return record
    text = fields.get("parameters", "")
    if "?" in fields.get("request", "") or not text:
        request, body = fields.get("request", ""), fields.get("body", "")
        return request_record(record.row, request, body, fields, settings)
    if fields.get("body", "").startswith("{"):
        request = f"{fields.get('request', '')}?{text.lstrip('?')}"
        return request_record(record.row, request, fields["body"], fields, settings)
    # Some applications call the query itself `query_string`.
    query = parameter(text.lstrip("?"), settings.query_parameter) if "=" in text else text
    if query is None:
        return Drop(record.row, NOT_A_SEARCH, unreadable=False)
    return Record(record.row, record.fields | {"query": query})
