"""Files that are one document each: HTML pages and plain texts. A file's name is its id."""

from functools import partial

from tarazu.pipeline.html.page import extract_page
from tarazu.pipeline.inputs import limits
from tarazu.pipeline.inputs.encoding import detect_encoding
from tarazu.pipeline.inputs.lines import bad_bytes, undecoded
from tarazu.pipeline.inputs.records import Drop, Record, Records, Rows, Unparsed
from tarazu.pipeline.inputs.sources import Source
from tarazu.pipeline.inputs.streams import open_bytes


def too_large(row: int) -> Drop:
    return Drop(row, f"the page is larger than {limits.LINE:,} bytes")


def read_html(source: Source, encoding: str) -> Rows:
    if (body := _body(source)) is None:
        yield too_large(1)
    else:
        yield Unparsed(1, body, f"html {source.name}", partial(_page, source.name, body, encoding))


def _page(name: str, body: bytes, encoding: str) -> Records:
    page = extract_page(body, content_type=f"text/html; charset={encoding}" if encoding else None)
    url = page.canonical_url or ""
    yield Record(1, {"id": name, "url": url, "title": page.title, "text": page.text})


def read_plain_text(source: Source, encoding: str) -> Records:
    if (body := _body(source)) is None:
        yield too_large(1)
        return
    text = body.decode(encoding or detect_encoding(source), "tarazu.mark").lstrip("\ufeff")
    text = text.replace("\r\n", "\n").replace("\r", "\n").strip()
    if not text:
        yield Drop(1, "the file is empty", unreadable=False)
    else:
        yield bad_bytes(1) if undecoded(text) else Record(1, {"id": source.name, "text": text})


def _body(source: Source) -> bytes | None:
    with open_bytes(source) as stream:
        body = stream.read(min(source.size, limits.LINE) + 1)
        if len(body) > source.size:  # it is packed; asking for the most at once is slow
            body += stream.read(limits.LINE + 1 - len(body))
    return body if len(body) <= limits.LINE else None
