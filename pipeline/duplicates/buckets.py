"""The texts that share a band with another. Two old packs that shared none still share none."""

import json
from collections.abc import Sequence
from pathlib import Path

from tarazu.pipeline.storage.cache import Cache
from tarazu.pipeline.storage.files import link, write_json
from tarazu.pipeline.storage.partitions import count_rows
from tarazu.pipeline.storage.sql import Sql
from tarazu.pipeline.storage.tables import parts_of

_COVERED = "covered.json"
_MOST_NEW_SHARE = 0.25  # past it, looking up the new keys costs more than grouping them all


def write_buckets(
    signatures: Sequence[Path], bands: int, target: Path, cache: Cache, sql: Sql
) -> None:
    """Write parts of `digest, band, bucket, wording, figures`. Outdated texts may be among them."""
    names = [file.parent.name for file in signatures]
    last = next(iter(cache.entries()), None)
    covered = set(json.loads((last / _COVERED).read_bytes())) if last else set()
    new = [file for file, name in zip(signatures, names, strict=True) if name not in covered]
    if last and sum(map(count_rows, new)) <= _MOST_NEW_SHARE * sum(map(count_rows, signatures)):
        query = "SELECT bucket FROM known"
        if new:
            query += f" UNION ALL SELECT bucket FROM {_by_band('added', bands)}"
        suspects = sql.write(query, known=last, added=new or signatures[:1])
    else:
        repeated = "SELECT band_{} AS bucket FROM signatures GROUP BY 1 HAVING count(*) > 1"
        query = " UNION ALL ".join(map(repeated.format, range(bands)))
        suspects = sql.write(query, signatures=signatures)
    query = f"""
    SELECT digest, CAST(substr(band, 6) AS INT) AS band, bucket, wording, figures FROM (
        SELECT *, count(*) OVER (PARTITION BY bucket) AS size
        FROM (SELECT * FROM {_by_band("signatures", bands)}) SEMI JOIN suspects USING (bucket)
    ) WHERE size > 1
    """
    sql.write(query, signatures=signatures, suspects=suspects).rename(target)

    def keep(entry: Path) -> None:
        write_json(entry / _COVERED, names)
        for part in parts_of(target):
            link(part, entry / part.name)

    cache.keep_only([cache.entry(names, keep)])


def _by_band(table: str, bands: int) -> str:
    columns = ", ".join(f"band_{band}" for band in range(bands))
    return f"{table} UNPIVOT (bucket FOR band IN ({columns}))"
