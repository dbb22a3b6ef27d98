"""`tarazu sweep`."""

import argparse

from pipeline.errors import InputError
from pipeline.terminal import text_table
from tasks.night import Night
from tasks.options import add_setting_options, build_settings, given_settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "experiments",
        nargs="*",
        metavar="EXPERIMENT",
        help="alpha, bins, formula, zero-rule or shards. Default: all.",
    )
    add_setting_options(parser, "docs", "log", "out", "shards", "language", "workers")


def execute(args: argparse.Namespace) -> None:
    from tasks.runner import run_goal
    from tasks.stages.sweep import EXPERIMENTS, Sweep

    for name in set(args.experiments) - set(EXPERIMENTS):
        raise InputError(f"There is no experiment {name!r}. There are: {', '.join(EXPERIMENTS)}.")
    chosen = [name for name in EXPERIMENTS if name in args.experiments or not args.experiments]
    sweep = Sweep(Night(build_settings(given_settings(args))), chosen)
    run_goal(sweep)
    names, measures = ["experiment", "variant", "strategy"], ["df_cv", "tf_cv", "straggler"]
    rows = [
        [row[name] for name in names] + [f"{row[m]:.2%} ±{row[f'{m}_error']:.2%}" for m in measures]
        for row in sweep.result().table("sweep").to_pylist()
    ]
    print(text_table([names + measures, *rows], left=len(names)))
    print(f"\nTables and plots: {sweep.result().path / 'sweep.html'}")
