"""`tarazu crawl`: crawl into a folder, or bring the crawl that it holds up to date."""

import argparse
from dataclasses import replace
from pathlib import Path

from tarazu.pipeline.crawl.local.crawl import crawl_alone
from tarazu.pipeline.crawl.run import Run, Summary
from tarazu.pipeline.crawl.scope import Scope
from tarazu.pipeline.crawl.state import STATE_FILE
from tarazu.pipeline.messages.errors import InputError
from tarazu.pipeline.messages.plurals import counted
from tarazu.pipeline.messages.terminal import printable
from tarazu.pipeline.settings import Settings
from tarazu.tasks.arguments import CRAWL_FLAGS
from tarazu.tasks.options import settings_from
from tarazu.tasks.progress import say
from tarazu.tasks.store.lock import Lock


def execute(args: argparse.Namespace) -> None:
    settings = _settings(args)

    Scope(settings.crawl.start_urls, settings.crawl.scope)  # a mistyped URL leaves no folder behind
    folder = args.folder.expanduser()
    if not (folder / STATE_FILE).exists() and (taken := next(folder.glob("*.parquet"), None)):
        raise InputError(f"{folder} holds {taken.name} and no crawl. Choose another --out.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = Lock(folder / ".lock")
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
    with lock:
        summary = crawl_alone(Run(settings, folder, say, args.refresh), folder)
    print(_in_words(summary, folder))
    for host, reason in summary.hosts_left.items():
        if host not in summary.hosts_down:
            say(f"{host} was left for a later crawl: {reason}.")


def _settings(args: argparse.Namespace) -> Settings:
    flags = {
        f"crawl.{key}": text for key in CRAWL_FLAGS if (text := getattr(args, key)) is not None
    }
    settings = settings_from(args).updated(flags)
    start_urls = tuple(args.urls) or settings.crawl.start_urls
    if not start_urls:
        raise InputError("Give a URL to start at, or set `start_urls` under [crawl] in luigi.cfg.")
    return replace(settings, crawl=replace(settings.crawl, start_urls=start_urls))


def _in_words(summary: Summary, folder: Path) -> str:
    visits = ", ".join(f"{count:,} {kind}" for kind, count in summary.visits.items())
    lines = [
        f"{counted(summary.documents, 'page')} in {folder / 'documents.parquet'}",
        f"{counted(summary.requests, 'request')} in {summary.seconds:.1f} s: {visits}",
    ]
    if summary.skipped:
        lines.append(f"Not in the corpus, as listed in {folder / 'skipped_urls.parquet'}:")
        lines += [f"{count:>9,}  {reason}" for reason, count in summary.skipped.items()]
    for host in summary.hosts_down:
        lines.append(printable(f"{host} keeps its pages: {summary.hosts_left[host]}."))
    if summary.waiting:
        lines.append(
            f"Still waiting: {counted(summary.waiting, 'URL')}. The same command goes on with them."
        )
    return "\n".join(lines)
