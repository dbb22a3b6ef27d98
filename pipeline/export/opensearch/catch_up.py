"""Copying to a loaded index what the dumped one has had written, changed or deleted since.

The first pass compares every document. Later ones ask only for writes past the last pass's
sequence numbers, and list the ids only if the counts differ, so the last pass is short.
"""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tarazu.pipeline.cluster.definition import FINAL_PIPELINE, Json
from tarazu.pipeline.cluster.index import Index, routing_of, source_digest
from tarazu.pipeline.export.opensearch.contents import address, bulk_item, new_routing, ranked
from tarazu.pipeline.export.opensearch.groups import routed_groups
from tarazu.pipeline.export.opensearch.load import send
from tarazu.pipeline.export.opensearch.stamp import Stamp
from tarazu.pipeline.export.plan import ExportPlan
from tarazu.pipeline.inputs.exact_json import dumps
from tarazu.pipeline.messages.errors import InputError, TarazuError
from tarazu.pipeline.messages.plurals import counted
from tarazu.pipeline.placement.own_routing import MOVED_SUFFIX, is_own

_PAUSE_SECONDS = 1

Place = tuple[str, str]  # a document's id and routing in the new index


@dataclass(frozen=True)
class Pass:
    copied: int
    deleted: int
    equal_at: int | None  # the old index's `writes`, if nobody wrote during the pass


class CatchUp:
    def __init__(self, old: Index, new: Index, plan: ExportPlan, rate: float | None) -> None:
        self._old, self._new = old, Index.open(new.cluster, new.name)
        self._plan, self._rate = plan, rate
        rows = new_routing(plan, new.layout).to_pydict()
        self._routings = dict(zip(rows["doc_id"], rows["routing"], strict=True))
        self._ranks = dict(zip(rows["doc_id"], rows.get("rank", ()), strict=False))
        groups = routed_groups(plan, new.layout)
        self._groups = (
            {} if groups is None else {r["group"]: r["routing"] for r in groups.to_pylist()}
        )
        stamp = Stamp.of(self._new)
        assert stamp, "only a loaded index catches up"
        if self._new.definition.aliases or not (stamp.copying or stamp.writes == new.writes()):
            raise InputError(
                f"{new.name} has an alias, or has been written to by others. A catch-up would undo "
                "their writes, so nothing was changed. Name a new index."
            )
        uuid = old.definition.settings["uuid"]
        self._stamp = (
            stamp if stamp.follows == uuid else replace(stamp, follows=uuid, checkpoints=None)
        )

    def passes(self, most: int) -> Iterator[Pass]:
        """Until nobody writes during one, or there have been `most`."""
        for number in range(most):
            time.sleep(_PAUSE_SECONDS if number else 0)
            self._set_final_pipeline("_none")  # the copies have been through it
            try:
                done = self._one_pass()
            finally:
                self._set_final_pipeline(self._stamp.final_pipeline)
            yield done
            if done.equal_at is not None:
                return

    def _one_pass(self) -> Pass:
        old, new, since = self._old, self._new, self._stamp.checkpoints
        replace(self._stamp, copying=True).write(new)
        # Writes up to here are on every copy, so this pass sees them. Later ones it may miss.
        checkpoints = old.sequence_numbers("global_checkpoint")
        self._copy_new_fields()
        hits = self._differing() if since is None else old.written_since(since)
        copied = max(send(new, map(self._copy, hits), self._rate), default=0)
        deleted = max(send(new, self._deletions(), self._rate), default=0)
        self._stamp = replace(
            self._stamp, checkpoints=checkpoints, writes=new.writes(), copying=False
        )
        self._stamp.write(new)
        agree, writes = self._counts_agree(), old.writes()
        if writes != sum(number + 1 for number in checkpoints):
            return Pass(copied, deleted, None)
        if not agree:
            raise TarazuError(
                f"{old.name} has {counted(sum(old.counts()), 'document')} and {new.name} "
                f"{sum(new.counts()):,}, since some id is there under two routing values. Delete "
                "the outdated copies, and run the same command again."
            )
        return Pass(copied, deleted, writes)

    def _copy_new_fields(self) -> None:
        """Those that were mapped since the dump, which the new index might guess otherwise."""
        old, new = (Index.open(i.cluster, i.name).definition for i in (self._old, self._new))
        if (old := old.without_order()).fields != new.without_order().fields:
            body = {"properties": old.mappings.get("properties", {})}
            self._new.cluster.ask("PUT", new.name, "_mapping", body=body)

    def _differing(self) -> Iterator[Json]:
        hits = self._new.hits(source=True)
        loaded = {(hit["_id"], routing_of(hit)): source_digest(hit) for hit in hits}
        for hit in self._old.hits(source=True):
            if loaded.get(self._place(hit)) != source_digest(hit):
                yield hit

    def _deletions(self) -> Iterator[bytes]:
        if self._counts_agree():  # the new index has all that the old one has, and so no more
            return
        wanted = set(map(self._place, self._old.hits(source=False)))
        for hit in self._new.hits(source=False):
            if (hit["_id"], routing_of(hit)) not in wanted:
                yield bulk_item("delete", {"_id": hit["_id"], "routing": routing_of(hit)})

    def _copy(self, hit: Json) -> bytes:
        action = address(hit["_id"], self._routing(hit), self._new.definition.mappings)
        source = ranked(dumps(hit["_source"]), self._ranks.get(hit["_id"]))
        return bulk_item("index", action | {"pipeline": "_none"}, source)

    def _routing(self, hit: Json) -> str | None:
        """Its group's, the user's own, the plan's, or none: the first that there is."""
        doc_id, routing = hit["_id"], routing_of(hit)
        if self._groups and self._plan.reroute:  # a group that is new keeps its value
            default = routing if is_own(doc_id, routing) else self._routings.get(doc_id)
            return self._groups.get(re.sub(MOVED_SUFFIX, "", routing), default)
        if self._plan.keeps(doc_id, routing):
            return routing
        return None if self._plan.only_orders else self._routings.get(doc_id)

    def _place(self, hit: Json) -> Place:
        return hit["_id"], self._routing(hit) or hit["_id"]

    def _counts_agree(self) -> bool:
        return sum(self._old.counts()) == sum(self._new.counts())

    def _set_final_pipeline(self, name: str | None) -> None:
        if self._stamp.final_pipeline:
            self._new.cluster.ask("PUT", self._new.name, "_settings", body={FINAL_PIPELINE: name})
