"""Loading a plan into a new index. No other index is written to."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from tarazu.pipeline.cluster.batches import OnProgress, in_batches, throttled
from tarazu.pipeline.cluster.connection import Connection, RefusedError
from tarazu.pipeline.cluster.definition import FINAL_PIPELINE, Definition
from tarazu.pipeline.cluster.index import Index, routing_of
from tarazu.pipeline.export.opensearch.contents import (
    bulk_items,
    engine_id,
    index_body,
    new_layout,
    new_routing,
    require_fit,
)
from tarazu.pipeline.export.opensearch.files import NO_MAPPINGS
from tarazu.pipeline.export.opensearch.stamp import Stamp
from tarazu.pipeline.export.plan import ExportPlan
from tarazu.pipeline.messages.errors import InputError, TarazuError
from tarazu.pipeline.messages.plurals import counted, some
from tarazu.pipeline.placement.own_routing import require_own_routing_kept
from tarazu.pipeline.storage.tables import numbers


def require_routing_kept(plan: ExportPlan, engine: str, old: Index | None) -> None:
    """Refuse a load that changes the user's own routing values: the dump's, or those in `old`."""
    routed = new_routing(plan, new_layout(plan, engine))
    require_own_routing_kept(plan.routing_changes(routed))
    if old:
        ids = map(engine_id, routed["doc_id"].to_pylist())
        new = dict(zip(ids, routed["routing"].to_pylist(), strict=True))
        found = ((hit["_id"], routing_of(hit)) for hit in old.hits(source=False))
        require_own_routing_kept((id_, now, new[id_] or id_) for id_, now in found if id_ in new)


def create(
    cluster: Connection, name: str, plan: ExportPlan, engine: str, old: Index | None
) -> Index:
    """A new index like the dumped one, or the index that this build has already been loading."""
    if index := Index.find(cluster, name):
        stamp = Stamp.of(index)
        if index.name != name or not stamp or stamp.run != plan.run:
            raise InputError(
                f"{name} exists, and was not made from this build. Name a new index, or add "
                "--moves to move this one's documents in place."
            )
        return index
    model = _model(plan, old)
    body = index_body(plan, new_layout(plan, engine), model)
    pipeline = model.final_pipeline if model else None
    body["mappings"] |= Stamp(plan.run, pipeline).within(body["mappings"])
    if model:  # whether the old index has one or a template would add one
        body["settings"]["index"][FINAL_PIPELINE] = "_none"
    try:
        cluster.ask("PUT", name, body=body)
    except RefusedError as error:
        if plan.order is not None and "nested" in str(error) and "sort" in str(error):
            raise InputError(
                "This engine cannot sort an index that has nested fields, so nothing was written. "
                "Upgrade the engine, or build without --order."
            ) from None
        raise
    return Index.open(cluster, name)


def load(index: Index, plan: ExportPlan, rate: float | None, on_progress: OnProgress) -> list[int]:
    """Fill the index unless that is done, and return each shard's count.

    The counts are the plan's, until a catch-up changes them.
    """
    cluster, stamp = index.cluster, Stamp.of(index)
    assert stamp, "`create` returns only stamped indexes"
    if not is_loaded(index):  # writing again would undo what its users have done since
        _remove_template_aliases(index, plan)
        items = bulk_items(plan, new_routing(plan, index.layout), index.definition.mappings)
        for done in send(index, items, rate):
            on_progress(done, len(plan.assignment))
    counts = index.counts() if stamp.follows else _confirmed_counts(index, plan)
    if not is_loaded(index):
        replace(stamp, writes=index.writes()).write(index)
    if plan.dumped and not index.definition.final_pipeline:
        cluster.ask("PUT", index.name, "_settings", body={FINAL_PIPELINE: stamp.final_pipeline})
    return counts


def is_loaded(index: Index) -> bool:
    stamp = Stamp.of(index)
    return stamp is not None and stamp.writes is not None


def send(index: Index, items: Iterable[bytes], rate: float | None) -> Iterator[int]:
    """Write bulk items. After each request, yields how many are done."""
    cluster, done = index.cluster, 0
    for request in in_batches(items):
        for batch in throttled(request, len(request), rate):
            if rejected := [item for item in cluster.bulk(index.name, batch) if "error" in item]:
                raise TarazuError(
                    f"{index.name} rejected {some([item['_id'] for item in rejected])}: "
                    f"{cluster.reason(rejected[0]['error'])}. The load stopped, and no alias was "
                    "moved. Put that right, and run the same command again."
                )
            yield (done := done + len(batch))


def _model(plan: ExportPlan, old: Index | None) -> Definition | None:
    if not plan.dumped:
        return None
    if not (model := old.definition if old else Definition.of(plan.saved_index)):
        raise InputError(NO_MAPPINGS)
    model.require_whole_source()
    require_fit(plan, model)
    return model


def _remove_template_aliases(index: Index, plan: ExportPlan) -> None:
    """An index template may have given the index an alias, which would show each document twice."""
    if plan.dumped:
        index.definition.require_whole_source()
    removals = [{"remove": {"index": index.name, "alias": a}} for a in index.definition.aliases]
    if removals and any(index.counts()):
        raise InputError(
            f"{index.name} is half loaded, and has been given an alias. Loading on could overwrite "
            "what was written through it. Take the alias away, or name a new index."
        )
    if removals:
        index.cluster.ask("POST", "_aliases", body={"actions": removals})


def _confirmed_counts(index: Index, plan: ExportPlan) -> list[int]:
    counts = index.counts()
    planned = np.bincount(numbers(new_routing(plan, index.layout), "shard"), minlength=plan.shards)
    for shard, (count, wanted) in enumerate(zip(counts, planned, strict=True)):
        if count != wanted:
            raise TarazuError(
                f"Shard {shard} of {index.name} has {counted(count, 'document')}, and the plan "
                f"gives it {wanted:,}. Something else has written to it. No alias was moved."
            )
    return counts
