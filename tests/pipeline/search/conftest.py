import pyarrow as pa
import pytest

from tarazu.pipeline.search.searcher import Searcher, assemble
from tarazu.pipeline.search.shard import write_shard
from tarazu.pipeline.search.stored import StoredPage


@pytest.fixture(scope="session")
def index_of(tmp_path_factory):
    """Makes the folder of an engine from shards, each a dict of texts that are terms already."""

    def make(*shards):
        folder = tmp_path_factory.mktemp("index")
        for at, texts in enumerate(shards):
            pages = [StoredPage.of(doc_id, None, "", text, 200) for doc_id, text in texts.items()]
            rows = zip(map(StoredPage.encode, pages), map(str.encode, texts.values()), strict=True)
            write_shard(rows, folder / str(at))
        terms = [term for texts in shards for text in texts.values() for term in text.split()]
        counts = pa.Table.from_struct_array(pa.array(sorted(terms)).value_counts())
        written = [folder / str(at) for at in range(len(shards))]
        assemble(written, counts.rename_columns(["term", "count"]), "en", folder / "indexes")
        return folder / "indexes"

    return make


@pytest.fixture(scope="session")
def engine_of(index_of):
    return lambda *shards: Searcher(index_of(*shards))
