"""The modes of `tarazu export` that talk to a cluster."""

import argparse
import sys
from pathlib import Path

from tqdm import tqdm

from pipeline.digests import digest_of
from pipeline.errors import InputError, TarazuError
from pipeline.export.opensearch.alias import holder_of, move_alias
from pipeline.export.opensearch.connection import Connection
from pipeline.export.opensearch.contents import index_body
from pipeline.export.opensearch.definition import UNNAMED, Definition
from pipeline.export.opensearch.dump import dump
from pipeline.export.opensearch.files import export_folder, write_routing
from pipeline.export.opensearch.index import Index, some
from pipeline.export.opensearch.journal import Journal
from pipeline.export.opensearch.load import create, is_loaded, load
from pipeline.export.opensearch.mover import Mover
from pipeline.export.opensearch.survey import Survey, require_movable, require_start, take_survey
from pipeline.export.plan import Plan
from pipeline.plurals import counted, documents_on
from pipeline.terminal import printable, text_table
from tasks.progress import say
from tasks.store.builds import Build
from tasks.store.folder import Store
from tasks.store.lock import Lock

# At most this many documents are in the index twice at any moment.
_BATCH = 200
_LISTED = 20


def dump_index(args: argparse.Namespace, to: Path) -> None:
    with Connection(args.url) as cluster:
        index = Index.open(cluster, args.index_name)
        count = dump(index, to)
    _tell(f"{index.name}: {documents_on(count, index.definition.shards)}.")
    _tell(f"Output: {to}")


def export(
    args: argparse.Namespace, store: Store, build: Build, plan: Plan, to: Path | None
) -> None:
    folder = export_folder(to) if to else None
    with Connection(args.url) as cluster:
        if args.moves:
            index = Index.open(cluster, args.index_name)
            require_movable(index, plan)
            if args.apply:
                _apply(index, plan, store, build)
            else:
                _preview(index, plan, _journal(store, index))
        else:
            index, old = _new_index(cluster, args, plan)
            store.pin("in-cluster", build)
            _load(index, old, plan, args.alias)
        if args.apply or not args.moves:
            store.pin("exported", build)
        if folder:
            with folder.writing() as out:
                body = index_body(plan, index.layout, Index.open(cluster, index.name).definition)
                write_routing(out, index.layout.routed(plan.placed), body)


def _new_index(
    cluster: Connection, args: argparse.Namespace, plan: Plan
) -> tuple[Index, Index | None]:
    """The new index, and the one that it is to replace."""
    if args.alias == args.index_name:
        raise InputError("--alias and --index must differ.")
    old = holder_of(cluster, args.alias) if args.alias else None
    if (
        args.alias
        and not old
        and (saved := Definition.of(plan.saved_index))
        and saved.name != UNNAMED
    ):
        old = Index.find(cluster, saved.name)
    return create(cluster, args.index_name, plan, args.engine, old), old


def _load(index: Index, old: Index | None, plan: Plan, alias: str | None) -> None:
    if old and old.name == index.name and is_loaded(index):
        _tell(f"{index.name} is loaded, and has the alias {alias} already.")
        return
    with _bar("load", len(plan.assignment)) as bar:
        counts = load(index, plan, bar.update)
    rows = zip(map(str, range(plan.shards)), index.layout.values, counts, strict=True)
    cells = [[shard, routing, f"{count:,}"] for shard, routing, count in rows]
    print(text_table([["shard", "routing", "documents"], *cells], left=2))
    _tell(f"{index.name} holds build {plan.build}: {counted(sum(counts), 'document')}, as planned.")
    if alias:
        move_alias(alias, old, index, plan.dumped)
        _tell(f"The alias {alias} is now on {index.name}.")
    if old and alias:
        others = [name for name in old.definition.aliases if name != alias]
        _tell(f"{old.name} is kept" + f", with its aliases {some(others)}" * bool(others) + ".")


def _preview(index: Index, plan: Plan, journal: Journal) -> None:
    if unfinished := journal.read():
        left = counted(len(unfinished), "move")
        say(f"An earlier run left {left} open. --apply starts there.")
    survey = _surveyed(index, plan)
    print("Nothing was changed." + " To make these moves, add --apply." * bool(survey.moves))


def _apply(index: Index, plan: Plan, store: Store, build: Build) -> None:
    journal = _journal(store, index)
    journal.folder.mkdir(parents=True, exist_ok=True)
    with Lock(journal.folder / ".lock"):
        mover = Mover(index, journal)
        mover.resume()
        moves = _surveyed(index, plan).moves
        store.pin("in-cluster", build)
        with _bar("moves", len(moves)) as bar:
            for start in range(0, len(moves), _BATCH):
                mover.move(batch := moves[start : start + _BATCH])
                bar.update(len(batch))
        after = take_survey(index, plan)
    _report(mover, after)


def _report(mover: Mover, after: Survey) -> None:
    print(f"Moved {counted(mover.moved, 'document')}.")
    print(f"Documents by shard: {' '.join(f'{count:,}' for count in after.counts)}")
    if mover.deleted:
        print(f"Deleted by others meanwhile, and left so: {counted(mover.deleted, 'document')}.")
    if mover.removed:
        _tell(f"Outdated copies saved in {mover.journal.removed}: {mover.removed:,}.")
    for move in mover.orphans:
        say(
            f"{move.doc_id!r} was deleted under its old routing by someone else, after it had been "
            f"copied. If it should be gone, delete it with the routing {move.new!r} too."
        )
    left = {move.doc_id: "it was written under its old routing again" for move in after.moves}
    if left := left | mover.failures:
        for doc_id, reason in list(left.items())[:_LISTED]:
            say(printable(f"{doc_id}: {reason}."))
        raise TarazuError(
            f"{counted(len(left), 'move')} did not finish. An unfinished move loses no document. "
            "Put right what is listed above, and run the same command again."
        )


def _surveyed(index: Index, plan: Plan) -> Survey:
    """Look at the index, refuse it if the plan does not fit, and show what is to be done."""
    survey = take_survey(index, plan)
    require_start(survey, index, plan)
    rows = [["shard", "documents", "leave", "arrive", "after"]]
    for shard, now in enumerate(survey.counts):
        out, back = survey.leaving[shard], survey.arriving[shard]
        rows.append([str(shard), *(f"{count:,}" for count in (now, out, back, now - out + back))])
    print(text_table(rows))
    _tell(f"{index.name}, build {plan.build}: {counted(len(survey.moves), 'document')} to move.")
    notes = {
        "have moved already": survey.done,
        "lose a routing value of your own: a search with it will miss them": (
            survey.losing_own_routing
        ),
        "have been deleted from the index, and stay deleted": survey.missing,
        "are not in the plan, and stay where they are": survey.unplanned,
        "are new in the plan, and are left to your indexer": survey.absent,
        f"are in the index twice, and are left so: {some(survey.doubled)}": len(survey.doubled),
    }
    for note, count in notes.items():
        if count:
            _tell(f"{count:,} {note}.")
    return survey


def _journal(store: Store, index: Index) -> Journal:
    """By the index's UUID, as a name can pass to another index."""
    return Journal(store.root / "exports" / digest_of(index.definition.settings["uuid"]))


def _bar(name: str, total: int) -> tqdm:
    return tqdm(total=total, desc=name, unit="doc", leave=False, disable=not sys.stderr.isatty())


def _tell(line: str) -> None:
    print(printable(line), flush=True)
