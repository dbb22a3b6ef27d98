"""A later night writes only the texts that changed, and reads as a first night would."""

import json
import random

import pytest

from tarazu.pipeline.compute.local import LocalExecutor
from tarazu.pipeline.documents.kept import blocks_of
from tarazu.pipeline.documents.read import read_documents
from tarazu.pipeline.inputs.sources import find_sources
from tarazu.pipeline.settings.inputs import DocumentSettings
from tarazu.pipeline.storage.cache import Cache
from tarazu.pipeline.storage.tables import parts_of, read_table
from tests.workspace import made_up_documents


class Nights:
    def __init__(self, home):
        self.home, self.count, self.seen = home, 0, set()

    def read(self, rows):
        """The documents; sets `written`, `stored` and `widest`, the most parts of one block."""
        self.count += 1
        path, texts = self.home / "docs.jsonl", self.home / f"texts{self.count}"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        cache, executor = Cache(self.home / "cache"), LocalExecutor(1)
        found = read_documents(
            find_sources(str(path)), DocumentSettings(), texts, 30_000, cache, executor
        )
        sizes = {part.stat().st_ino: len(read_table(part)) for part in parts_of(texts)}
        self.written = sum(size for file, size in sizes.items() if file not in self.seen)
        self.stored = sum(sizes.values())
        self.seen |= set(sizes)
        blocks = list(blocks_of(found.catalog, found.places, texts))
        self.widest = max(len(block.places["part"].unique()) for block in blocks)
        self.catalog = found.catalog
        return [row for block in blocks for row in block.read().to_pylist()]

    def check(self, documents):
        read = [(row["doc_id"], row["title"], row["text"]) for row in self.read(documents)]
        assert read == [tuple(document.values()) for document in documents]


@pytest.fixture
def nights(tmp_path):
    return Nights(tmp_path)


def test_only_changed_texts_are_written(nights):
    documents = made_up_documents(600)
    nights.check(documents)
    assert nights.written == 600
    for document in documents[::50]:
        document["text"] = document["text"][::-1]
    documents[7]["id"] = "other"
    nights.check(documents)
    assert nights.written == 13


def test_waste_and_scatter_stay_bounded_over_many_nights(nights):
    rng, documents = random.Random(1), made_up_documents(600)
    for night in range(25):
        for new in made_up_documents(40, seed=100 + night, prefix=f"n{night}-"):
            documents.pop(rng.randrange(len(documents)))
            documents.insert(rng.randrange(len(documents)), new)
        if night == 20:
            rng.shuffle(documents)
        nights.check(documents)
        assert nights.widest <= 5
        assert nights.stored <= 4 * len(documents)


def test_a_dump_whose_other_fields_changed_is_not_taken_for_the_old(nights):
    hits = [{"_id": doc.pop("id"), "_source": doc | {"price": 1}} for doc in made_up_documents()]
    nights.read(hits)
    before = nights.catalog
    hits[5]["_source"]["price"] = 2
    sources = [json.loads(row["engine_source"]) for row in nights.read(hits)]
    assert sources == [hit["_source"] for hit in hits]
    assert nights.written == 1
    assert nights.catalog != before


@pytest.mark.parametrize("name", ["texts.parquet", "sample"])
def test_a_damaged_part_is_written_again(nights, name):
    documents = made_up_documents(600)
    nights.check(documents)
    next((nights.home / "cache").rglob(name)).write_bytes(b"oops")
    nights.check(documents)
    assert 0 < nights.written < 600
