"""One shard's index: our own terms with their positions, and a stored page for each document."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import tantivy

from tarazu.pipeline.search.index_files import open_index, write_index
from tarazu.pipeline.search.stored import StoredPage

_TERMS, _PAGE = "terms", "page"
_SCHEMA = (
    tantivy.SchemaBuilder()
    .add_text_field(_TERMS, tokenizer_name="whitespace")  # the default would cut and drop terms
    .add_bytes_field(_PAGE, stored=True)
    .build()
)


def write_shard(rows: Iterable[tuple[bytes, bytes]], folder: Path) -> int:
    """Index the rows of `split.shard_rows`. Returns how many there were."""
    return write_index(folder, _SCHEMA, (_document(page, terms) for page, terms in rows))


def phrase_query(terms: Sequence[str]) -> tantivy.Query:
    """For documents that have `terms` side by side. It serves for any shard."""
    if len(terms) == 1:
        return tantivy.Query.term_query(_SCHEMA, _TERMS, terms[0], index_option="freq")
    return tantivy.Query.phrase_query(_SCHEMA, _TERMS, list(terms))


class Shard:
    def __init__(self, folder: Path) -> None:
        self._searcher = open_index(folder)
        self.documents = self._searcher.num_docs

    def df(self, term: str) -> int:
        return self._searcher.doc_freq(_TERMS, term)

    def top(
        self, query: tantivy.Query, limit: int
    ) -> tuple[int, list[tuple[float, tantivy.DocAddress]]]:
        """How many documents match, and the best of them with their scores."""
        found = self._searcher.search(query, limit, count=True)
        return found.count, found.hits  # type: ignore[attr-defined]

    def page(self, address: tantivy.DocAddress) -> StoredPage:
        return StoredPage.decode(self._searcher.doc(address)[_PAGE][0])


def _document(page: bytes, terms: bytes) -> tantivy.Document:
    document = tantivy.Document()
    document.add_bytes(_PAGE, page)
    document.add_text(_TERMS, terms.decode())
    return document
