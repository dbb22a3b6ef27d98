"""The sample documents as a web site with a fixed address, whatever port its server gets."""

import json
import socket
from contextlib import closing, contextmanager
from unittest import mock

from aiohttp.abc import AbstractResolver

from tests.website import Website, page

URL = "http://news.test/"
PAGES = 30


@contextmanager
def sample_site(documents):
    """Serves a home page, and the first documents of a JSON Lines file."""
    rows = [json.loads(line) for line in documents.read_text(encoding="utf-8").splitlines()]
    pages = {f"/{row['id']}": page(row["text"]) for row in rows[: PAGES - 1]}

    class ToTheSite(AbstractResolver):
        async def resolve(self, host, port=0, family=socket.AF_INET):
            address = {"host": "127.0.0.1", "port": site.port, "family": socket.AF_INET}
            return [address | {"hostname": host, "proto": 0, "flags": 0}]

        async def close(self):
            pass

    with (
        closing(Website({"/": page("home", *pages)} | pages)) as site,
        mock.patch("aiohttp.ThreadedResolver", ToTheSite),
    ):
        yield site
