"""Analysis of many texts at once. Python sees each distinct word once, and no running text."""

import gc
import threading
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tarazu.pipeline.analysis.language import Language
from tarazu.pipeline.analysis.persian import Persian
from tarazu.pipeline.analysis.scanner import Scanner, expand
from tarazu.pipeline.compute.arrays import Array

MAX_TERM = 100  # characters; a longer word is cut
_CACHED_TOKENS = 4_000_000  # about 300 MB
_CACHED_PAIRS = 1 << 18
_WORDS = pa.list_(pa.struct({"word": pa.string(), "term": pa.string()}))


class Analyzer:
    def __init__(self, language: str) -> None:
        self._language = language_of(language)
        self._join = lru_cache(_CACHED_PAIRS)(self._language.join)
        self._prefixes = pa.array(sorted(self._language.prefixes), pa.string())
        self._suffixes = pa.array(sorted(self._language.suffixes), pa.string())
        self._lock = threading.Lock()
        self._scanner = Scanner()
        self._words = pa.array([], _WORDS)  # of each token that the scanner knows

    def terms(self, texts: Sequence[str]) -> list[list[str]]:
        """Each text's terms, in order."""
        safe = [text.encode(errors="replace") for text in texts]
        return list(self.analyze(pa.array(safe, pa.string())).to_pylist())

    def analyze(self, texts: pa.Array) -> pa.ListArray:
        """As `terms`, as lists of indices into a dictionary of the terms."""
        with self._lock:
            # The two disagree if an earlier call was interrupted.
            if self._scanner.known != len(self._words) or len(self._words) > _CACHED_TOKENS:
                self._scanner, self._words = Scanner(), pa.array([], _WORDS)
            scan = self._scanner.scan(texts)
            if len(scan.new):
                self._words = pa.concat_arrays([self._words, self._learn(scan.new)])
            present = self._words.take(scan.distinct)
        offsets, words = expand(scan.offsets, scan.tokens, present.offsets.to_numpy())
        offsets, words, joined = self._join_affixes(offsets, words, present.values.field("word"))
        terms = pa.concat_arrays([present.values.field("term"), joined]).dictionary_encode()
        ids = terms.indices.to_numpy().take(words)
        values = pa.DictionaryArray.from_arrays(ids, terms.dictionary, safe=False)
        return pa.ListArray.from_arrays(offsets.astype(np.int32), values)

    def _learn(self, tokens: pa.Array) -> pa.ListArray:
        """The words of each token, folded, and their terms."""
        odd = pc.invert(pc.match_substring_regex(tokens, self._language.plain))
        if lines := tokens.filter(odd).to_pylist():
            folded = self._language.fold("\n".join(lines) + "\n.").split("\n")[:-1]
            tokens = pc.replace_with_mask(tokens, odd, pa.array(folded, pa.string()))
        pieces = pc.ascii_split_whitespace(tokens)
        filled = pc.not_equal(pieces.values, "")
        words = pc.utf8_slice_codeunits(pieces.values.filter(filled), 0, MAX_TERM)
        terms = pa.array(list(map(self._language.term, words.to_pylist())), pa.string())
        before = np.append(0, np.cumsum(filled.to_numpy(zero_copy_only=False))).astype(np.int32)
        pairs = pa.StructArray.from_arrays([words, terms], ["word", "term"])
        return pa.ListArray.from_arrays(before[pieces.offsets.to_numpy()], pairs)

    def _join_affixes(
        self, offsets: Array, words: Array, spellings: pa.Array
    ) -> tuple[Array, Array, pa.Array]:
        """Make one term of each word and its detached affix. New terms follow the words' own."""
        prefix, suffix = (
            np.asarray(pc.is_in(spellings, s)) for s in (self._prefixes, self._suffixes)
        )
        at = np.flatnonzero(prefix.take(words[:-1]) | suffix.take(words[1:]))
        at = at[~np.isin(at + 1, offsets)]  # the two words must be in one text
        pairs, which = np.unique(
            words[at].astype(np.int64) << 32 | words[at + 1], return_inverse=True
        )
        firsts, seconds = pairs >> 32, pairs & 0xFFFFFFFF
        terms = list(
            map(self._join, *(spellings.take(side).to_pylist() for side in (firsts, seconds)))
        )
        is_new = np.array(list(map(bool, terms)), bool)
        outcomes = np.where(is_new, len(spellings) + np.cumsum(is_new) - 1, firsts)
        joins = np.array([term is not None for term in terms], bool)[which]
        at = at[joins]
        words[at] = outcomes[which[joins]]
        new = pa.array(filter(None, terms), pa.string())
        return offsets - np.searchsorted(at + 1, offsets), np.delete(words, at + 1), new


@cache
def analyzer_for(language: str) -> Analyzer:
    """The process's one analyzer for a language, which caches words from block to block."""
    return Analyzer(language)


@cache
def language_of(code: str) -> Language:
    if code != "fa":
        return Language()
    # hazm makes a million objects that all stay, and the collector would pass over them in vain.
    collecting = gc.isenabled()
    gc.disable()
    try:
        return Persian()
    finally:
        if collecting:
            gc.enable()
