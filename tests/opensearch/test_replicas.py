"""Two nodes, with a replica of each shard."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tarazu.pipeline.export.opensearch.mover import OVERLAP_SECONDS
from tests.opensearch.server import running

pytestmark = pytest.mark.opensearch


@pytest.fixture(scope="module")
def server():
    with running(nodes=2) as url:
        yield url


def open_shop(engine, replication, count):
    engine.open_shop({"number_of_replicas": 1, "replication.type": replication}, count=count)
    engine("GET", "/_cluster/health/products?wait_for_status=green")


def on_each_node(engine, wanted):
    """What each node's searches find, once that is `wanted` or half a minute has passed."""
    search, deadline = {"size": 10_000}, time.monotonic() + 30
    for node in engine("GET", "/_nodes")["nodes"]:
        found = None
        while found != wanted and time.monotonic() < deadline:
            engine("POST", "/products/_refresh")
            hits = engine("POST", f"/products/_search?preference=_only_nodes:{node}", search)
            found = sorted((hit["_id"], hit["_source"]["visits"]) for hit in hits["hits"]["hits"])
        yield found


def test_segment_replication_fails_no_load(work, shop, engine):
    open_shop(engine, "SEGMENT", 300)
    shop.plan()
    for number in range(4):
        assert "300 documents, as planned" in work.tarazu(*shop.command(f"new-{number}")).out


@pytest.mark.parametrize("replication", ["DOCUMENT", "SEGMENT"])
def test_a_writer_and_a_searcher_lose_nothing_to_moves_and_undo(work, shop, engine, replication):
    open_shop(engine, replication, 600)
    shop.plan()
    hits = engine("POST", "/products/_search?preference=_primary", {"size": 10_000})["hits"]["hits"]
    routings = {hit["_id"]: hit.get("_routing", hit["_id"]) for hit in hits}
    visits = {hit["_id"]: hit["_source"]["visits"] for hit in hits}
    list(on_each_node(engine, sorted(visits.items())))
    moving, stop = work.table("moves").doc_id.tolist(), threading.Event()
    places = engine("GET", "/products/_search_shards")["shards"]
    assert [len(copies) for copies in places] == [2] * 5

    def write():
        """Edit the documents that move, wherever they are, and add new ones."""
        edits = 0
        for number, doc_id in enumerate(itertools.cycle(moving)):
            if stop.is_set():
                return edits
            engine("PUT", f"/products/_doc/new-{number}", {"visits": number})
            visits[f"new-{number}"] = number
            query = {"query": {"ids": {"values": [doc_id]}}, "seq_no_primary_term": True}
            found = engine("POST", "/products/_search?preference=_primary", query)["hits"]["hits"]
            if len(found) == 1:
                [hit] = found
                action = {"_id": doc_id, "routing": hit.get("_routing", doc_id)}
                action |= {"if_seq_no": hit["_seq_no"], "if_primary_term": hit["_primary_term"]}
                lines = [{"index": action}, hit["_source"] | {"visits": number}]
                if not engine.bulk("products", lines)["errors"]:
                    visits[doc_id], edits = number, edits + 1
            stop.wait(0.02)
        raise AssertionError

    def search():
        """The ids that each search missed. One that outlasts the overlap is promised nothing."""
        missed, query = [], {"size": 10_000, "_source": False, "query": {"ids": {"values": moving}}}
        while not stop.wait(0.02):
            began = time.monotonic()
            found = engine("POST", "/products/_search", query)["hits"]["hits"]
            if time.monotonic() - began < OVERLAP_SECONDS:
                missed.append(set(moving) - {hit["_id"] for hit in found})
        return missed

    with ThreadPoolExecutor() as pool:
        writer, searcher = pool.submit(write), pool.submit(search)
        try:
            shop.move(options=("--rate", 60))
            shop.undo("--rate", 60)
        finally:
            stop.set()
    assert writer.result() > 0
    assert searcher.result() and not any(searcher.result())
    wanted = sorted(visits.items())
    assert list(on_each_node(engine, wanted)) == [wanted] * 2
    assert engine.routings("products").items() >= routings.items()
