"""A build's indexes as one search engine.

indexes/
    index.json    the format version, the language and the number of shards
    shard-0/ ...  a tantivy index each
    lexicon/      the corpus's terms, for correcting typos
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from tarazu.pipeline.analysis.analyzer import analyzer_for
from tarazu.pipeline.messages.errors import InputError
from tarazu.pipeline.search.limits import USUAL_PAGE_SIZE, check_request
from tarazu.pipeline.search.query import written
from tarazu.pipeline.search.ranking import ranked
from tarazu.pipeline.search.shard import Shard
from tarazu.pipeline.search.spelling import Lexicon, write_lexicon
from tarazu.pipeline.search.stored import StoredPage
from tarazu.pipeline.search.syntax import parse
from tarazu.pipeline.storage.files import link, write_json

FORMAT_VERSION = 1
_ABOUT, _LEXICON = "index.json", "lexicon"


@dataclass(frozen=True)
class Answer:
    total: int
    results: list[StoredPage]
    corrected: str | None = None  # the query that was answered in place of the one asked

    def as_json(self) -> dict[str, Any]:
        answer = {"total": self.total, "results": [asdict(page) for page in self.results]}
        return answer | ({"corrected": self.corrected} if self.corrected else {})


def assemble(shards: Sequence[Path], term_counts: pa.Table, language: str, folder: Path) -> None:
    """Make `folder` what `Searcher` opens. The shards' files are linked, not copied."""
    for number, shard in enumerate(shards):
        for file in shard.iterdir():
            link(file, folder / f"shard-{number}" / file.name)
    write_lexicon(term_counts, folder / _LEXICON)
    about = {"format_version": FORMAT_VERSION, "language": language, "shards": len(shards)}
    write_json(folder / _ABOUT, about)


class Searcher:
    """Threads may share one. It needs nothing more of its folder once it is open."""

    def __init__(self, folder: Path) -> None:
        about = json.loads((folder / _ABOUT).read_bytes())
        if about["format_version"] != FORMAT_VERSION:
            raise InputError(
                f"{folder} has format version {about['format_version']}, and this Tarazu reads "
                f"{FORMAT_VERSION}. Run `tarazu run --index` with this one."
            )
        self.language: str = about["language"]
        self.shards = [Shard(folder / f"shard-{number}") for number in range(about["shards"])]
        self._lexicon = Lexicon(folder / _LEXICON)
        self._analyzer = analyzer_for(self.language)

    def search(self, text: str, page: int = 1, size: int = USUAL_PAGE_SIZE) -> Answer:
        check_request(text, page, size)
        query, ranks = parse(text, self._analyzer), ((page - 1) * size, page * size)
        total, results = ranked(self.shards, query, *ranks)
        if total:
            return Answer(total, results)
        for guess in self._lexicon.guesses(query):
            total, results = ranked(self.shards, guess, *ranks)
            if total:
                return Answer(total, results, written(guess))
        return Answer(0, [])
