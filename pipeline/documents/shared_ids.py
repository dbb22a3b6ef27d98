"""When most rows share their id with another, it is their parent's or their site's, not theirs."""

import shlex
from collections.abc import Iterator, MutableMapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tarazu.pipeline.compute.arrays import Array, groups_of
from tarazu.pipeline.inputs.readings import Reading
from tarazu.pipeline.messages.errors import InputError
from tarazu.pipeline.storage.tables import with_columns

_FEW = 2  # rows that may lose to another of their id, however small the file


def with_own_ids(
    catalog: pa.Table, tables: Sequence[str], readings: MutableMapping[str, Reading]
) -> pa.Table:
    """Take a second column that is unique, and note it in `readings`; or stop.

    The files named in `tables` are judged together, and then one by one.
    """
    judged = pc.is_in(catalog["source"], pa.array(tables, pa.string()))
    ids = catalog["doc_id"]
    for rows in _suspects(catalog, np.flatnonzero(pc.and_(judged, pc.is_null(catalog["routing"])))):
        part = with_columns(catalog, doc_id=ids).take(rows)
        shared, lost = _sharing(part, "doc_id")
        if 2 * shared <= len(part):
            continue
        names = part["source"].unique().to_pylist()
        unique = (
            r for r in ("other_id", "url") if not (part[r].null_count or _sharing(part, r)[0])
        )
        if role := next(unique, None):
            ids = pc.if_else(np.isin(np.arange(len(ids)), rows), catalog[role], ids)
            for name in names:
                readings[name].columns["id"] = readings[name].columns.get(role, role)
        elif lost > _FEW:
            raise _stop(part, shared, names, readings[names[0]])
    return with_columns(catalog, doc_id=ids)


def _suspects(catalog: pa.Table, rows: Array) -> Iterator[Array]:
    ids = catalog["doc_id"].take(rows).combine_chunks().dictionary_encode().indices.to_numpy()
    repeated = np.bincount(ids)[ids] > 1
    if 2 * repeated.sum() > len(rows):
        yield rows
    if repeated.any():
        files = catalog["source"].take(rows).combine_chunks().dictionary_encode().indices.to_numpy()
        yield from (rows[at] for _, at in groups_of(files) if 2 * repeated[at].sum() > len(at))


def _sharing(rows: pa.Table, key: str) -> tuple[int, int]:
    """How many rows share their `key` with a different text, and how many texts would be lost."""
    groups = rows.group_by(key).aggregate([("digest", "count_distinct"), ("digest", "count")])
    texts, sizes = (groups[f"digest_{name}"].to_numpy() for name in ("count_distinct", "count"))
    return int(sizes[texts > 1].sum()), int((texts - 1).sum())


def _stop(rows: pa.Table, shared: int, names: Sequence[str], reading: Reading) -> InputError:
    counts = sorted(rows["doc_id"].value_counts().to_pylist(), key=lambda c: -c["counts"])[:3]
    sample = ", ".join(f"{count['values'][:60]!r} {count['counts']:,} times" for count in counts)
    column = reading.columns.get("id") or reading.columns.get("url", "id")
    where = names[0] if len(names) == 1 else f"{len(names):,} files such as {names[0]}"
    return InputError(
        f"In {where}, {shared:,} of {len(rows):,} documents share their id with another: {sample}. "
        "Name a column of unique ids with documents.id_column. To keep only the newest row of "
        f"each id, add --set documents.id_column={shlex.quote(column)}."
    )
