"""Workers as processes of their own, on a real Redis."""

import json
import os
import shutil
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing

import pandas as pd
import pytest

from tests.redis_server import RedisServer
from tests.website import Answer, Website, gaps, in_turn, page, word

pytestmark = pytest.mark.redis
HOSTS, PAGES, DELAY = 4, 40, 0.05
PERSISTENT = ("--appendonly", "yes")


class Crawl:
    """Made-up sites that link to one another, and commands to crawl them."""

    def __init__(self, work, stack):
        self.work, self.stack, self.gate = work, stack, threading.Event()
        self.gate.set()
        self.sites = [stack.enter_context(closing(Website({}))) for _ in range(HOSTS)]
        for at, site in enumerate(self.sites):
            site.pages["*"] = lambda path, at=at: self._page(at, int(path[1:] or 0))
        (work.path / "log.txt").write_text("\n".join(map(word, range(100))))

    def _page(self, host, number):
        self.gate.wait()
        later = [n for n in (2 * number + 1, 2 * number + 2) if n < PAGES]
        links = [f"{self.sites[(host + step) % HOSTS].url}/{n}" for n in later for step in (0, 1)]
        return page(word(100 * host + number), *links)

    def serve_redis(self, *options):
        self.redis = self.stack.enter_context(RedisServer(self.work.path / "redis", *options))

    def command(self, name, *flags):
        shared = [f"--set=crawl.frontier={self.redis.url}", "--set=crawl.lease_seconds=2"]
        urls = [site.url for site in self.sites]
        return ["crawl", *urls, f"--out=workers/{name}", f"--delay={DELAY}", *shared, *flags]

    def start(self, names, *flags):
        workers = [self.work.start(*self.command(name, *flags)) for name in names]
        for worker in workers:
            self.stack.callback(worker.communicate)
            self.stack.callback(worker.kill)
        return workers

    def start_together(self, names, *flags):
        """No page is served until all have joined."""
        self.gate.clear()
        workers = self.start(names, *flags)
        wait_until(lambda: any(site.requests for site in self.sites))
        wait_until(lambda: f"Workers: {len(names)}." in self.status())
        self.gate.set()
        return workers

    def status(self):
        return self.work.tarazu("crawl", "--status", f"--set=crawl.frontier={self.redis.url}").out

    def requests(self):
        return Counter(
            (site.port, request.path) for site in self.sites for request in site.requests
        )

    def corpus(self, docs="workers"):
        self.work.run("--docs", docs, "--log", "log.txt", "--out", "build", "--strategy", "hash")
        return list(
            self.work.table("documents", "build")[["doc_id", "text"]].itertuples(index=False)
        )

    def single_corpus(self):
        shutil.rmtree(self.work.path / "single", ignore_errors=True)
        self.work.tarazu("crawl", *(site.url for site in self.sites), "--out=single", "--delay=0")
        return self.corpus("single")


@pytest.fixture
def crawl(work):
    with ExitStack() as stack:
        yield Crawl(work, stack)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def ends(worker, status=0):
    errors = worker.communicate(timeout=120)[1]
    assert worker.returncode == status, errors
    return errors


def test_workers_fetch_each_url_once_and_keep_to_each_hosts_wishes(crawl):
    crawl.serve_redis()
    slow, busy = crawl.sites[:2]
    slow.pages["/robots.txt"] = Answer(200, b"User-agent: *\nCrawl-delay: 0.1")
    busy.pages["/7"] = in_turn(Answer(429, headers={"Retry-After": "1"}), busy.pages["*"]("/7"))
    for worker in crawl.start_together("abc"):
        ends(worker)
    assert [url for url, count in crawl.requests().items() if count > 1] == [(busy.port, "/7")]
    assert min(gaps(slow)) >= 0.1
    assert gaps(busy)[[request.status for request in busy.requests].index(429)] >= 1
    shares = [
        len(pd.read_parquet(path)) for path in crawl.work.path.glob("workers/*/documents.parquet")
    ]
    assert sum(shares) == HOSTS * PAGES > max(shares)
    assert "0 waiting and 0 leased" in crawl.status()
    assert crawl.corpus() == crawl.corpus("workers/*/documents.parquet") == crawl.single_corpus()


