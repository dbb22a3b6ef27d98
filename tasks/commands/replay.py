"""`tarazu replay`. Its two kinds need different extras, so each is a module of its own."""

import argparse
import json

from tarazu.pipeline.messages.errors import InputError, import_extra
from tarazu.pipeline.messages.flags import flag_of
from tarazu.tasks.options import settings_from, store_of
from tarazu.tasks.progress import say
from tarazu.tasks.store.replays import record_replay

_ROUNDS = range(2, 101)  # one round could tell nothing of the noise
_WITH_URL = ("index_name", "against", "field", "template", "rate", "queries", "aws_region")


def execute(args: argparse.Namespace) -> None:
    _check_flags(args)
    settings = settings_from(args)
    store = store_of(settings)
    build = store.require_current()
    kind = import_extra(f"{__name__}_{'cluster' if args.url else 'local'}")
    result, in_words = kind.replay_build(build, args, settings)
    print(json.dumps(result, indent=1) if args.json else in_words)
    if gains := kind.gains_of(result):
        try:
            record_replay(store.replays, build.number, gains)
        except OSError as error:
            say(f"The gain is not kept for the report: {error}.")
        else:
            say("The report of the next `tarazu run` will show this gain.")


def _check_flags(args: argparse.Namespace) -> None:
    if args.rounds is not None and args.rounds not in _ROUNDS:
        raise InputError(f"--rounds must be from {_ROUNDS[0]} to {_ROUNDS[-1]}, not {args.rounds}.")
    if args.url and not (args.index_name and args.against):
        raise InputError("--url needs --index and --against: the two indexes to compare.")
    if args.url and args.shard_counts is not None:
        raise InputError("--shards builds indexes of its own here, so leave out --url.")
    for name in _WITH_URL:
        if getattr(args, name) is not None and not args.url:
            raise InputError(f"{flag_of(name.removesuffix('_name'))} needs --url.")
