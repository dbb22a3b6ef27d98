"""The `tarazu` command."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence
from importlib import metadata
from typing import NoReturn

from pipeline.errors import InputError, TarazuError
from pipeline.terminal import printable

# Each is the module of that name in tasks.commands, imported only when it is asked for.
COMMANDS = {
    "demo": "Run the whole build on made-up sample data.",
    "run": "Run the nightly build, or one stage and whatever stale stage it needs.",
    "status": "Say which stages are fresh, and why the others are not.",
    "show": "List a build's tables, or print one.",
    "builds": "List the builds of a folder.",
    "rollback": "Make an earlier build current, and the next one's parent.",
    "sweep": "Run the paper's experiments on your data.",
    "analyze": "Print the terms of each line of standard input.",
    "dedupe-urls": "Keep one URL for each canonical key.",
    "export": "Get the plan into OpenSearch, Elasticsearch or Solr.",
    "search": "Search the current build's indexes.",
    "serve": "Serve the indexes as an API and a search page.",
    "replay": "Time the held-out queries on real indexes, against hashing.",
    "crawl": "Crawl sites into a folder that `run --docs` accepts.",
    "size": "Size a crawler with queueing and revisit models.",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # cron's locale may be ASCII
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        _execute(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except TarazuError as error:
        return _fail(str(error), error.exit_status)
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        return _fail(str(error), 1)
    except KeyboardInterrupt:
        return _fail("Interrupted.", 130)
    return 0


def _execute(argv: list[str]) -> None:
    parser = _Parser(
        prog="tarazu",
        description="Place documents on a search engine's shards so that none is the slow one.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=metadata.version("tarazu"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if argv[:1] == [name]:
            module = importlib.import_module(f"tasks.commands.{name.replace('-', '_')}")
            module.configure(command)
            command.set_defaults(execute=module.execute)
    args = parser.parse_args(argv)
    args.execute(args)


def _fail(message: str, status: int) -> int:
    print(f"tarazu: {printable(message)}", file=sys.stderr)
    return status
