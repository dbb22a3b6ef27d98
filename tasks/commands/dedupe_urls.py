"""`tarazu dedupe-urls`: keep each URL of some lists once, with its count."""

import argparse
import tempfile
from pathlib import Path

from pipeline.errors import InputError
from tasks.options import add_setting_options, settings_from


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="one URL a line, or a table with a url column"
    )
    parser.add_argument(
        "--out",
        dest="folder",
        type=Path,
        required=True,
        metavar="DIR",
        help="where urls.parquet goes",
    )
    add_setting_options(parser)


def execute(args: argparse.Namespace) -> None:
    import pyarrow as pa

    from pipeline.files import replacing
    from pipeline.inputs.rejected import REJECTED
    from pipeline.inputs.sources import find_sources
    from pipeline.tables import numbers, write_table
    from pipeline.urls.lists import usable_urls
    from pipeline.urls.runner import unique_urls

    settings = settings_from(args).urls
    sources = [source for pattern in args.files for source in find_sources(pattern)]
    try:
        args.folder.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix="scratch-", dir=args.folder)
    except OSError as error:
        raise InputError(f"Cannot write to {args.folder}: {error.strerror}.") from None

    dropped: list[tuple[str, int, str]] = []
    with scratch:
        urls = unique_urls(usable_urls(sources, dropped), settings, Path(scratch.name))
    columns = [[row[at] for row in dropped] for at in range(len(REJECTED))]
    rejected = pa.table(columns, schema=REJECTED).add_column(
        0, "stage", pa.repeat("dedupe-urls", len(dropped))
    )
    for name, table in (("rejected.parquet", rejected), ("urls.parquet", urls)):
        with replacing(args.folder / name) as temporary:
            write_table(table, temporary)

    usable = int(numbers(urls, "count").sum())
    print(f"{len(urls):,} distinct URLs among {usable:,}: {args.folder / 'urls.parquet'}")
    if dropped:
        print(f"{len(dropped):,} unusable, with reasons: {args.folder / 'rejected.parquet'}")
