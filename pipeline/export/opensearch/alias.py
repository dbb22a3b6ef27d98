"""Moving an alias to a new index, but only if its readers lose nothing by that."""

from tarazu.pipeline.cluster.connection import Connection
from tarazu.pipeline.cluster.definition import UNNAMED, Definition, Json
from tarazu.pipeline.cluster.index import Index, source_digest
from tarazu.pipeline.export.opensearch.stamp import Stamp
from tarazu.pipeline.export.plan import ExportPlan
from tarazu.pipeline.messages.errors import InputError, TarazuError
from tarazu.pipeline.messages.plurals import some


def index_to_replace(
    cluster: Connection, alias: str, new_name: str, plan: ExportPlan
) -> Index | None:
    """The one index that has the alias now, or else the one that was dumped."""
    if alias == new_name:
        raise InputError("--alias and --index must differ.")
    if not (index := Index.find(cluster, alias)):
        return dumped_index(cluster, plan)
    if alias not in index.definition.aliases:
        raise InputError(
            f"{alias} is an index, and an alias cannot take its name unless it is deleted. "
            "Choose another name for --alias."
        )
    if not (plan.only_orders and plan.dumped and not plan.reroute):
        index.definition.require_unrouted_alias(alias)
    return index


def dumped_index(cluster: Connection, plan: ExportPlan) -> Index | None:
    saved = Definition.of(plan.saved_index)
    return Index.find(cluster, saved.name) if saved and saved.name != UNNAMED else None


def move_alias(
    alias: str, old: Index | None, new: Index, dumped: bool, equal_at: int | None = None
) -> None:
    """`old` is the index that has the alias, or else the one that was dumped, or None.

    A catch-up gives `equal_at`: what `old.writes()` was when the two held the same documents.
    """
    if old is None:
        new.cluster.ask("POST", "_aliases", body={"actions": [_action("add", new, alias)]})
        return
    # The definitions may be hours old by now.
    old, new = (Index.open(new.cluster, index.name) for index in (old, new))
    writes = old.writes() if equal_at is None else equal_at
    loss = _lost_fields(old, new, dumped)
    if not loss and equal_at is None:
        loss = _changes(old, new) if dumped else _lost_documents(old, new, writes)
    if loss or old.writes() != writes:
        raise _not_moved(alias, old, new, loss or "it is being written to")
    about = old.definition.aliases.get(alias)  # its filter, and whether it takes writes
    held = about is not None
    taken = [_action("remove", old, alias, {"must_exist": True})] if held else []
    new.cluster.ask(
        "POST", "_aliases", body={"actions": [*taken, _action("add", new, alias, about)]}
    )
    if old.writes() != writes:  # a write slipped in between the last look and the switch
        given_back = [_action("add", old, alias, about)] if held else []
        new.cluster.ask(
            "POST", "_aliases", body={"actions": [_action("remove", new, alias), *given_back]}
        )
        loss = f"it was written to during the switch, so a write may have reached {new.name} too"
        raise _not_moved(alias, old, new, loss)


def _action(verb: str, index: Index, alias: str, about: Json | None = None) -> Json:
    return {verb: {"index": index.name, "alias": alias, **(about or {})}}


def _lost_fields(old: Index, new: Index, dumped: bool) -> str | None:
    kept = new.definition.fields
    lost = [
        name
        for name, field in old.definition.without_order().fields.items()
        if name not in kept or (dumped and kept[name] != field)
    ]
    return f"it has fields that are missing or mapped otherwise: {some(lost)}" if lost else None


def _changes(old: Index, new: Index) -> str | None:
    """Comparing content also finds what a dump trimmed, and what a build dropped."""
    loaded = {hit["_id"]: source_digest(hit) for hit in new.hits(source=True)}
    differences: dict[str, list[str]] = {"new, or not in the plan": [], "different": []}
    for hit in old.hits(source=True):
        if (digest := loaded.pop(hit["_id"], None)) is None:
            differences["new, or not in the plan"].append(hit["_id"])
        elif digest != source_digest(hit):
            differences["different"].append(hit["_id"])
    differences["deleted"] = list(loaded)
    found = "; ".join(f"{kind}: {some(ids)}" for kind, ids in differences.items() if ids)
    return f"it has changed since the dump ({found})" if found else None


def _lost_documents(old: Index, new: Index, writes: int) -> str | None:
    if (stamp := Stamp.of(old)) and stamp.writes == writes and not stamp.follows:
        # It is an earlier build and nothing more, so what it alone has was dropped on purpose.
        return None
    loaded = {hit["_id"] for hit in new.hits(source=False)}
    lost = [hit["_id"] for hit in old.hits(source=False) if hit["_id"] not in loaded]
    return f"it has documents that the plan lacks: {some(lost)}" if lost else None


def _not_moved(alias: str, old: Index, new: Index, why: str) -> TarazuError:
    return TarazuError(
        f"{new.name} is loaded, but the alias {alias} was not given to it, because of {old.name}: "
        f"{why}. For a build from its dump, pause its writers and add --catch-up."
    )
