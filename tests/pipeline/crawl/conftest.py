import socket
import time
from types import SimpleNamespace

import pytest
from aiohttp.abc import AbstractResolver

from tarazu.pipeline.crawl.local.crawl import crawl_alone
from tarazu.pipeline.crawl.run import Run
from tarazu.pipeline.settings import Settings
from tarazu.pipeline.storage.tables import read_table
from tests.website import Website


class EverythingIsLoopback(AbstractResolver):
    """No test asks real DNS, or reaches anything but its own servers."""

    async def resolve(self, host, port=0, family=socket.AF_INET):
        found = {"hostname": host, "host": "127.0.0.1", "port": port, "family": socket.AF_INET}
        return [found | {"proto": 0, "flags": 0}]

    async def close(self):
        pass


@pytest.fixture
def serve():
    sites = []

    def start(pages, **options):
        sites.append(Website(pages, **options))
        return sites[-1]

    yield start
    for site in sites:
        site.close()


@pytest.fixture
def run(tmp_path):
    """Crawl a site on a given day, and return the tables with that site's URLs as paths."""

    def night(site, day=0, start=None, buffer=20, max_robots=None, new_scope=False, **keys):
        given = {"start_urls": start or site.url, "delay": 0, "retries": 0} | keys
        sizing = {"buffer": buffer, "max_robots": max_robots}
        texts = {f"crawl.{key}": str(value) for key, value in given.items()}
        settings = Settings().updated(
            texts | {f"sizing.{k}": str(v or "") for k, v in sizing.items()}
        )

        def column(table, name):
            rows = read_table(tmp_path / f"{table}.parquet").to_pylist()
            return {row["url"].removeprefix(site.url): row[name] for row in rows}

        clock, resolver = lambda: time.time() + day * 86_400, EverythingIsLoopback()
        summary = crawl_alone(Run(settings, tmp_path, clock=clock, resolver=resolver), tmp_path)
        return SimpleNamespace(
            summary=summary,
            texts=column("documents", "text"),
            times=column("documents", "time"),
            skipped=column("skipped_urls", "reason"),
            intervals=column("revisits", "interval_days"),
        )

    return night
