"""Runs the experiments, and summarizes them."""

from pathlib import Path

import pyarrow as pa

from tarazu.pipeline.analysis.word_lists import stop_terms
from tarazu.pipeline.evaluation.held_out import HeldOut
from tarazu.pipeline.storage.tables import write_table
from tarazu.pipeline.sweep.experiments import Experiments
from tarazu.pipeline.sweep.results import conclusions_of, render, summarize
from tarazu.tasks.builders.placement import placement_problem
from tarazu.tasks.stages.analysis import NormalizeLog
from tarazu.tasks.stages.placement import Placement
from tarazu.tasks.stages.sweep import Experiment, Sweep
from tarazu.tasks.stages.weights import Bins
from tarazu.tasks.store.outputs import StageStats


def experiment(stage: Experiment, out: Path) -> StageStats:
    problem = placement_problem(stage, Placement(stage.context).shards())
    queries = stage.upstream(NormalizeLog).table("queries")
    held_out = HeldOut(queries, problem.corpus, stage.executor, problem.match)
    terms, stop = stage.upstream(Bins).table("terms"), stop_terms(stage.settings.analysis)
    trials = Experiments(problem, held_out, terms, stop).run(stage.experiment)
    write_table(trials, out / "trials.parquet")
    return StageStats(len(trials), len(trials))


def sweep(stage: Sweep, out: Path) -> StageStats:
    trials = pa.concat_tables(done.result().table("trials") for done in stage.requires())
    summary = summarize(trials)
    write_table(trials, out / "trials.parquet")
    write_table(summary, out / "sweep.parquet")
    found = conclusions_of(trials)
    page = render(trials, found, Placement(stage.context).shards())
    (out / "sweep.html").write_text(page, encoding="utf-8")
    return StageStats(len(trials), len(summary), {"found": found})