def test_connections_and_max_pages_hold_across_workers(crawl):
    crawl.serve_redis()
    for site in crawl.sites:
        site.latency = 0.05
    for worker in crawl.start_together("abc", "--delay=0", "--max-pages=90"):
        ends(worker)
    assert max(site.most_open for site in crawl.sites) == 2
    assert len(crawl.corpus()) == sum(site.fetched().total() for site in crawl.sites) == 90
    crawl.work.tarazu(*crawl.command("d"))
    assert (
        len(crawl.corpus()) == sum(site.fetched().total() for site in crawl.sites) == HOSTS * PAGES
    )


def test_a_killed_worker_and_a_restart_of_redis_cost_nothing_but_open_requests(crawl):
    crawl.serve_redis(*PERSISTENT, "--appendfsync", "always")
    killed, *others = crawl.start_together("abc")
    wait_until(lambda: crawl.requests().total() > 50)
    killed.kill()
    wait_until(lambda: crawl.requests().total() > 80)
    crawl.redis.kill()
    time.sleep(3)  # longer than a lease
    crawl.redis.start()
    for worker in others:
        assert "waiting up to" in ends(worker)
    assert crawl.requests().total() <= len(crawl.requests()) + HOSTS
    assert min(min(gaps(site)) for site in crawl.sites) >= DELAY
    assert crawl.corpus() == crawl.single_corpus()


@pytest.mark.parametrize("kept", ["nothing", "a snapshot"])
def test_a_redis_that_forgets_costs_requests_and_no_page(crawl, kept):
    import redis

    crawl.serve_redis()
    workers = crawl.start_together("ab")
    wait_until(lambda: crawl.requests().total() > 30)
    if kept == "a snapshot":
        with redis.Redis.from_url(crawl.redis.url) as client:
            client.save()
    wait_until(lambda: crawl.requests().total() > 80)
    crawl.redis.kill()
    crawl.redis.start()
    assert any("has lost some or all" in errors for errors in list(map(ends, workers)))
    assert crawl.corpus() == crawl.single_corpus()


def test_workers_stop_when_redis_stays_away_and_go_on_later(crawl):
    crawl.serve_redis(*PERSISTENT)
    [worker] = crawl.start("a", "--set=crawl.reconnect_seconds=1")
    wait_until(lambda: crawl.requests().total() > 60)
    crawl.redis.kill()
    assert f"{crawl.redis.url} does not answer" in ends(worker, status=1).splitlines()[-1]
    assert len(crawl.corpus()) > 40
    crawl.redis.start()
    crawl.work.tarazu(*crawl.command("b"))
    assert crawl.requests().total() < len(crawl.requests()) + 20
    assert crawl.corpus() == crawl.single_corpus()


def test_the_corpus_has_the_newest_version_whoever_read_it(crawl):
    crawl.serve_redis()
    work, site = crawl.work, crawl.sites[0]
    work.tarazu(*crawl.command("a", "--delay=0"))
    original = site.pages["*"]("/31")
    site.pages |= {"/30": Answer(404), "/31": page("rewritten"), "/32": Answer(500)}
    work.tarazu(*crawl.command("b", "--delay=0", "--refresh", "--set=crawl.retries=0"))
    texts = dict(crawl.corpus())
    assert texts[f"{site.url}/31"] == "rewritten"
    assert f"{site.url}/30" not in texts and f"{site.url}/32" in texts
    assert len(pd.read_parquet(work.path / "workers/b/documents.parquet")) == 1

    site.pages = {"*": site.pages["*"], "/30": Answer(404), "/31": original}
    for name in "ab":
        work.tarazu(*crawl.command(name, "--delay=0", "--refresh"))
    assert pd.read_parquet(work.path / "workers/b/documents.parquet").empty
    assert crawl.corpus() == crawl.single_corpus()
    assert json.loads(work.tarazu("inspect", "workers", "--json").out)["as"] == "docs"
    refused = work.run("--docs", "workers/b", "--log", "log.txt", status=2)
    assert "every worker's folder" in refused.err


