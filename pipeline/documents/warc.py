"""WARC and WET archives: each page that was fetched, and each text converted from one."""

from typing import Any

from pipeline.documents.pages import TOO_LARGE
from pipeline.errors import InputError, TarazuError
from pipeline.inputs import limits
from pipeline.inputs.encoding import narrow_encoding
from pipeline.inputs.records import Drop, Record, Records
from pipeline.inputs.sources import Source
from pipeline.inputs.streams import open_bytes
from pipeline.pages import extract_page

_HTML = ("text/html", "application/xhtml+xml")


def read_warc(source: Source, encoding: str) -> Records:
    from fastwarc.warc import ArchiveIterator

    number = 0
    with open_bytes(source) as stream:
        try:
            for number, record in enumerate(ArchiveIterator(stream, parse_http=False), 1):
                yield _document(number, record)
        except TarazuError:
            raise
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"{source.name} is damaged after record {number}: {error}.") from None


def _document(number: int, record: Any) -> Record | Drop:
    kind = record.headers.get("WARC-Type") or ""
    if kind not in ("response", "resource", "conversion"):
        return Drop(number, "an archive record that is not a page", unreadable=False)
    content_type = record.headers.get("Content-Type") or ""
    length = record.content_length
    if length > limits.LINE:
        return Drop(number, TOO_LARGE, unreadable=False)
    try:
        if record.is_http:
            record.parse_http(auto_decode="all")
            if not 200 <= (record.http_headers.status_code or 0) < 300:
                return Drop(number, "the server did not send the page", unreadable=False)
            content_type = record.http_headers.get("Content-Type") or _HTML[0]
        if not content_type.lower().startswith((*_HTML, "text/plain")):
            return Drop(number, "not HTML or plain text", unreadable=False)
        body = record.reader.read(limits.LINE + 1)
    except (OSError, ValueError, RuntimeError):
        return Drop(number, "the record's content does not decode")
    if len(body) > limits.LINE:
        return Drop(number, TOO_LARGE)
    url = (record.headers.get("WARC-Target-URI") or "").strip("<>")
    fields = {"url": url, "time": record.headers.get("WARC-Date") or ""}
    if content_type.lower().startswith(_HTML):
        page = extract_page(body, url, content_type)
        return Record(number, fields | {"title": page.title, "text": page.text})
    text = body.decode(narrow_encoding(body), "replace").strip()
    # A WET record's first line is the page's title.
    title, _, rest = (
        text.partition("\n") if kind == "conversion" and "\n" in text else ("", "", text)
    )
    return Record(number, fields | {"title": title.strip(), "text": rest})
