"""The URLs in a sitemap: XML, an index of other sitemaps, or plain text, with or without gzip."""

from datetime import UTC, datetime
from typing import NamedTuple
from xml.etree import ElementTree

from tarazu.pipeline.inputs.compression import DAMAGED, decompress_body
from tarazu.pipeline.inputs.encoding import decode_page
from tarazu.pipeline.urls.key import web_url

# The protocol's own limits.
MAX_BYTES = 50 * 1024 * 1024
MAX_ENTRIES = 50_000


class Entry(NamedTuple):
    url: str
    is_sitemap: bool = False
    modified: float | None = None


def read_sitemap(body: bytes, url: str) -> list[Entry]:
    """The entries up to the first fault, if there is one."""
    try:
        body, _ = decompress_body(body, "gzip", MAX_BYTES)
    except DAMAGED:
        return []
    text = decode_page(body).lstrip()
    if not text.startswith("<"):
        lines = text.splitlines()[:MAX_ENTRIES]
        return [Entry(listed) for listed in map(web_url, lines) if listed]
    if "<!ENTITY" in text:  # no sitemap needs one, and a few can expand to gigabytes
        return []
    parser: ElementTree.XMLPullParser = ElementTree.XMLPullParser()  # type: ignore[type-arg]
    parser.feed(text)
    entries: list[Entry] = []
    try:
        for *_, element in parser.read_events():
            if isinstance(element, ElementTree.Element) and (entry := _entry(element, url)):
                entries.append(entry)
    except ElementTree.ParseError:
        pass
    return entries[:MAX_ENTRIES]


def _entry(element: ElementTree.Element, base: str) -> Entry | None:
    kind = element.tag.rpartition("}")[2]
    location = element.findtext("{*}loc") if kind in ("url", "sitemap") else None
    if not (location and (url := web_url(location, base))):
        return None
    return Entry(url, kind == "sitemap", _timestamp(element.findtext("{*}lastmod") or ""))


def _timestamp(text: str) -> float | None:
    try:
        moment = datetime.fromisoformat(text.strip())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
