"""`tarazu run`."""

import argparse
import difflib

from pipeline.errors import InputError
from tasks.night import Night
from tasks.options import FLAGS, add_setting_options, build_settings, given_settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("stage", nargs="?", metavar="STAGE", help="As `tarazu status` lists them.")
    add_setting_options(parser, *FLAGS)
    parser.add_argument("--force", action="store_true", help="Rerun STAGE, or all, though fresh.")
    parser.add_argument("--no-publish", action="store_true", help="Leave `current` as it is.")


def execute(args: argparse.Namespace) -> None:
    given = given_settings(args) | ({"index.enabled": "true"} if args.stage == "indexes" else {})
    night = Night(build_settings(given), [args.stage or "all"] * args.force)
    if args.stage in (None, "publish"):
        build(night, publish=not args.no_publish)
    else:
        _one_stage(night, args.stage)


def build(night: Night, publish: bool = True, dated: bool = True) -> None:
    from tasks.runner import run_goal
    from tasks.stages.publish import Candidate, Publish
    from tasks.stages.report import Report
    from tasks.summary import summary

    run_goal(Publish(night) if publish else Candidate(night))
    if publish:
        print(summary(night, night.store.current_path, dated))
    else:
        print(summary(night, Report(night).result().path, dated))
        print("Not published. `tarazu show --latest` reads this run's tables.")


def _one_stage(night: Night, name: str) -> None:
    from tasks.runner import run_goal
    from tasks.stage import graph
    from tasks.stages.publish import Candidate

    stages = {stage.label: stage for stage in graph(Candidate(night))[:-1]}
    if name not in stages:
        close = difflib.get_close_matches(name, stages, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"The stages are: {', '.join(stages)}."
        raise InputError(f"This build has no stage {name!r}. {hint}")
    run_goal(stages[name])
    print(stages[name].result().path)
