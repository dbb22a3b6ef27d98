"""Neighbouring words that make one term: a compound's parts, and a word and its detached affix."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tarazu.pipeline.analysis.language import Language
from tarazu.pipeline.analysis.scanner import SIGN, SPACE
from tarazu.pipeline.compute.arrays import Array
from tarazu.pipeline.compute.kernels import kernel

_CACHED_PAIRS = 1 << 18
# `first` and `opening` number what a word could be in a compound. They are 0 for nothing.
WORD = pa.struct(
    {"word": pa.string(), "term": pa.string(), "first": pa.int32(), "opening": pa.int32()}
    | dict.fromkeys(("prefix", "suffix"), pa.bool_())
)
_LINK = 1  # as an opening


class Joined(NamedTuple):
    terms: pa.Array  # what `words` now point into
    kept: Array  # a mask: a word that is not kept is part of the one before it


class Joiner:
    def __init__(self, language: Language) -> None:
        self._language = language
        self._join = lru_cache(_CACHED_PAIRS)(language.join)
        self._compound = lru_cache(_CACHED_PAIRS)(self._compound_term)
        self._prefixes = pa.array(language.prefixes, pa.string())
        self._suffixes = pa.array(language.suffixes, pa.string())
        pairs = [(word, language.link) for word in language.before_link]
        pairs += language.compound_openings
        self._firsts = _numbered(["", *(first for first, _ in pairs)])
        self._openings = _numbered(["", language.link, *(opening for _, opening in pairs)])
        self._may_join = np.zeros((len(self._firsts), len(self._openings)), bool)
        for first, opening in pairs:
            self._may_join[self._firsts[first], self._openings[opening]] = True

    def describe(self, words: pa.Array, terms: pa.Array) -> pa.StructArray:
        """Words with their terms, and with all that `join` asks of them."""
        spellings = words.to_pylist() if len(self._firsts) > 1 else [""] * len(words)
        firsts = pa.array([self._firsts.get(word, 0) for word in spellings], pa.int32())
        openings = pa.array([self._openings.get(word[:2], 0) for word in spellings], pa.int32())
        affixes = [pc.is_in(words, listed) for listed in (self._prefixes, self._suffixes)]
        return pa.StructArray.from_arrays([words, terms, firsts, openings, *affixes], type=WORD)

    def join(
        self, offsets: Array, words: Array, origins: Array, gaps: Array, known: pa.StructArray
    ) -> Joined:
        """`words` point into `known`. The first of those that join is pointed to their term."""
        spellings, kept = known.field("word"), np.ones(len(words), bool)
        first, opening, prefix, suffix = (
            known.field(name).to_numpy(zero_copy_only=False, writable=True)
            for name in ("first", "opening", "prefix", "suffix")
        )
        compounds = _compounds(words, origins, gaps, first, opening, self._may_join)
        affixes = _affixes(offsets, words, prefix, suffix)
        new: list[str] = []

        def outcomes(terms: list[str | None]) -> Array:
            """Each term's number; -1 for none, and -2 where the first word's stands."""
            numbers = np.full(len(terms), -1, np.int32)
            for at, term in enumerate(terms):
                if term is not None:
                    numbers[at] = len(known) + len(new) if term else -2
                    new.extend([term] if term else [])
            return numbers

        def distinct(at: Array, after: Array, how: Array) -> tuple[list[list[object]], Array]:
            keys = (words[at].astype(np.int64) << 32 | words[after]) << 2 | how
            pairs, which = np.unique(keys, return_inverse=True)
            sides = [
                spellings.take(side).to_pylist() for side in (pairs >> 34, pairs >> 2 & 0xFFFFFFFF)
            ]
            return [*sides, (pairs & 3).tolist()], which

        at, how = compounds
        lengths = 2 + (how == SIGN)
        sides, which = distinct(at, at + lengths - 1, how)
        of_compounds = outcomes(list(map(self._compound, *sides)))[which]
        sides, which = distinct(affixes, affixes + 1, np.zeros_like(affixes))
        of_affixes = outcomes(list(map(self._join, *sides[:2])))[which]
        _merge(words, kept, at, lengths, of_compounds, affixes, of_affixes)
        return Joined(pa.concat_arrays([known.field("term"), pa.array(new, pa.string())]), kept)

    def _compound_term(self, first: str, second: str, gap: int) -> str | None:
        rest = self._language.link + second if gap == SIGN else second
        return self._language.compound(first, rest, gap >= SPACE)


def _numbered(keys: list[str]) -> dict[str, int]:
    return {key: at for at, key in enumerate(dict.fromkeys(keys))}


@kernel
def _compounds(
    words: Array, origins: Array, gaps: Array, first: Array, opening: Array, may_join: Array
) -> tuple[Array, Array]:
    """Where a compound may start, and the gap in it. That is SIGN where the link stands between."""
    found, how, count = np.empty(len(words), np.int64), np.empty(len(words), np.uint8), 0
    for at in range(len(words) - 1):
        if may_join[first[words[at]], opening[words[at + 1]]]:
            linked = opening[words[at + 1]] == _LINK
            close = at + 1 + linked < len(words)
            for after in range(at + 1, at + 2 + linked if close else 0):
                close &= origins[after] > origins[after - 1] and gaps[origins[after]] < SIGN
            if close:
                found[count], how[count] = at, SIGN if linked else gaps[origins[at + 1]]
                count += 1
    return found[:count], how[:count]


@kernel
def _affixes(offsets: Array, words: Array, prefix: Array, suffix: Array) -> Array:
    """Where a prefix stands, or a word before a suffix, within one text."""
    found, count = np.empty(len(words), np.int64), 0
    for text in range(len(offsets) - 1):
        for at in range(offsets[text], offsets[text + 1] - 1):
            if prefix[words[at]] or suffix[words[at + 1]]:
                found[count] = at
                count += 1
    return found[:count]


@kernel
def _merge(
    words: Array,
    kept: Array,
    compounds: Array,
    lengths: Array,
    of_compounds: Array,
    affixes: Array,
    of_affixes: Array,
) -> None:
    """Affixes bind first. Of two compounds that share a word, the earlier has it."""
    for number, at in enumerate(affixes):
        if of_affixes[number] != -1:
            kept[at + 1] = False
            if of_affixes[number] >= 0:
                words[at] = of_affixes[number]
    for number, at in enumerate(compounds):
        if of_compounds[number] >= 0 and kept[at : at + lengths[number]].all():
            words[at] = of_compounds[number]
            kept[at + 1 : at + lengths[number]] = False
