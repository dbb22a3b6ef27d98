"""The evaluation's tables."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tarazu.pipeline.compute.arrays import Array
from tarazu.pipeline.evaluation.held_out import HeldOut, Load
from tarazu.pipeline.evaluation.noise import gain_over
from tarazu.pipeline.logs.distinct import GROUP_MARK
from tarazu.pipeline.placement.plan import CURRENT, WHAT_IF, changed
from tarazu.pipeline.settings import Settings

_DEVIATIONS = ("df_std", "tf_std", "df_cv", "tf_cv")
_HOURLY = pa.schema(
    {"strategy": pa.string(), "hour": pa.int64(), "queries": pa.int64()}
    | dict.fromkeys((*_DEVIATIONS, "straggler"), pa.float64())
)
_WHAT_IF = pa.schema(
    {"plan": pa.string(), "moves": pa.int64()}
    | dict.fromkeys(("df_cv", "tf_cv", "df_peak", "straggler", "gain", "gain_noise"), pa.float64())
)


def evaluate(
    held_out: HeldOut, plans: Mapping[str, Array], start: Array, shards: int, settings: Settings
) -> dict[str, pa.Table]:
    """Tables by name. `plans` holds the strategies and, by the names of `WHAT_IF`, other plans."""
    # A cluster that is to shrink is judged on the shards that it has.
    widths = {name: max(shards, int(plan.max()) + 1) for name, plan in plans.items()}
    loads: dict[str, Load] = {}
    for width in set(widths.values()):
        loads |= held_out.loads({n: plans[n] for n in plans if widths[n] == width}, width)
    strategies = [name for name in plans if name not in WHAT_IF]
    baseline = loads[CURRENT if CURRENT in plans else "hash"]
    hits = held_out.matches(loads["hash"])
    heavy = hits > settings.evaluation.heavy_share * len(held_out.corpus)

    evaluation = [
        {"strategy": name}
        | loads[name].measures()
        | loads[name].stragglers(heavy, "heavy_")
        | loads[name].stragglers(held_out.unseen, "unseen_")
        | gain_over(baseline, loads[name])
        for name in strategies
    ]
    what_if = [
        {"plan": name, "moves": int(changed(start, plans[name]).sum())}
        | loads[name].measures()
        | gain_over(baseline, loads[name])
        for name in WHAT_IF
        if name in plans
    ]
    first_asked = np.unique(held_out.queries.of_row, return_index=True)[1]
    queries = {"query": held_out.rows["query"].take(first_asked), "terms": held_out.queries.texts()}
    what_if_schema = _WHAT_IF
    if held_out.groups:
        queries["terms"] = pc.replace_substring_regex(
            queries["terms"], f" ?{GROUP_MARK}[0-9]+ ?", ""
        )
        queries["group"] = held_out.rows["group"].take(first_asked)
        what_if_schema = _WHAT_IF.append(pa.field("load_peak", pa.float64()))
    queries |= {"count": held_out.queries.counts, "hits": hits}
    return {
        "evaluation": pa.Table.from_pylist(evaluation),
        "what_if": pa.Table.from_pylist(what_if, what_if_schema),
        "shard_load": pa.concat_tables(
            _shard_load(name, plans[name], loads[name], held_out.corpus.lengths)
            for name in strategies
        ),
        "hourly": _hourly(held_out, {n: loads[n] for n in strategies}, settings.log.timezone),
        "query_load": pa.table(queries | {"heavy": heavy, "unseen": held_out.unseen}),
    }


def _shard_load(name: str, plan: Array, load: Load, lengths: Array) -> pa.Table:
    shards, placed = load.hits.shape[1], plan >= 0
    return pa.table(
        {
            "strategy": [name] * shards,
            "shard": np.arange(shards, dtype=np.int32),
            "documents": np.bincount(plan[placed], minlength=shards),
            "length": np.bincount(plan[placed], lengths[placed], shards).astype(np.int64),
            "df": load.df_by_shard,
            "tf": load.tf_by_shard,
        }
        | ({} if load.requests is None else {"requests": load.requests, "load": load.load_by_shard})
    )


def _hourly(held_out: HeldOut, loads: Mapping[str, Load], zone: str) -> pa.Table:
    rows = []
    if by_hour := held_out.by_hour(zone):
        for name, load in loads.items():
            for hour, counts in zip(*by_hour, strict=True):
                asked = np.flatnonzero(counts)
                part = replace(
                    load,
                    hits=load.hits[asked],
                    tf=load.tf[asked],
                    counts=counts[asked],
                    routed=load.routed[asked],
                )
                rows.append(
                    {"strategy": name, "hour": hour, "queries": counts.sum(), **part.measures()}
                )
    return pa.Table.from_pylist(rows, _HOURLY)
