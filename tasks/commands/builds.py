"""`tarazu builds`."""

import argparse

from tarazu.pipeline.messages.errors import InputError
from tarazu.pipeline.messages.terminal import text_table
from tarazu.tasks.options import settings_from, store_of
from tarazu.tasks.store.builds import Build, DamagedBuildError


def execute(args: argparse.Namespace) -> None:
    store = store_of(settings_from(args))
    if not (paths := store.build_paths()):
        raise InputError(f"{store.root} holds no build. Make one with `tarazu run`.")
    rows = [
        ["build", "created", "strategy", "shards", "documents", "moved", "held out", "parent", ""]
    ]
    for number, path in paths.items():
        notes = ["current"] if number == store.current_number() else []
        notes += [purpose for purpose, pinned in store.pins().items() if pinned == number]
        try:
            rows.append([*_describe(Build.open(path)), ", ".join(notes)])
        except DamagedBuildError:
            rows.append([str(number), *[""] * 7, ", ".join([*notes, "damaged"])])
    print(text_table(rows, left=len(rows[0])))


def _describe(build: Build) -> list[str]:
    placement = build.facts("placement")
    return [
        str(build.number),
        build.manifest["created"],
        placement["strategy"],
        str(placement["shards"]),
        f"{build.manifest['stages']['placement']['rows_out']:,}",
        f"{placement['moved']:,}",
        build.facts("clean-log")["held_out_day"] or "-",
        str(build.manifest["parent"] or "-"),
    ]
