import socket
import time
from itertools import cycle
from types import SimpleNamespace

import pytest
from aiohttp.abc import AbstractResolver

from tarazu.pipeline.crawl.local.crawl import crawl_alone
from tarazu.pipeline.crawl.run import Run
from tarazu.pipeline.crawl.shared.merge import with_workers_merged
from tarazu.pipeline.crawl.shared.worker import crawl_as_worker
from tarazu.pipeline.inputs.sources import find_sources
from tarazu.pipeline.settings import Settings
from tarazu.pipeline.storage.cache import Cache
from tarazu.pipeline.storage.tables import read_table
from tests.redis_server import RedisServer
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


@pytest.fixture(params=["sqlite", pytest.param("redis", marks=pytest.mark.redis)])
def frontier_url(request, tmp_path):
    """The setting `crawl.frontier`, for each of the two stores."""
    if request.param == "sqlite":
        yield ""
        return
    with RedisServer(tmp_path / "redis") as server:
        yield server.url


@pytest.fixture
def run(tmp_path, frontier_url):
    """Crawl a site on a given day, and return the tables with that site's URLs as paths.

    On Redis, three workers take turns at the nights, so that each finds what another stored.
    """
    workers = cycle(tmp_path / "workers" / name for name in "abc")

    def night(site, day=0, start=None, buffer=20, max_robots=None, new_scope=False, **keys):
        given = {"start_urls": start or site.url, "delay": 0, "retries": 0} | keys
        sizing = {"buffer": buffer, "max_robots": max_robots}
        texts = {f"crawl.{key}": str(value) for key, value in given.items()}
        texts |= {f"sizing.{key}": str(value or "") for key, value in sizing.items()}
        settings = Settings().updated(texts | {"crawl.frontier": frontier_url})

        def column(path, name):
            rows = read_table(path).to_pylist()
            return {row["url"].removeprefix(site.url): row[name] for row in rows}

        out = next(workers) if frontier_url else tmp_path
        out.mkdir(parents=True, exist_ok=True)
        clock, resolver = lambda: time.time() + day * 86_400, EverythingIsLoopback()
        crawl = Run(settings, out, clock=clock, resolver=resolver)
        summary = crawl_as_worker(crawl, new_scope) if frontier_url else crawl_alone(crawl, out)
        sources = find_sources(str(out.parent if frontier_url else out))
        [corpus] = with_workers_merged(sources, Cache(tmp_path / "merged"), pytest.fail)
        return SimpleNamespace(
            summary=summary,
            texts=column(corpus.path, "text"),
            times=column(corpus.path, "time"),
            skipped=column(out / "skipped_urls.parquet", "reason"),
            intervals=column(out / "revisits.parquet", "interval_days"),
        )

    return night
