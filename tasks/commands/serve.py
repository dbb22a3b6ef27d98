"""`tarazu serve`."""

import argparse

from tarazu.pipeline.search import web
from tarazu.pipeline.search.query_log import QueryLog
from tarazu.pipeline.search.reloading import ReloadingSearcher, ServedBuild
from tarazu.tasks.options import settings_from, store_of
from tarazu.tasks.progress import say
from tarazu.tasks.store.builds import MANIFEST
from tarazu.tasks.store.indexes import open_searcher


def execute(args: argparse.Namespace) -> None:
    store = store_of(settings_from(args))

    def load() -> ServedBuild:
        build = store.require_current()
        return ServedBuild(build.number, open_searcher(build))

    live = ReloadingSearcher(store.current_path / MANIFEST, load, say)
    log = QueryLog(args.query_log.expanduser(), say) if args.query_log else None
    with web.listen(args.host, args.port) as listener:
        print(f"Serving build {live.served().build} at {web.address_of(listener)}", flush=True)
        web.serve(web.application(live, log), listener)
