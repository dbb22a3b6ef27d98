"""`tarazu serve`."""

import argparse
from pathlib import Path

from pipeline.errors import import_extra
from tasks.options import add_setting_options, settings_from, store_of
from tasks.progress import say
from tasks.stages.indexes import open_engine
from tasks.store.builds import MANIFEST


def configure(parser: argparse.ArgumentParser) -> None:
    add_setting_options(parser, "out")
    parser.add_argument("--host", default="127.0.0.1", help="Default: %(default)s.")
    parser.add_argument(
        "--port", type=int, default=8000, help="0 takes any free one. Default: %(default)s."
    )
    parser.add_argument(
        "--query-log", type=Path, metavar="DIR", help="Log searches there, for `tarazu run --log`."
    )


def execute(args: argparse.Namespace) -> None:
    for module in ("tantivy", "fastapi", "uvicorn"):
        import_extra(module, "search")
    from pipeline.search import web
    from pipeline.search.live import Edition, Live
    from pipeline.search.query_log import QueryLog

    store = store_of(settings_from(args))

    def load() -> Edition:
        build = store.require_current()
        return Edition(build.number, open_engine(build))

    live = Live(store.current_path / MANIFEST, load, say)
    log = QueryLog(args.query_log.expanduser(), say) if args.query_log else None
    with web.listen(args.host, args.port) as listener:
        print(f"Serving build {live.edition().build} at {web.address_of(listener)}", flush=True)
        web.serve(web.application(live, log), listener)
