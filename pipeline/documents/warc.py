"""WARC and WET archives: each page that was fetched, and each text converted from one."""

import io
import zlib
from functools import partial
from typing import Any

import brotli
import zstandard
from warcio.archiveiterator import WARCIterator
from warcio.bufferedreaders import ChunkedDataReader

from tarazu.pipeline.documents.pages import too_large
from tarazu.pipeline.html.page import extract_page
from tarazu.pipeline.inputs import limits
from tarazu.pipeline.inputs.encoding import narrow_encoding
from tarazu.pipeline.inputs.records import Drop, Record, Records, Rows, Unparsed
from tarazu.pipeline.inputs.sources import Source
from tarazu.pipeline.inputs.streams import open_bytes
from tarazu.pipeline.messages.errors import InputError, TarazuError

_HTML = ("text/html", "application/xhtml+xml")


def read_warc(source: Source, encoding: str) -> Rows:
    number = 0
    with open_bytes(source) as stream:
        try:
            for number, record in enumerate(WARCIterator(stream), 1):
                yield _document(number, record)
        except (TarazuError, OSError):
            raise
        except Exception:  # warcio fails in many ways on a broken header
            raise InputError(f"{source.name} is damaged after record {number}.") from None


def _document(number: int, record: Any) -> Unparsed | Drop:
    if record.rec_type not in ("response", "resource", "conversion"):
        return Drop(number, "an archive record that is not a page", unreadable=False)
    http, content_type = record.http_headers, record.content_type or ""
    if http:
        if not http.get_statuscode().startswith("2"):
            return Drop(number, "the server did not send the page", unreadable=False)
        content_type = http.get_header("Content-Type") or _HTML[0]
    if not content_type.lower().startswith((*_HTML, "text/plain")):
        return Drop(number, "not HTML or plain text", unreadable=False)
    body = record.raw_stream.read(limits.LINE + 1)
    if len(body) <= limits.LINE and getattr(record.raw_stream, "limit", None):
        return Drop(number, "the record is cut short")
    try:
        body = _decoded(body, http) if http and len(body) <= limits.LINE else body
    except (zlib.error, brotli.error, zstandard.ZstdError):
        return Drop(number, "the page does not decompress")
    if len(body) > limits.LINE:
        return too_large(number)
    url = record.rec_headers.get_header("WARC-Target-URI", "").strip("<>")
    context = (url, content_type, record.rec_type)
    time = record.rec_headers.get_header("WARC-Date")
    return Unparsed(number, body, f"warc {context}", partial(_page, number, body, *context), time)


def _page(number: int, body: bytes, url: str, content_type: str, kind: str) -> Records:
    if content_type.lower().startswith(_HTML):
        page = extract_page(body, url, content_type)
        title, text = page.title, page.text
    else:
        title, text = "", body.decode(narrow_encoding(body), "replace").strip()
        if kind == "conversion" and "\n" in text:  # a WET record starts with the title
            title, text = (part.strip() for part in text.split("\n", 1))
    yield Record(number, {"url": url, "title": title, "text": text})


def _decoded(body: bytes, http: Any) -> bytes:
    """The page as the server meant it, up to just past the limit. warcio's decoder has no limit."""
    if "chunked" in http.get_header("Transfer-Encoding", "").lower():
        body = ChunkedDataReader(io.BytesIO(body)).read()
    most, coding = limits.LINE + 1, http.get_header("Content-Encoding", "").strip().lower()
    if coding.endswith("gzip") and body.startswith(b"\x1f\x8b"):  # some crawlers store it unpacked
        return zlib.decompressobj(31).decompress(body, most)
    if coding == "deflate":
        return zlib.decompressobj(15 if body.startswith(b"x") else -15).decompress(body, most)
    if coding == "br":
        return bytes(brotli.Decompressor().process(body, output_buffer_limit=most))
    if coding == "zstd":
        return zstandard.ZstdDecompressor().stream_reader(body).read(most)
    return body