def test_a_worker_with_another_scope_is_refused(crawl):
    crawl.serve_redis()
    work = crawl.work
    work.tarazu(*crawl.command("a", "--max-pages=5"))
    asked = crawl.requests()
    for other in ("--scope=.example", "--set=urls.tracking_parameters=x"):
        assert "--new-scope" in work.tarazu(*crawl.command("b", other), status=2).err
    crawl.sites.pop()
    assert "other start URLs" in work.tarazu(*crawl.command("b"), status=2).err
    assert crawl.requests() <= asked
    assert (
        "Choose another --out"
        in work.tarazu("crawl", crawl.sites[0].url, "--out=workers/a", status=2).err
    )


def test_the_password_reaches_no_file_or_message(crawl, monkeypatch):
    secret = "p@ss/w0rd"
    crawl.serve_redis("--requirepass", secret)
    work, said = crawl.work, []
    in_url = crawl.redis.url.replace("//", f"//:{secret}@")
    said.append(work.tarazu(*crawl.command("a", f"--set=crawl.frontier={in_url}"), status=2))
    for wrong in ("", f"not {secret}"):
        monkeypatch.setenv("TARAZU_REDIS_PASSWORD", wrong)
        said.append(work.tarazu(*crawl.command("a"), status=2))
    assert all("TARAZU_REDIS_PASSWORD" in result.err for result in said)
    monkeypatch.setenv("TARAZU_REDIS_PASSWORD", secret)
    said.append(work.tarazu(*crawl.command("a", "--max-pages=5")))
    assert len(crawl.corpus()) == 5
    assert secret not in str(said)
    files = filter(os.path.isfile, work.path.rglob("*"))
    assert not [path for path in files if secret.encode() in path.read_bytes()]


def test_a_worker_leaves_when_its_time_is_up_and_status_shows_those_at_work(crawl):
    crawl.serve_redis()
    [stays] = crawl.start("a", "--delay=0.15")
    wait_until(lambda: crawl.requests().total() > 30)
    status = crawl.status()
    assert "workers/a" in status and "Pace: 0.0" not in status and " 0 waiting" not in status
    assert "Still waiting" in crawl.work.tarazu(*crawl.command("b", "--max-seconds=0.5")).out
    ends(stays)
    assert min(min(gaps(site)) for site in crawl.sites) >= 0.15
    assert len(crawl.corpus()) == HOSTS * PAGES


def test_a_worker_whose_time_is_up_closes_the_night_if_the_others_are_dead(crawl):
    crawl.serve_redis()
    [killed] = crawl.start("a")
    wait_until(lambda: crawl.requests().total() > 30)
    killed.kill()
    assert "has not ended" in crawl.work.run("--docs", "workers", "--log", "log.txt").err
    crawl.work.tarazu(*crawl.command("b", "--max-seconds=0.1"))
    assert "The last crawl has ended." in crawl.status()
    assert "has not ended" not in crawl.work.run("--docs", "workers", "--log", "log.txt").err


def test_the_workers_of_two_crawls_make_one_corpus(crawl):
    crawl.serve_redis()
    for night in range(2):
        for database, site in enumerate(crawl.sites[:2]):
            site.pages = {
                "/": page(word(database), "/a"),
                "/a": page(word(10 * night + database + 2)),
            }
            shared = f"--set=crawl.frontier={crawl.redis.url[:-1]}{database}"
            out = f"--out=workers/{database}-{night}"
            crawl.work.tarazu("crawl", site.url, out, "--delay=0", "--refresh", shared)
    assert sorted(text for _, text in crawl.corpus()) == sorted(map(word, (0, 1, 12, 13)))


def test_a_new_crawl_checks_its_workers_old_pages_and_keeps_a_retired_workers(crawl):
    crawl.serve_redis()
    for worker in crawl.start_together("ab", "--delay=0"):
        ends(worker)
    [leader] = (path.parent for path in crawl.work.path.glob("workers/*/skipped_urls.parquet"))
    own = set(pd.read_parquet(leader / "documents.parquet")["doc_id"])
    before = {url for url, _ in crawl.corpus()}
    crawl.redis.kill()
    crawl.redis.start()
    for site in crawl.sites:
        site.pages = {}
    crawl.work.tarazu(*crawl.command(leader.name, "--delay=0"))
    homes = {f"{site.url}/" for site in crawl.sites}
    shutil.rmtree(crawl.work.path / "build")  # a corpus that loses over half is not published
    assert {url for url, _ in crawl.corpus()} == before - own - homes
