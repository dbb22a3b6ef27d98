"""One night's crawl: queue what is due, run the robots, and write the corpus."""

import asyncio
import sqlite3
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from aiohttp.abc import AbstractResolver

from tarazu.pipeline.crawl import corpus, revisits, state
from tarazu.pipeline.crawl.fetch import open_session
from tarazu.pipeline.crawl.fleet import choose_fleet
from tarazu.pipeline.crawl.frontier import Discovery, Frontier
from tarazu.pipeline.crawl.history import History
from tarazu.pipeline.crawl.loop import CrawlLoop
from tarazu.pipeline.crawl.outages import Outages
from tarazu.pipeline.crawl.parser import Parser
from tarazu.pipeline.crawl.popularity import read_popularity
from tarazu.pipeline.crawl.scope import Scope
from tarazu.pipeline.inputs.sources import CRAWL_MARKER
from tarazu.pipeline.messages.errors import TarazuError
from tarazu.pipeline.settings import Settings
from tarazu.pipeline.sizing.rates import Rates, known_rates
from tarazu.pipeline.storage.files import write_json

_SECONDS_BETWEEN_PROGRESS = 30


@dataclass(frozen=True)
class Summary:
    """What `crawl.json` holds."""

    documents: int
    visits: dict[str, int]  # of this crawl, by what came of them
    skipped: dict[str, int]  # known URLs that are not in the corpus, by reason
    hosts_left: dict[str, str]  # for a later crawl, with the reason
    hosts_down: list[str]  # those of them whose answers were undone
    waiting: int
    requests: int
    seconds: float
    robots: int
    most_robots: int
    longest_queue: int
    pages_with_history: int
    freshness: float | None
    age_days: float | None


def run_crawl(
    settings: Settings,
    home: Path,
    out: Path,
    say: Callable[[str], None] = lambda _: None,
    *,
    refresh: bool = False,
    clock: Callable[[], float] = time.time,
    resolver: AbstractResolver | None = None,
) -> Summary:
    """Crawl with the state kept in `home`, and write the tables to `out`.

    `refresh` makes every page due. Tests give their own `clock` and DNS `resolver`.
    """
    scope = Scope(settings.crawl.start_urls, settings.crawl.scope)
    popularity = read_popularity(settings.crawl.popularity, settings.urls)
    home.mkdir(parents=True, exist_ok=True)
    with state.open_state(home) as db:
        now, started = clock(), time.perf_counter()
        began = state.begin_crawl(db, now)
        frontier, history = Frontier(db, settings, scope, popularity), History(db, clock)
        outages = Outages(db, frontier, settings.crawl.outage_days)
        if began == now:  # an earlier night's crawl may have been killed before it judged
            outages.judge(now, Counter())
        for url in scope.start_urls:
            frontier.add(url, Discovery(), sitemap=url.endswith((".xml", ".xml.gz")))
        frontier.review()
        due_by = replace(settings.crawl, max_revisit_days=0) if refresh else settings.crawl
        revisits.mark_due(db, due_by, began)
        frontier.wake_all()
        db.commit()

        fleet = choose_fleet(settings, _measured_rates(db, settings))
        parser = Parser(db, frontier, history, outages, began, settings.crawl.max_redirects)
        loop = CrawlLoop(db, settings, scope, frontier, history, parser, fleet, clock)
        asyncio.run(_run(loop, settings, scope, resolver, say))
        down = outages.judge(clock(), history.counts)
        revisits.forget_old_visits(db)
        db.commit()

        left = {host.name: host.left for host in loop.hosts.values() if host.left} | down
        limit = f"crawl.max_{'seconds' if loop.out_of_time else 'pages'} was reached"
        plan = revisits.plan_revisits(db, settings.crawl)
        corpus.write_revisits(db, plan, out / "revisits.parquet")
        corpus.write_timings(db, out / "timings.parquet")
        fresh, age = (
            plan.estimates(1 / settings.crawl.revisit_days) if len(plan.ids) else (None, None)
        )
        summary = Summary(
            documents=corpus.write_documents(db, out / "documents.parquet"),
            visits={kind: history.counts[kind] for kind in History.KINDS},
            skipped=corpus.write_skipped(db, out / "skipped_urls.parquet", left, limit),
            hosts_left=left,
            hosts_down=list(down),
            waiting=db.execute("SELECT count(*) FROM urls WHERE pending").fetchone()[0],
            requests=loop.requests,
            seconds=round(time.perf_counter() - started, 3),
            robots=fleet.first,
            most_robots=fleet.most,
            longest_queue=loop.longest_queue,
            pages_with_history=int(np.isfinite(plan.change_rates).sum()),
            freshness=fresh,
            age_days=age,
        )
        write_json(out / CRAWL_MARKER, {"format_version": state.FORMAT_VERSION} | asdict(summary))
        state.end_night(db)
    if loop.requests and not (loop.replies or summary.documents):
        why = "; ".join(f"{host}: {reason}" for host, reason in left.items()) or limit
        raise TarazuError(f"No server answered. {why}. Check the start URLs and the network.")
    return summary


async def _run(
    loop: CrawlLoop,
    settings: Settings,
    scope: Scope,
    resolver: AbstractResolver | None,
    say: Callable[[str], None],
) -> None:
    async with open_session(settings.crawl, scope.start_hosts, resolver) as session:
        progress = asyncio.create_task(_report_progress(loop, say))
        await loop.run(session)
        progress.cancel()


async def _report_progress(loop: CrawlLoop, say: Callable[[str], None]) -> None:
    while True:
        await asyncio.sleep(_SECONDS_BETWEEN_PROGRESS)
        say(f"crawl: {loop.requests:,} requests so far")


def _measured_rates(db: sqlite3.Connection, settings: Settings) -> Rates | None:
    rows = db.execute("SELECT fetch_seconds, parse_seconds FROM timings")
    fetch, parse = np.fromiter(rows, np.dtype((float, 2))).T
    return known_rates(settings.sizing, fetch, parse)
