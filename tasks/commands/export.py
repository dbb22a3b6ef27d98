"""`tarazu export`."""

import argparse
import importlib
import json
import math
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.errors import InputError
from pipeline.export.targets import TARGETS
from pipeline.plurals import counted, documents_on
from tasks.options import add_setting_options, settings_from, store_of
from tasks.progress import say
from tasks.store.builds import INTERNAL, Build
from tasks.store.folder import Store

if TYPE_CHECKING:
    from pipeline.export.plan import Plan

_LIVE = ("opensearch", "elasticsearch")
_SAVED_INDEX = f"{INTERNAL}/index.json"
_CREDENTIALS = (
    "Credentials come from TARAZU_ENGINE_USER and TARAZU_ENGINE_PASSWORD, or from "
    "TARAZU_ENGINE_API_KEY. TARAZU_ENGINE_CA_FILE names a certificate authority of your own."
)
# Each flag, and the one without which it means nothing.
_NEEDS = (
    ("url", "index"),
    ("index", "url"),
    ("alias", "url"),
    ("moves", "url"),
    ("apply", "moves"),
    ("undo", "moves"),
    ("rate", "url"),
    ("aws_region", "url"),
)


def configure(parser: argparse.ArgumentParser) -> None:
    engines = parser.add_subparsers(dest="engine", required=True)
    for engine in TARGETS:
        live = engine in _LIVE
        summary = "Write the plan as files" + ", load a new index, or make the moves" * live + "."
        command = engines.add_parser(
            engine,
            help=summary,
            description=summary,
            epilog=_CREDENTIALS if live else None,
            allow_abbrev=False,
        )
        add_setting_options(command, "out")
        command.add_argument("--build", type=int, metavar="N", help="Default: the current build.")
        command.add_argument("--to", metavar="FOLDER", required=not live, help="Write files here.")
        command.add_argument(
            "--reroute", action="store_true", help="Let routing values of your own be replaced."
        )
        if live:
            _add_cluster_options(command, "The new index; with --moves, the live one.", False)
            mode = command.add_mutually_exclusive_group()
            mode.add_argument("--alias", metavar="NAME", help="Move this alias to the new index.")
            mode.add_argument("--moves", action="store_true", help="Show the moves to be made.")
            command.add_argument("--apply", action="store_true", help="With --moves: make them.")
            command.add_argument(
                "--undo", action="store_true", help="With --moves: put the moved documents back."
            )
            command.add_argument(
                "--rate", type=_rate, metavar="N", help="Write at most N documents a second."
            )
    summary = "Save an OpenSearch or Elasticsearch index as a folder for `run --docs`."
    command = engines.add_parser(
        "dump", help=summary, description=summary, epilog=_CREDENTIALS, allow_abbrev=False
    )
    _add_cluster_options(command, "The index, or an alias of it.", True)
    command.add_argument("--to", metavar="FOLDER", required=True, help="Write the dump here.")


def _add_cluster_options(parser: argparse.ArgumentParser, index: str, required: bool) -> None:
    parser.add_argument("--url", required=required, help="The cluster, as https://HOST:9200.")
    # `args.index` is taken: it is the flag of `tarazu run` that builds local indexes.
    parser.add_argument("--index", dest="index_name", metavar="NAME", required=required, help=index)
    parser.add_argument(
        "--aws-region", metavar="REGION", help="Sign requests for Amazon OpenSearch Service."
    )


def _rate(text: str) -> float:
    with suppress(ValueError):
        if 0.001 <= float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"takes a number of documents a second, above 0, not {text!r}")


def execute(args: argparse.Namespace) -> None:
    from tasks.commands import export_cluster

    _check_flags(args)
    to = Path(args.to).expanduser() if args.to else None
    if to and args.engine == "dump":
        export_cluster.dump_index(args, to)
        return
    settings = settings_from(args)
    store = store_of(settings)
    build = _chosen_build(store, args.build)
    if to and to.resolve().is_relative_to(build.path.parent):
        raise InputError(f"{to} lies among the builds, which never change. Choose another --to.")
    plan = _plan_of(build, settings.cluster.index_file)
    if getattr(args, "url", None):
        export_cluster.export(args, store, build, plan, to)
        return
    target = importlib.import_module(TARGETS[args.engine])
    for caution in target.write_files(plan, to, args.engine, args.reroute):
        say(caution)
    store.pin("exported", build)
    print(f"Build {build.number}: {documents_on(len(plan.assignment), plan.shards)}.")
    print(f"Output: {to}")


def _check_flags(args: argparse.Namespace) -> None:
    given = {name.removesuffix("_name") for name, value in vars(args).items() if value}
    for flag, needed in _NEEDS:
        if flag in given and needed not in given:
            raise InputError(f"--{flag.replace('_', '-')} needs --{needed}.")
    if not given & {"to", "url"} or (args.engine == "dump" and not given >= {"to", "url"}):
        raise InputError("Give --to for files, or --url and --index for a cluster.")


def _chosen_build(store: Store, number: int | None) -> Build:
    if number is None:
        return store.require_current()
    if number not in (paths := store.build_paths()):
        raise InputError(f"{store.root} has no build {number}. `tarazu builds` lists them.")
    return Build.open(paths[number])


def _plan_of(build: Build, index_file: str) -> "Plan":
    from pipeline.corpus.packs import PACKS, ROWS, Corpus
    from pipeline.export.plan import Plan

    facts, read = build.facts("placement"), build.facts("documents")
    build.checked(f"{INTERNAL}/{PACKS}")
    plan = Plan(
        build=build.number,
        run=build.manifest["run"],
        shards=facts["shards"],
        routing_shards=facts["routing_shards"],
        assignment=build.table("assignment"),
        moves=build.table("moves") if facts["start"] else None,
        documents=build.checked("documents.parquet"),
        corpus=Corpus.open(build.checked(f"{INTERNAL}/{ROWS}").parent),
        dumped=read["dump"],
        saved_index=_saved_index(build, index_file) if read["dump"] else None,
    )
    rows = build.manifest["stages"]["documents"]["rows_in"] - bool(read["index_layout"])
    if plan.dumped and (dropped := rows - len(plan.assignment)):
        say(
            f"The plan leaves out {counted(dropped, 'row')} of the dump, and so would a new index. "
            "See `tarazu show rejected` and `tarazu show duplicates`."
        )
    return plan


def _saved_index(build: Build, index_file: str) -> Any:
    from pipeline.inputs.lines import read_text
    from pipeline.inputs.sources import Source

    if not index_file and not build.has(_SAVED_INDEX):
        return None
    path = Path(index_file).expanduser() if index_file else build.checked(_SAVED_INDEX)
    try:
        return json.loads(read_text(Source.of(path)))
    except ValueError as error:
        raise InputError(f"{path} is not an index's definition in JSON: {error}.") from None
