"""`tarazu run`."""

import argparse
import difflib

from tarazu.pipeline.messages.errors import InputError
from tarazu.tasks.context import RunContext
from tarazu.tasks.options import build_settings, given_settings
from tarazu.tasks.runner import run_goal
from tarazu.tasks.stage import graph
from tarazu.tasks.stages.publish import Candidate, Publish
from tarazu.tasks.stages.report import Report
from tarazu.tasks.summary import summary

_IMPLIED = {"indexes": {"index.enabled": "true"}, "order": {"order.enabled": "true"}}


def execute(args: argparse.Namespace) -> None:
    given = given_settings(args) | _IMPLIED.get(args.stage, {})
    context = RunContext(build_settings(given), [args.stage or "all"] if args.force else [])
    if args.stage in (None, "publish"):
        build(context, publish=not args.no_publish)
    else:
        _one_stage(context, args.stage)


def build(context: RunContext, publish: bool = True, dated: bool = True) -> None:
    run_goal(Publish(context) if publish else Candidate(context))
    if publish:
        print(summary(context, context.store.current_path, dated))
    else:
        print(summary(context, Report(context).result().path, dated))
        print("Not published. `tarazu show --latest` reads this run's tables.")


def _one_stage(context: RunContext, name: str) -> None:
    stages = {stage.label: stage for stage in graph(Candidate(context))[:-1]}
    if name not in stages:
        close = difflib.get_close_matches(name, stages, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"The stages are: {', '.join(stages)}."
        raise InputError(f"This build has no stage {name!r}. {hint}")
    run_goal(stages[name])
    print(stages[name].result().path)
