"""A release's journal, on an index in the state in which that release left it."""

import gzip
import json

import pytest

from tarazu.pipeline.storage.digests import digest_of

pytestmark = pytest.mark.opensearch


@pytest.fixture
def half_moved(released, engine):
    """The sources of the index `news`, where each open move's document is on two shards."""
    lines = gzip.decompress((released.path / "dump/hits/part-000000.jsonl.gz").read_bytes())
    sources = {hit["_id"]: hit["_source"] for hit in map(json.loads, lines.splitlines())}
    [folder] = released.path.glob("plan/exports/*")
    moves = json.loads((folder / "moves.json").read_text())["moves"]
    engine("PUT", "/news", {"settings": {"number_of_shards": 3, "number_of_replicas": 0}})
    engine.put_all("news", [(doc_id, None, source) for doc_id, source in sources.items()])
    engine.put_all("news", [(m["doc_id"], m["new"], sources[m["doc_id"]]) for m in moves])
    # Only the journal can tell this copy, which has been edited since, from a conflict.
    edited = moves[0]
    sources[edited["doc_id"]] = {"text": "edited"}
    engine.put_all("news", [(edited["doc_id"], edited["new"], {"text": "edited"})])
    uuid = engine("GET", "/news")["news"]["settings"]["index"]["uuid"]
    folder.rename(folder.with_name(digest_of(uuid)))
    return sources


def moves(work, engine, *flags):
    cluster = ("--url", engine.url, "--index", "news", "--moves")
    return work.tarazu("export", "opensearch", "--out", "plan", *cluster, *flags)


def test_the_open_moves_are_finished(released, engine, half_moved):
    assert "An earlier run left" in moves(released, engine).err
    moves(released, engine, "--apply")
    assert engine.sources("news") == half_moved
    assert engine.shards("news") == released.assignment("plan")


def test_moves_that_a_release_began_can_be_undone(released, engine, half_moved):
    moves(released, engine, "--undo", "--apply")
    assert engine.sources("news") == half_moved
    assert engine.routings("news") == {doc_id: doc_id for doc_id in half_moved}
