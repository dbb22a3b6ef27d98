"""`tarazu status`."""

import argparse
import json

from pipeline.terminal import text_table
from tasks.night import Night
from tasks.options import FLAGS, add_setting_options, build_settings, given_settings


def configure(parser: argparse.ArgumentParser) -> None:
    add_setting_options(parser, *FLAGS)
    parser.add_argument("--json", action="store_true", help="Print a list of {stage, fresh, why}.")


def execute(args: argparse.Namespace) -> None:
    from tasks.runner import pin
    from tasks.stage import graph
    from tasks.stages.publish import Publish
    from tasks.staleness import why_stale

    goal = Publish(Night(build_settings(given_settings(args))))
    pin(goal)
    reasons = {stage.label: why_stale(stage) for stage in graph(goal)}
    if args.json:
        rows = [
            {"stage": s, "fresh": not why, "why": why or "up to date"} for s, why in reasons.items()
        ]
        print(json.dumps(rows, indent=1))
    else:
        lines = [[stage, "stale" if why else "fresh", why or ""] for stage, why in reasons.items()]
        print(text_table(lines, left=3))
