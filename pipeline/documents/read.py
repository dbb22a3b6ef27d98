"""Reading all the document files into parts of texts, and a catalog that lists each id once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tarazu.pipeline.compute.arrays import Array
from tarazu.pipeline.compute.executor import Executor
from tarazu.pipeline.documents.dumps import require_one_index
from tarazu.pipeline.documents.formats import TABLES
from tarazu.pipeline.documents.page_cache import SUFFIX, PageCache
from tarazu.pipeline.documents.rows import as_unreadable
from tarazu.pipeline.documents.shard_column import STRAY, number_shards
from tarazu.pipeline.documents.shared_ids import with_own_ids
from tarazu.pipeline.documents.units import UnitReader, join_units
from tarazu.pipeline.inputs.readings import Kind, kinds_of
from tarazu.pipeline.inputs.rejected import (
    all_rejected,
    commonest_reason,
    refuse_unreadable,
    rejected,
)
from tarazu.pipeline.inputs.sources import Source
from tarazu.pipeline.messages.errors import InputError
from tarazu.pipeline.settings.inputs import DocumentSettings
from tarazu.pipeline.storage.cache import Cache
from tarazu.pipeline.storage.digests import digest_of
from tarazu.pipeline.storage.files import link
from tarazu.pipeline.storage.tables import part_name, with_columns

_PAGE_FORMATS = ("html", "text", "other", "index")
_PLACES = ["part", "place"]


@dataclass(frozen=True)
class ReadDocuments:
    catalog: pa.Table
    places: pa.Table  # part, place; row for row beside the catalog
    rejected: pa.Table
    rejected_ids: pa.Table  # id, source, row, reason: of those read far enough to have an id
    index_file: Source | None  # an index's settings, if they lay beside its dump
    kinds: list[Kind]
    shard_mapping: dict[str, int]  # where the shard column's values are not the shards' numbers


def read_documents(
    sources: Sequence[Source],
    settings: DocumentSettings,
    texts: Path,
    block_bytes: int,
    cache: Cache,
    executor: Executor,
    cluster_shards: int | None = None,
    most_rows: int | None = None,
) -> ReadDocuments:
    """Fill the folder `texts` with parts. Only changed files are read again."""
    reading = replace(settings, max_unreadable=0)  # the one setting that changes no row
    home = cache.folder / digest_of(asdict(reading))
    read = Cache(home / "units")
    home.mkdir(parents=True, exist_ok=True)
    pages = PageCache.open(read.entries(having=f"*{SUFFIX}"), home / "pages")
    reader = UnitReader(settings, block_bytes, read, pages, len(sources) == 1, most_rows)
    units = reader.plan(sources, executor.workers)
    entries = list(executor.map(reader, units))
    catalog, drops, parts, readings = join_units(units, entries, settings)
    read.keep_only(entries)
    for number, part in enumerate(parts):
        link(part, texts / part_name(number))
    formats = {name: reading.format for name, reading in readings.items()}
    shards = number_shards(catalog["shard"], cluster_shards)
    catalog = with_columns(catalog, shard=shards.numbers)
    if shards.strays.any():
        drops = pa.concat_tables([drops, as_unreadable(catalog.filter(shards.strays), STRAY)])
        catalog = catalog.filter(~shards.strays)
    _refuse_unreadable(catalog, drops, formats, settings)
    dropped = [rejected(drops, drops["reason"])]
    if not len(catalog):
        why = f" Most often: {commonest_reason(drops)}." if len(drops) else ""
        raise InputError(f"No document could be read from {_name(sources)}.{why}")
    index_files = [source for source in sources if formats[source.name] == "index"]
    require_one_index(catalog, index_files)
    if not settings.id_column:
        tables = [s.name for s in sources if formats[s.name] in TABLES and not s.is_crawled]
        catalog = with_own_ids(catalog, tables, readings)
    for reason, rule in _RULES.items():
        if (losers := rule(catalog, formats)).any():
            dropped.append(rejected(catalog.filter(losers), reason))
            catalog = catalog.filter(~losers)
    cache.keep_only([home])  # only now, so that a mistyped setting costs nothing
    listed = catalog.drop_columns(["source", "row", "engine_index", "other_id", *_PLACES])
    index_file = index_files[0] if index_files else None
    for file in readings.values():
        file.columns.pop("other_id", None)
    kinds = kinds_of({name: file for name, file in readings.items() if file.format != "index"})
    named = drops.select(["id", "source", "row", "reason"]).drop_null()
    places = catalog.select(_PLACES)
    return ReadDocuments(
        listed, places, all_rejected(dropped), named, index_file, kinds, shards.mapping
    )


def _readme_files(catalog: pa.Table, formats: dict[str, str]) -> Array:
    """A README or a licence that lies among the corpus's tables or archives is no document."""
    bulk = any(format not in _PAGE_FORMATS for format in formats.values())
    names = [
        name
        for name, format in formats.items()
        if bulk and format == "text" and Path(name).stem.upper() in ("README", "LICENSE", "NOTICE")
    ]
    return np.asarray(pc.is_in(catalog["source"], pa.array(names, pa.string())))


def _repeated_ids(catalog: pa.Table, formats: dict[str, str]) -> Array:
    """All but one row of each id: the newest, and then by content, so that order never decides."""
    group = catalog["doc_id"].combine_chunks().dictionary_encode().indices.to_numpy()
    rivals = np.flatnonzero(np.bincount(group)[group] > 1)
    keys = ("doc_id", "time", "size", "digest", "url", "shard", "routing", "group")
    ranked = rivals[pc.sort_indices(catalog.take(rivals), [(key, "descending") for key in keys])]
    losers = np.zeros(len(catalog), bool)
    losers[ranked[1:]] = group[ranked[1:]] == group[ranked[:-1]]
    return losers


_RULES = {
    "a note among the corpus's files": _readme_files,
    "another document has this id": _repeated_ids,
}


def _refuse_unreadable(
    catalog: pa.Table, drops: pa.Table, formats: dict[str, str], settings: DocumentSettings
) -> None:
    """Tables and archives are judged one by one, and single pages all together."""
    counts = pc.value_counts(catalog["source"]).to_pylist()
    read = Counter({count["values"]: count["counts"] for count in counts})
    pages = [name for name, format in formats.items() if format in _PAGE_FORMATS]
    page_drops = pc.is_in(drops["source"], pa.array(pages, pa.string()))
    refuse_unreadable(
        "The pages", sum(read[name] for name in pages), drops.filter(page_drops), settings
    )
    for name in pc.unique(drops.filter(pc.invert(page_drops))["source"]).to_pylist():
        refuse_unreadable(name, read[name], drops.filter(pc.field("source") == name), settings)


def _name(sources: Sequence[Source]) -> str:
    return sources[0].name if len(sources) == 1 else f"any of {len(sources):,} files"
