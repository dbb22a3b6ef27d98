"""Tokenizing the corpus into packs. Texts that an earlier run tokenized are not analyzed again."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tarazu.pipeline.analysis.analyzer import analyzer_for
from tarazu.pipeline.compute.arrays import Array, groups_of, offsets_of
from tarazu.pipeline.compute.executor import Executor
from tarazu.pipeline.corpus.packs import PACKS, Corpus, Pack, write_pack
from tarazu.pipeline.corpus.words import split_words
from tarazu.pipeline.documents.texts import PLACES, TEXTS, read_texts
from tarazu.pipeline.settings.inputs import ENGINE, AnalysisSettings
from tarazu.pipeline.storage.cache import Cache
from tarazu.pipeline.storage.files import link
from tarazu.pipeline.storage.tables import numbers, part_name, read_table

_PACK = "pack.parquet"
_LEAST_LIVE_SHARE = 0.5
_MOST_SMALL_PACKS = 8


@dataclass(frozen=True)
class _Contents:
    """The distinct texts, and where their terms are. `pack` is -1 for a text that is new."""

    digests: pa.Array
    pack: Array
    row: Array
    length: Array


@dataclass(frozen=True)
class _Job:
    """One new pack."""

    cache: Cache
    digests: pa.Array
    terms: Callable[[], pa.ListArray]


def tokenize(
    catalog: pa.Table,
    read: Path,
    settings: AnalysisSettings,
    out: Path,
    block_bytes: int,
    cache: Cache,
    executor: Executor,
) -> int:
    """Write the corpus of `catalog`, whose texts are in `read`. Returns how many were analyzed.

    For the language `engine`, the packs hold raw words: see words.py.
    """
    entries = cache.entries()
    held = [read_table(entry / _PACK, ["digest", "length"]) for entry in entries]
    contents, content_of, first = _contents(held, catalog["digest"])
    sizes = numbers(catalog, "size")[first].astype(np.int64)
    kept = _worth_keeping(held, contents.pack, sizes, block_bytes)
    new = np.flatnonzero(contents.pack < 0)
    stranded = np.flatnonzero((contents.pack >= 0) & ~np.isin(contents.pack, kept))

    places = read_table(read / PLACES, ["part", "place"]).take(first)
    to_analyze = _batches(new, numbers(places, "part"), sizes, block_bytes)
    to_move = _batches(stranded, contents.pack, sizes, block_bytes)
    makers = [partial(_analyzed, settings, read / TEXTS, places.take(at)) for at in to_analyze]
    makers += [partial(_moved, entries, contents.pack[at], contents.row[at]) for at in to_move]
    batches = to_analyze + to_move
    jobs = [
        _Job(cache, contents.digests.take(batch), maker)
        for batch, maker in zip(batches, makers, strict=True)
    ]

    made = list(executor.map(_make_pack, jobs))
    contents.pack[:] = np.searchsorted(kept, contents.pack)
    for number, (batch, entry) in enumerate(zip(batches, made, strict=True), len(kept)):
        contents.pack[batch], contents.row[batch] = number, np.arange(len(batch))
        contents.length[batch] = numbers(read_table(entry / _PACK, ["length"]), "length")
    entries = [entries[at] for at in kept] + made
    cache.keep_only(entries)
    for number, entry in enumerate(entries):
        link(entry / _PACK, out / PACKS / part_name(number))
    table = {name: catalog[name] for name in ("doc_id", "size")}
    table |= {name: getattr(contents, name)[content_of] for name in ("length", "pack", "row")}
    Corpus(out, pa.table(table)).write_rows(out)
    return len(new)


def _contents(held: list[pa.Table], digests: pa.ChunkedArray) -> tuple[_Contents, Array, Array]:
    """The distinct `digests`; each document's number among them; and a document for each."""
    chunks = [*digests.chunks, *(chunk for pack in held for chunk in pack["digest"].chunks)]
    numbered = pa.concat_arrays(chunks).dictionary_encode()  # in the order of first sight
    content_of, of_held = np.split(numbered.indices.to_numpy(), [len(digests)])
    count = int(content_of.max()) + 1
    first = np.empty(count, np.int64)
    first[content_of[::-1]] = np.arange(len(digests))[::-1]
    pack, row, length = np.full((3, len(numbered.dictionary)), -1, np.int32)
    starts = offsets_of(np.array(list(map(len, held)), np.int64))
    for number, table in enumerate(held):
        at = of_held[starts[number] : starts[number + 1]]
        pack[at], row[at], length[at] = number, np.arange(len(at)), numbers(table, "length")
    contents = _Contents(numbered.dictionary, pack[:count], row[:count], length[:count])
    return contents, content_of, first


def _worth_keeping(held: list[pa.Table], pack: Array, sizes: Array, block: int) -> Array:
    """The packs to reuse. Those that are mostly outdated, or small and many, are merged anew."""
    live = np.bincount(pack[pack >= 0], minlength=len(held))
    size = np.bincount(pack[pack >= 0], sizes[pack >= 0], len(held))
    kept = live >= _LEAST_LIVE_SHARE * np.array(list(map(len, held)))
    small = kept & (size < block / 4)
    return np.flatnonzero(kept & ~small if small.sum() > _MOST_SMALL_PACKS else kept)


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
    key = b"".join(job.digests.to_pylist()).hex()
    return job.cache.entry(key, lambda folder: write_pack(folder / _PACK, job.digests, job.terms()))


def _analyzed(settings: AnalysisSettings, folder: Path, places: pa.Table) -> pa.ListArray:
    """`places` are in order of part. Parts are read one by one, as each may give just a few."""
    texts = []
    for _, rows in groups_of(numbers(places, "part")):
        table = read_texts(folder, places.take(rows), ["title", "text"])
        texts += pc.binary_join_element_wise(table["title"], table["text"], "\n").chunks
    language, rules = settings.language, settings.rules
    analyze = split_words if language == ENGINE else analyzer_for(language, rules).analyze
    return analyze(texts[0] if len(texts) == 1 else pa.concat_arrays(texts))


def _moved(entries: list[Path], pack: Array, row: Array) -> pa.ListArray:
    """Rows of old packs, given in order of pack, under one dictionary."""
    old = [Pack.read(entries[at] / _PACK).terms(row[rows]) for at, rows in groups_of(pack)]
    terms = pa.concat_arrays(old)
    values = terms.values.dictionary_decode().dictionary_encode()
    return pa.ListArray.from_arrays(terms.offsets, values)
