"""Giving every document its terms, while analyzing only content that no pack holds yet."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.analysis.analyzer import analyzer_for
from pipeline.arrays import Array, groups_of
from pipeline.cache import Cache
from pipeline.corpus.packs import PACKS, Corpus, Pack, write_pack
from pipeline.engines import Engine
from pipeline.files import link
from pipeline.tables import numbers, part_name, read_table

_PACK = "pack.parquet"
_LEAST_LIVE_SHARE = 0.5
_MOST_SMALL_PACKS = 8

_Rows = tuple[Path, Array]


@dataclass(frozen=True)
class _Job:
    """One new pack: from rows of document parts if there is a language, else from old packs."""

    cache: Cache
    digests: pa.Array
    rows: list[_Rows]
    language: str | None


def tokenize(
    catalog: pa.Table,
    parts: Path,
    language: str,
    out: Path,
    block_bytes: int,
    cache: Cache,
    engine: Engine,
) -> int:
    """Write the corpus of `catalog` into `out`. Returns how many contents were analyzed."""
    contents = catalog["digest"].combine_chunks().dictionary_encode()
    digests, content_of = contents.dictionary, contents.indices.to_numpy()
    first = np.unique(content_of, return_index=True)[1]
    sizes = numbers(catalog, "size")[first].astype(np.int64)

    entries = cache.entries()
    entry_of, row_of, lengths = _locate(digests, entries)
    kept = _worth_keeping(entries, entry_of, sizes, block_bytes)
    new = np.flatnonzero(entry_of < 0)
    stranded = np.flatnonzero((entry_of >= 0) & ~np.isin(entry_of, kept))

    part, place = numbers(catalog, "part")[first], numbers(catalog, "place")[first]
    jobs = []
    for batch in _batches(new, part, sizes, block_bytes):
        rows = [(parts / part_name(at), place[batch[i]]) for at, i in groups_of(part[batch])]
        jobs.append(_Job(cache, digests.take(batch), rows, language))
    for batch in _batches(stranded, entry_of, sizes, block_bytes):
        rows = [(entries[at] / _PACK, row_of[batch[i]]) for at, i in groups_of(entry_of[batch])]
        jobs.append(_Job(cache, digests.take(batch), rows, None))

    entries = [entries[at] for at in kept] + list(engine.map(_make_pack, jobs))
    cache.keep_only(entries)
    entry_of, row_of, lengths = _locate(digests, entries)
    for number, entry in enumerate(entries):
        link(entry / _PACK, out / PACKS / part_name(number))
    columns = {"length": lengths, "pack": entry_of, "row": row_of}
    table = {name: catalog[name] for name in ("doc_id", "size")}
    table |= {name: values[content_of] for name, values in columns.items()}
    Corpus(out, pa.table(table)).write_rows(out)
    return len(new)


def _locate(digests: pa.Array, entries: list[Path]) -> tuple[Array, Array, Array]:
    """For each digest: the first entry that holds it, or -1; its row there; and its length."""
    tables = [read_table(entry / _PACK, ["digest", "length"]) for entry in entries]
    if not tables:
        return np.full(len(digests), -1), np.zeros(len(digests)), np.zeros(len(digests))
    held = pa.concat_tables(tables)
    at = pc.index_in(digests, held["digest"].combine_chunks()).fill_null(-1).to_numpy()
    starts = np.cumsum([0, *map(len, tables)])
    entry = np.searchsorted(starts, at, "right") - 1
    return (
        entry.astype(np.int32),
        (at - starts[entry]).astype(np.int32),
        numbers(held, "length")[at],
    )


def _worth_keeping(entries: list[Path], entry_of: Array, sizes: Array, block: int) -> list[int]:
    """The packs to use as they are. The rest are mostly dead, or small and too many."""
    held = entry_of >= 0
    live = np.bincount(entry_of[held], minlength=len(entries))
    size = np.bincount(entry_of[held], sizes[held], len(entries))
    rows = np.array([len(read_table(entry / _PACK, ["length"])) for entry in entries])
    kept = live >= _LEAST_LIVE_SHARE * rows
    small = kept & (size < block / 4)
    return list(np.flatnonzero(kept & ~small if small.sum() > _MOST_SMALL_PACKS else kept))


def _batches(contents: Array, file: Array, sizes: Array, block: int) -> list[Array]:
    """`contents` in order of file, cut between files into batches of about a block."""
    batches: list[list[Array]] = []
    room = 0
    for _, at in groups_of(file[contents]):
        size = int(sizes[contents[at]].sum())
        if not batches or size > room:
            batches.append([])
            room = block
        batches[-1].append(contents[at])
        room -= size
    return [np.concatenate(batch) for batch in batches]


def _make_pack(job: _Job) -> Path:
    def write(folder: Path) -> None:
        if job.language:
            texts = [_texts(path, rows) for path, rows in job.rows]
            joined = texts[0] if len(texts) == 1 else pa.concat_arrays(texts)
            terms = analyzer_for(job.language).analyze(joined)
        else:
            terms = pa.concat_arrays([Pack.read(path).terms(rows) for path, rows in job.rows])
            terms = pa.ListArray.from_arrays(
                terms.offsets, terms.values.dictionary_decode().dictionary_encode()
            )
        write_pack(folder / _PACK, job.digests, terms)

    return job.cache.entry(b"".join(job.digests.to_pylist()).hex(), write)


def _texts(part: Path, rows: Array) -> pa.Array:
    table = read_table(part, ["title", "text"])
    table = table if len(rows) == len(table) else table.take(rows)
    texts = pc.binary_join_element_wise(table["title"], table["text"], "\n")
    return texts.chunk(0) if texts.num_chunks == 1 else texts.combine_chunks()
