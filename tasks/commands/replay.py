"""`tarazu replay`."""

import argparse
import json
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from tarazu.pipeline.compute.local import LocalExecutor
from tarazu.pipeline.corpus.packs import PACKS, ROWS, Corpus
from tarazu.pipeline.logs.distinct import DistinctQueries
from tarazu.pipeline.messages.errors import InputError, TarazuError
from tarazu.pipeline.messages.terminal import text_table
from tarazu.pipeline.placement.routing import route
from tarazu.pipeline.search.replay import index_plan, replay
from tarazu.pipeline.search.shard import Shard
from tarazu.pipeline.search.timings import summarize
from tarazu.pipeline.storage.tables import numbers
from tarazu.tasks.options import settings_from, store_of
from tarazu.tasks.progress import say
from tarazu.tasks.store.builds import INTERNAL, Build

BASELINE = "hash"
_ROUNDS = range(2, 101)  # one round could tell nothing of the noise


def execute(args: argparse.Namespace) -> None:
    if args.rounds not in _ROUNDS:
        raise InputError(f"--rounds must be from {_ROUNDS[0]} to {_ROUNDS[-1]}, not {args.rounds}.")
    settings = settings_from(args)
    result = measure(store_of(settings).require_current(), args.rounds, settings.build.workers)
    print(json.dumps(result, indent=1) if args.json else _in_words(result))


def measure(build: Build, rounds: int, workers: int | None = None) -> dict[str, Any]:
    log, predicted = build.table("queries"), build.table("shard_load").to_pylist()
    queries = DistinctQueries.of(log.filter(log["held_out"]))
    with tempfile.TemporaryDirectory(prefix="tarazu-replay-") as scratch:
        plans = _indexed_plans(build, Path(scratch), workers)
        say(f"Replaying {len(queries):,} distinct queries, {rounds} times each.")
        runs = replay(plans, [text.split(" ") for text in queries.texts().to_pylist()], rounds)
    strategies = summarize(runs, queries.counts, BASELINE)
    for name, figures in strategies.items():
        if figures["hits"] != (df := [row["df"] for row in predicted if row["strategy"] == name]):
            raise TarazuError(
                f"The indexes of {name} gave the hits {figures['hits']}, but shard_load.parquet "
                f"has {df}. This is a fault in Tarazu: please report it."
            )
    return {
        "build": build.number,
        "queries": int(queries.counts.sum()),
        "distinct_queries": len(queries),
        "rounds": rounds,
        "strategies": strategies,
    }


def _indexed_plans(build: Build, scratch: Path, workers: int | None) -> dict[str, list[Shard]]:
    """Both are built here and alike, so the build needs no indexes of its own."""

    facts, assignment = build.facts("placement"), build.table("assignment")
    for name in (ROWS, PACKS):
        build.checked(f"{INTERNAL}/{name}")
    read = Corpus.open(build.path / INTERNAL)
    corpus = Corpus(read.folder, read.table.take(pc.index_in(assignment["doc_id"], read.ids)))
    plans = {
        BASELINE: route(corpus.ids.to_pylist(), facts["shards"], facts["routing_shards"]),
        facts["strategy"]: numbers(assignment, "shard"),
    }
    say(f"Indexing {len(corpus):,} documents by {' and by '.join(plans)}.")
    documents = build.checked("documents.parquet")
    with closing(LocalExecutor(workers)) as executor:
        return {
            name: index_plan(documents, corpus, plan, facts["shards"], scratch / name, executor)
            for name, plan in plans.items()
        }


def _in_words(result: dict[str, Any]) -> str:
    strategies = result["strategies"]
    columns = [["shard", *map(str, range(len(strategies[BASELINE]["hits"])))]]
    times = [["slowest shard, µs", *strategies[BASELINE]["slowest_shard_seconds"]]]
    verdict = "The build's strategy is hash, so there is nothing to compare it with."
    for name, figures in strategies.items():
        columns.append([f"{name} hits", *(f"{hits:,}" for hits in figures["hits"])])
        columns.append([f"{name} ms", *(f"{1e3 * spent:,.1f}" for spent in figures["seconds"])])
        times.append([name, *cells(figures["slowest_shard_seconds"], 1e6)])
        if gain := figures.get("gain"):
            times.append(["gain, %", *cells(gain, 100)])
            verdict = _verdict(name, **gain["mean"])
    about = (
        f"{result['queries']:,} held-out queries, each timed at its fastest of "
        f"{result['rounds']} rounds. ± is two standard errors.\nThe hits equal shard_load.parquet."
    )
    loads = text_table(list(zip(*columns, strict=True)))
    return "\n\n".join([loads, text_table(times), f"{about}\n{verdict}"])


def cells(figures: dict[str, dict[str, float]], scale: float) -> list[str]:
    return [f"{scale * f['value']:,.1f} ± {scale * f['noise']:,.1f}" for f in figures.values()]


def _verdict(strategy: str, value: float, noise: float) -> str:
    if abs(value) <= noise:
        return f"On average {strategy} and hash differ by no more than the noise."
    faster = "less" if value > 0 else "more"
    return f"On average the slowest shard takes {abs(value):.1%} {faster} time with {strategy}."
