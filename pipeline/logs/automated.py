"""Automated clients, found by their rate and their repeats. Each day is judged by itself."""

import numpy as np
import pyarrow as pa

from tarazu.pipeline.compute.arrays import Array
from tarazu.pipeline.inputs.times import DAY, SECOND, local_micros
from tarazu.pipeline.messages.errors import InputError
from tarazu.pipeline.settings.inputs import LogSettings
from tarazu.pipeline.storage.tables import numbers

TOO_FAST = "automated: the client asks faster than a person can"
REPEATS = "automated: the client repeats one query"

_PROXY_SHARE = 0.9


def automated_rows(log: pa.Table, settings: LogSettings) -> dict[str, Array]:
    """For each rule, a mask of the rows that it drops. `log` is in order of time."""
    if not settings.drop_automated or log["time"].null_count:
        return {}
    client = numbers(log, "client")
    # A row with a date alone says nothing of speed.
    judged = (client != 0) & (local_micros(log["time"], settings.timezone) % DAY != 0)
    time = log["time"].cast(pa.int64()).to_numpy()
    query = log["query"].combine_chunks().dictionary_encode().indices.to_numpy()
    visitor = _groups(client, numbers(log, "day"))

    def offenders(groups: Array, limit: int, seconds: float) -> Array:
        over = _over_limit(groups[judged], time[judged], limit, seconds)
        return np.isin(visitor, visitor[judged][over])

    fast = offenders(visitor, settings.max_queries, settings.rate_seconds)
    repeats = offenders(_groups(visitor, query), settings.max_repeats, settings.repeat_seconds)
    _refuse_proxy(client, (fast | repeats) & numbers(log, "by_address"))
    return {TOO_FAST: fast, REPEATS: repeats & ~fast}


def _groups(first: Array, second: Array) -> Array:
    """A number for each distinct pair. `second` holds small numbers."""
    ranks: Array = np.unique(first, return_inverse=True)[1]
    return np.asarray(ranks * (int(second.max(initial=0)) + 1) + second)


def _over_limit(groups: Array, time: Array, limit: int, seconds: float) -> Array:
    """The rows that start a run of more than `limit` rows of their group within `seconds`."""
    order = np.argsort(groups, kind="stable")
    groups, time = groups[order], time[order]
    close = time[limit:] - time[:-limit] <= seconds * SECOND
    starts: Array = order[:-limit][(groups[limit:] == groups[:-limit]) & close]
    return starts


def _refuse_proxy(client: Array, dropped_by_address: Array) -> None:
    suspects = np.unique(client[dropped_by_address])
    if (share := np.isin(client, suspects).mean()) > _PROXY_SHARE:
        raise InputError(
            f"{share:.0%} of the log comes from {len(suspects)} busy address(es) with no user ids, "
            "which looks like a proxy. Log X-Forwarded-For, name the real client's column with "
            "log.address_column or log.user_column, or add --set log.drop_automated=false."
        )
