"""A seeded sample of a large corpus, on which the what-if plans cost little."""

from dataclasses import replace

import numpy as np

from tarazu.pipeline.compute.arrays import Array, groups_of
from tarazu.pipeline.placement.plan import what_if_plans
from tarazu.pipeline.placement.problem import Problem, Sampled
from tarazu.pipeline.placement.start import Start, cross_section

_LEAST_A_SHARD = 1000
_LEAST_SAVING = 5  # times fewer documents


def draw_sample(problem: Problem, start: Start) -> Array | None:
    """The same share of each shard, and like it in lengths. None if the corpus is not large."""
    if not (wanted := problem.settings.placement.what_if_sample):
        return None
    share = max(wanted, _LEAST_A_SHARD * max(problem.shards, start.shards)) / len(start.plan)
    if share * _LEAST_SAVING > 1:
        return None
    random = np.random.RandomState(0)  # whose stream, unlike a Generator's, never changes
    chosen = [
        cross_section(problem, members, max(1, round(share * len(members))), random.uniform())
        for _, members in groups_of(start.plan)
    ]
    return np.sort(np.concatenate(chosen))


def what_if_on(documents: Array, problem: Problem, start: Start) -> dict[str, Array]:
    sample = replace(
        problem,
        corpus=problem.corpus.select(documents),
        weights={"moffat_load": problem.weights["moffat_load"][documents]},
        sample_of=Sampled(problem, documents),
    )
    return what_if_plans(sample, replace(start, plan=start.plan[documents]))
