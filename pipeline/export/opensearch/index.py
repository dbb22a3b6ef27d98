"""Reading one index of a cluster. A partial answer is an error, never a smaller index."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from pipeline.errors import InputError, TarazuError
from pipeline.export.opensearch.connection import Connection, RefusedError
from pipeline.export.opensearch.definition import HIDES_VECTORS, Definition, Json
from pipeline.export.opensearch.layout import Layout
from pipeline.placement.routing import default_routing_shards
from pipeline.plurals import counted

_NO_NAME = re.compile(r'^([-_+]|\.{0,2}$)|[\\/*?"<>|,#:\s]')
# A wrong formula passes a probe half the time at worst, and so all of them once in 16 million.
_PROBES = [f"probe-{number}" for number in range(24)]


@dataclass(frozen=True)
class Index:
    cluster: Connection
    definition: Definition

    @classmethod
    def find(cls, cluster: Connection, name: str) -> "Index | None":
        """The index of this name, or the one behind this alias, whose filter then has no say."""
        if _NO_NAME.search(name):
            raise InputError(f"{name!r} cannot be the name of one index or alias.")
        try:
            reply = cluster.ask("GET", name)
        except RefusedError as error:
            if error.status == 404:
                return None
            raise
        if not (definition := Definition.of(reply)):
            raise InputError(
                f"{name} must be one index, or an alias of one. {cluster.url} gives for it: "
                f"{some(list(reply)) or 'nothing'}."
            )
        if definition.has_vectors:  # Elasticsearch 9.2 leaves them out of `_source` by default
            setting, flat = f"index.{HIDES_VECTORS}", {"flat_settings": "true"}
            reply = cluster.ask("GET", name, "_settings", setting, include_defaults="true", **flat)
            if default := reply.get(definition.name, {}).get("defaults", {}).get(setting):
                definition.settings.setdefault(HIDES_VECTORS, default)
        return cls(cluster, definition)

    @classmethod
    def open(cls, cluster: Connection, name: str) -> "Index":
        if index := cls.find(cluster, name):
            return index
        raise InputError(f"{cluster.url} has no index or alias {name}.")

    @property
    def name(self) -> str:
        return self.definition.name

    @cached_property
    def layout(self) -> Layout:
        """The layout that routes as the engine says that it does.

        The settings do not tell: they omit number_of_routing_shards, a split or a shrink changes
        it, and Elasticsearch 9.4 ignores it.
        """
        shards = self.definition.shards
        observed = [self._shard_of(value) for value in _PROBES]
        for slots in self._likely_routing_shards():
            layout = Layout(shards, slots)
            if layout.shards_of(_PROBES).tolist() == observed and all(
                self._shard_of(value) == shard for shard, value in enumerate(layout.values)
            ):
                return layout
        raise TarazuError(f"{self.name} routes by a rule that Tarazu does not know.")

    def refresh(self) -> None:
        self._whole(self.cluster.ask("POST", self.name, "_refresh"))

    def flush(self) -> None:
        self._whole(self.cluster.ask("POST", self.name, "_flush"))

    def counts(self) -> list[int]:
        """Documents by shard. The index's statistics would count nested objects too."""
        self.refresh()
        replies = (
            self.cluster.ask("GET", self.name, "_count", preference=f"_shards:{shard}")
            for shard in range(self.definition.shards)
        )
        return [self._searched(reply)["count"] for reply in replies]

    def writes(self) -> int:
        """A number that rises with every write and delete, searchable yet or not."""
        reply = self._whole(self.cluster.ask("GET", self.name, "_stats", "docs", level="shards"))
        shards = reply["indices"][self.name]["shards"].values()
        return sum(max(copy["seq_no"]["max_seq_no"] for copy in copies) + 1 for copies in shards)

    def hits(self, source: bool) -> Iterator[Json]:
        """Every document, as it was at one moment."""
        self.refresh()
        search = {"size": 500 if source else 5000, "sort": "_doc", "_source": source}
        search |= {"seq_no_primary_term": True, "track_total_hits": True}
        reply = self.cluster.ask("POST", self.name, "_search", body=search, scroll="10m")
        scroll = {"scroll_id": reply.get("_scroll_id")}
        try:
            owed = self._searched(reply)["hits"]["total"]["value"]
            while page := self._searched(reply)["hits"]["hits"]:
                yield from page
                owed -= len(page)
                scroll = {"scroll_id": reply["_scroll_id"]}
                reply = self.cluster.ask("POST", "_search", "scroll", body=scroll, scroll="10m")
            if owed:
                short = counted(owed, "document")
                raise TarazuError(f"Reading {self.name} ended {short} short. Try again.")
        finally:
            with suppress(TarazuError):  # it expires by itself
                self.cluster.ask("DELETE", "_search", "scroll", body=scroll)

    def get(self, wanted: Sequence[tuple[str, str]]) -> list[Json | None]:
        """The document under each id and routing, as it stands now."""
        body = {"docs": [{"_id": doc_id, "routing": routing} for doc_id, routing in wanted]}
        documents = self.cluster.ask("POST", self.name, "_mget", body=body)["docs"]
        for document in documents:
            if "found" not in document:  # a shard that is down must not pass for a deletion
                reason = self.cluster.reason(document.get("error"))
                raise TarazuError(f"Cannot read {document['_id']!r} in {self.name}: {reason}.")
        return [document if document["found"] else None for document in documents]

    def _likely_routing_shards(self) -> Iterator[int]:
        yield default_routing_shards(self.definition.shards)
        yield self.definition.shards
        state = self.cluster.ask("GET", "_cluster", "state", "metadata", self.name)
        yield state["metadata"]["indices"][self.name]["routing_num_shards"]

    def _shard_of(self, routing: str) -> int:
        reply = self.cluster.ask("GET", self.name, "_search_shards", routing=routing)
        return int(reply["shards"][0][0]["shard"])

    def _searched(self, reply: Json) -> Json:
        """A search does not count a shard that is on no node as a failure."""
        shards = reply["_shards"]
        return self._whole(reply, reply.get("timed_out") or shards["successful"] < shards["total"])

    def _whole(self, reply: Json, partial: object = False) -> Json:
        if partial or reply["_shards"]["failed"]:
            raise TarazuError(f"Not every shard of {self.name} answered. Try again when all do.")
        return reply


def routing_of(hit: Json) -> str:
    return str(hit.get("_routing") or hit["_id"])


def some(names: Sequence[str]) -> str:
    """A few of `names`, for a message."""
    return ", ".join(map(repr, names[:3])) + f" and {len(names) - 3:,} more" * (len(names) > 3)
