"""Where a live index's documents are, against where the plan found them and wants them."""

from collections import defaultdict
from dataclasses import dataclass, field

from pipeline.errors import InputError
from pipeline.export.opensearch.contents import engine_id
from pipeline.export.opensearch.index import Index, routing_of, some
from pipeline.export.opensearch.journal import Move
from pipeline.export.opensearch.layout import PREFIX
from pipeline.export.plan import Plan
from pipeline.plurals import counted

# A live index gains and loses documents. Past this share, the plan is for some other index.
_MAX_CHURN = 0.1


@dataclass
class Survey:
    counts: list[int]  # documents by shard
    leaving: list[int]
    arriving: list[int]
    moves: list[Move] = field(default_factory=list)
    done: int = 0  # moves that are made already
    unplanned: int = 0  # in the index, and not in the plan
    missing: int = 0  # the reverse, although the plan started from them
    absent: int = 0  # new in the plan, and not indexed yet
    doubled: list[str] = field(default_factory=list)  # on several shards, and not by our doing
    strays: list[str] = field(default_factory=list)  # on a shard that the plan knows nothing of

    @property
    def losing_own_routing(self) -> int:
        return sum(m.old != m.doc_id and not m.old.startswith(PREFIX) for m in self.moves)


def require_movable(index: Index, plan: Plan) -> None:
    definition = index.definition
    if plan.moves is None:
        raise InputError(
            f"Build {plan.build} started from nothing, so it has no moves. Plan from a dump of "
            f"{index.name}, or load a new index by leaving out --moves."
        )
    if definition.shards != plan.shards:
        raise InputError(
            f"{index.name} has {counted(definition.shards, 'shard')} and the plan has "
            f"{plan.shards}. Moves cannot change that: load a new index by leaving out --moves."
        )
    definition.require_whole_source()
    definition.require_free_routing()
    for alias in definition.aliases:
        definition.require_unrouted_alias(alias)
    if definition.final_pipeline:
        raise InputError(
            f"The final pipeline of {index.name}, {definition.final_pipeline}, would run again on "
            "each document that moves. Load a new index by leaving out --moves."
        )


def take_survey(index: Index, plan: Plan) -> Survey:
    survey = Survey([0] * plan.shards, [0] * plan.shards, [0] * plan.shards)
    held = _holdings(index, survey.counts)
    changed = plan.moves.to_pydict() if plan.moves else {"doc_id": [], "from_shard": []}
    starts = dict(zip(changed["doc_id"], changed["from_shard"], strict=True))
    routed = index.layout.routed(plan.placed).to_pydict()
    for doc_id, shard, routing in zip(*routed.values(), strict=True):
        start, copies = starts.get(doc_id, shard), dict(held.pop(engine_id(doc_id), ()))
        if not copies:
            survey.absent += start is None
            survey.missing += start is not None
        elif copies.keys() == {shard}:
            survey.done += start not in (shard, None)
        # A document that is new to the plan may have been indexed anywhere meanwhile.
        elif len(away := copies.keys() - {shard}) == 1 and start in (*away, None):
            [here] = away
            survey.moves.append(Move(engine_id(doc_id), copies[here], routing))
            survey.leaving[here] += 1
            survey.arriving[shard] += shard not in copies
        else:
            (survey.doubled if len(copies) > 1 else survey.strays).append(doc_id)
    survey.unplanned = len(held)
    return survey


def require_start(survey: Survey, index: Index, plan: Plan) -> None:
    """Refuse an index that is neither where the plan started from nor on its way from there."""
    if survey.strays:
        why = f"it has {counted(len(survey.strays), 'document')} elsewhere ({some(survey.strays)})"
    elif survey.missing > _MAX_CHURN * len(plan.assignment):
        why = f"it lacks {survey.missing:,} of the plan's {len(plan.assignment):,} documents"
    else:
        return
    raise InputError(
        f"{index.name} is not where build {plan.build} started from: {why}. Dump and plan again, "
        "or first finish an earlier build's moves with --build."
    )


def _holdings(index: Index, counts: list[int]) -> dict[str, list[tuple[int, str]]]:
    """The shard and the routing of each copy of each id."""
    found = [(hit["_id"], routing_of(hit)) for hit in index.hits(source=False)]
    shards = index.layout.shards_of(routing for _, routing in found).tolist()
    held = defaultdict(list)
    for (doc_id, routing), shard in zip(found, shards, strict=True):
        held[doc_id].append((shard, routing))
        counts[shard] += 1
    return held
