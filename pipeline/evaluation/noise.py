"""A plan's gain over the baseline, and how much of it another day's queries could take away."""

import numpy as np

from tarazu.pipeline.evaluation.held_out import Load


def gain_over(baseline: Load, plan: Load) -> dict[str, float]:
    """`gain` is the share of the slowest shard's work that `plan` saves, summed over queries.

    `gain_noise` is two standard errors of that ratio by the delta method, with each distinct
    query as one draw: repeats of a query tell nothing new about a placement.
    """
    before, after = (load.hits.max(axis=1) * load.counts.astype(float) for load in (baseline, plan))
    if not before.sum():
        return {"gain": 0.0, "gain_noise": 0.0}
    ratio = after.sum() / before.sum()
    error = np.sqrt(((after - ratio * before) ** 2).sum()) / before.sum()
    return {"gain": float(1 - ratio), "gain_noise": float(2 * error)}
