"""Analysis of many texts at once. Python sees each distinct word once, and no running text."""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.analysis.language import language_of
from pipeline.arrays import Array, select_rows

MAX_TERM = 100  # characters; a longer word is cut
_REMEMBERED_WORDS = 1 << 20


class Analyzer:
    def __init__(self, language: str) -> None:
        self._language = language_of(language)
        self._term = lru_cache(_REMEMBERED_WORDS)(self._language.term)
        self._join = lru_cache(_REMEMBERED_WORDS // 8)(self._language.join)

    def terms(self, texts: Sequence[str]) -> list[list[str]]:
        """Each text's terms, in order."""
        safe = [text.encode(errors="replace") for text in texts]
        return list(self.analyze(pa.array(safe, pa.string())).to_pylist())

    def analyze(self, texts: pa.Array) -> pa.ListArray:
        """As `terms`, as lists of indices into a dictionary of the terms."""
        offsets, words, spellings = self._words(texts)
        distinct = pc.utf8_slice_codeunits(spellings, 0, MAX_TERM).to_pylist()
        terms = list(map(self._term, distinct))
        offsets, chosen = self._join_affixes(offsets, words, distinct, terms)
        encoded = pa.array(terms, pa.string()).dictionary_encode()
        values = pa.DictionaryArray.from_arrays(
            encoded.indices.to_numpy()[chosen], encoded.dictionary, safe=False
        )
        return pa.ListArray.from_arrays(offsets.astype(np.int32), values)

    def _words(self, texts: pa.Array) -> tuple[Array, Array, pa.Array]:
        """Each text's folded words, as offsets and indices into the distinct words."""
        spaced = pc.ascii_split_whitespace(texts)
        chunks = spaced.values.dictionary_encode()
        # Arrow lets a few large calls do what would take a call in Python for each chunk.
        odd = pc.invert(pc.match_substring_regex(chunks.dictionary, self._language.plain))
        folded = chunks.dictionary
        if lines := chunks.dictionary.filter(odd).to_pylist():
            replacements = self._language.fold("\n".join(lines) + "\n.").split("\n")[:-1]
            folded = pc.replace_with_mask(folded, odd, pa.array(replacements, folded.type))
        pieces = pc.ascii_split_whitespace(folded)
        filled = pc.not_equal(pieces.values, "")
        words = pieces.values.filter(filled).dictionary_encode()
        before = np.append(0, np.cumsum(filled.to_numpy(zero_copy_only=False)))
        starts, at = select_rows(before[pieces.offsets.to_numpy()], chunks.indices.to_numpy())
        return starts[spaced.offsets.to_numpy()], words.indices.to_numpy()[at], words.dictionary

    def _join_affixes(
        self, offsets: Array, words: Array, distinct: list[str], terms: list[str]
    ) -> tuple[Array, Array]:
        """Make one term of each word and its detached affix. New terms are added to `terms`."""
        language = self._language
        prefix = np.fromiter(map(language.prefixes.__contains__, distinct), bool, len(distinct))
        suffix = np.fromiter(map(language.suffixes.__contains__, distinct), bool, len(distinct))
        at = np.flatnonzero(prefix[words[:-1]] | suffix[words[1:]])
        at = at[~np.isin(at + 1, offsets)]  # the two words must be in one text
        pairs, which = np.unique(
            words[at].astype(np.int64) * len(distinct) + words[at + 1], return_inverse=True
        )
        outcomes = np.empty(len(pairs), np.int32)
        for number, pair in enumerate(pairs.tolist()):
            first, second = divmod(pair, len(distinct))
            term = self._join(distinct[first], distinct[second])
            outcomes[number] = -1 if term is None else len(terms) if term else first
            terms += [term] if term else []
        joined = outcomes[which] >= 0
        at, chosen = at[joined], words.copy()
        chosen[at] = outcomes[which][joined]
        return offsets - np.searchsorted(at + 1, offsets), np.delete(chosen, at + 1)


@cache
def analyzer_for(language: str) -> Analyzer:
    """The process's one analyzer for a language, which remembers words from block to block."""
    return Analyzer(language)
