"""`tarazu show`."""

import argparse
import sys
from pathlib import Path

from pipeline.errors import InputError
from pipeline.terminal import text_table
from tasks.options import add_setting_options, settings_from, store_of
from tasks.store.folder import Store


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", nargs="?", metavar="TABLE", help="Without it, list the tables.")
    add_setting_options(parser, "out")
    parser.add_argument("--latest", action="store_true", help="Read stages' newest outputs.")
    parser.add_argument("--rows", type=int, metavar="N", help="Default: 20, or all with --csv.")
    parser.add_argument("--csv", action="store_true", help="Write the rows as CSV.")


def execute(args: argparse.Namespace) -> None:
    from pipeline.viewing import count_rows, preview, write_csv

    store = store_of(settings_from(args))
    tables = _latest(store) if args.latest else _published(store)
    if args.rows is not None and args.rows < 0:
        raise InputError(f"--rows must be at least 0, not {args.rows}.")
    if not args.table:
        rows = [[name, f"{count_rows(path):,}"] for name, path in sorted(tables.items())]
        print(text_table([["table", "rows"], *rows]))
        return
    name = args.table.removesuffix(".parquet").replace("-", "_")
    if name not in tables:
        raise InputError(f"There is no table {name!r}. There are: {', '.join(sorted(tables))}.")
    if args.csv:
        write_csv(tables[name], args.rows, sys.stdout)
    else:
        print(preview(tables[name], 20 if args.rows is None else args.rows))


def _published(store: Store) -> dict[str, Path]:
    return {path.stem: path for path in store.require_current().path.glob("*.parquet")}


def _latest(store: Store) -> dict[str, Path]:
    """Where several stages write a table of one name, the last to run has it."""
    shelves = [shelf for shelf in store.shelves() if shelf.latest()]
    if not shelves:
        raise InputError(f"{store.root} holds no stage's output. Make some with `tarazu run`.")
    outputs = [shelf.latest() for shelf in sorted(shelves, key=lambda shelf: shelf.latest_time())]
    return {path.stem: path for out in outputs if out for path in out.path.glob("*.parquet")}
