"""What Tarazu notes in the `_meta` of an index that it loads."""

from dataclasses import dataclass

from tarazu.pipeline.cluster.definition import Json
from tarazu.pipeline.cluster.index import Index
from tarazu.pipeline.export.opensearch.contents import STAMP

FORMAT_VERSION = 2  # version 1 lacks the fields of a catch-up


@dataclass(frozen=True)
class Stamp:
    """With it, a load or a catch-up can resume, and only in an index of its own."""

    run: str
    final_pipeline: str | None  # to turn on when the load ends
    writes: int | None = None  # what `Index.writes` was when the load or the last pass ended
    follows: str | None = None  # the uuid of the index that it catches up with
    checkpoints: list[int] | None = None  # by shard of that index: the last write that was copied
    copying: bool = False  # whether a pass is under way, or was killed

    @classmethod
    def of(cls, index: Index) -> "Stamp | None":
        try:
            fields = dict(index.definition.mappings["_meta"][STAMP])
            return cls(**fields) if fields.pop("format_version") <= FORMAT_VERSION else None
        except (KeyError, TypeError, ValueError):
            return None

    def within(self, mappings: Json) -> Json:
        stamp = {"format_version": FORMAT_VERSION, **vars(self)}
        return {"_meta": mappings.get("_meta", {}) | {STAMP: stamp}}

    def write(self, index: Index) -> None:
        index.cluster.ask(
            "PUT", index.name, "_mapping", body=self.within(index.definition.mappings)
        )
