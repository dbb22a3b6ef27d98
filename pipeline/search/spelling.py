"""Correcting typos from the corpus's own words.

The lexicon is a small index with a document for each term. tantivy walks its dictionary with a
Levenshtein automaton, so a process has nothing to load or to build before its first correction.
"""

import itertools
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import tantivy

from tarazu.pipeline.search.index_files import open_index, write_index
from tarazu.pipeline.search.query import Query, Terms, respelled, wanted_terms

_SCHEMA = (
    tantivy.SchemaBuilder()
    .add_text_field("term", stored=True, tokenizer_name="raw", index_option="basic")
    .add_unsigned_field("count", fast=True)
    .build()
)
_LEAST_LETTERS = {1: 3, 2: 6}  # that a word needs, by the edits to be made in it
_MOST_TYPOS = 4
_CANDIDATES = 6  # for one typo
_GUESSES = 24  # for one query


def write_lexicon(term_counts: pa.Table, folder: Path) -> None:
    rows = (row for batch in term_counts.to_batches(1 << 16) for row in batch.to_pylist())
    words = (tantivy.Document.from_dict(row, _SCHEMA) for row in rows if _is_word(row["term"]))
    write_index(folder, _SCHEMA, words)


class Lexicon:
    def __init__(self, folder: Path) -> None:
        self._searcher = open_index(folder)

    def guesses(self, query: Query) -> Iterator[Query]:
        """What `query` may have meant, likeliest first. A word of the corpus is never changed."""
        terms = dict.fromkeys(wanted_terms(query))
        typos = [term for term in terms if _is_word(term) and not self._has(term)]
        if len(typos) > _MOST_TYPOS:
            return
        options = {typo: found for typo in typos if (found := self._candidates(typo))}
        if not options:
            return
        choices = itertools.product(*(range(len(found)) for found in options.values()))
        for choice in sorted(choices, key=sum)[:_GUESSES]:
            chosen = zip(options.items(), choice, strict=True)
            yield respelled(query, {typo: found[at] for (typo, found), at in chosen})

    def _candidates(self, typo: str) -> list[Terms]:
        """One edit away, then two words run together, then two edits away."""
        cuts = ((typo[:at], typo[at:]) for at in range(2, len(typo) - 1))
        pairs = [pair for pair in cuts if all(map(self._has, pair))]
        found = dict.fromkeys([*self._near(typo, 1), *pairs, *self._near(typo, 2)])
        return list(found)[:_CANDIDATES]

    def _near(self, typo: str, edits: int) -> list[Terms]:
        """The commonest terms within so many edits. Swapping two letters is one edit."""
        if len(typo) < _LEAST_LETTERS[edits]:
            return []
        query = tantivy.Query.fuzzy_term_query(_SCHEMA, "term", typo, edits)
        found = self._searcher.search(query, _CANDIDATES, count=False, order_by_field="count")
        return [tuple(self._searcher.doc(address)["term"]) for _, address in found.hits]

    def _has(self, term: str) -> bool:
        return self._searcher.doc_freq("term", term) > 0


def _is_word(term: str) -> bool:
    """A number one digit off is another number, not a typo."""
    return not any(map(str.isdigit, term))
