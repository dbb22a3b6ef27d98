"""`--catch-up`: a new index follows the old one until its writers pause."""

import itertools
import random
import threading
from contextlib import contextmanager

import pytest

from tarazu.pipeline.export.opensearch import catch_up
from tests.opensearch.loopback import serving

pytestmark = pytest.mark.opensearch

SWITCH = ("--alias", "shop", "--catch-up")


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(catch_up, "_PAUSE_SECONDS", 0.1)


def unranked(engine, index):
    sources = engine.sources(index).items()
    return {i: {k: v for k, v in source.items() if k != "tarazu_rank"} for i, source in sources}


@contextmanager
def writer(engine):
    """Adds, updates and deletes through the alias, as fast as it can."""
    stop, rng, routings = threading.Event(), random.Random(0), engine.routings("shop")

    def write():
        for step in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            doc_id = rng.choice(list(routings))
            old = {"_id": doc_id, "routing": routings[doc_id]}
            lines = [{"update": old}, {"doc": {"price": step, f"field{step % 3}": step}}]
            if step % 10 == 0:
                routings[f"new{step}"] = f"new{step}"
                lines += [{"index": {"_id": f"new{step}"}}, {"text": "bal"}]
            if step % 20 == 1:
                del routings[doc_id]
                lines.append({"delete": old})
            engine.bulk("shop", lines)

    thread = threading.Thread(target=write)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@pytest.mark.parametrize("options", [("--strategy", "hash", "--order"), ()])
def test_writers_pause_only_for_a_last_pass_that_reads_little(work, shop, engine, options):
    engine.open_shop(crowded="acme" if options else "tarazu-99")
    engine("PUT", "/products/_alias/shop")
    with writer(engine):
        shop.plan(*options)
        assert "still being written to" in shop.load("--catch-up").out
        assert "Pause its writers" in shop.load(*SWITCH, status=1).err
    assert engine.holders("shop") == ["products"]

    seen = []
    with serving(lambda request: seen.append(request.body) or engine.forward(request)) as url:
        shop.load(*SWITCH, url=url)
    assert all(b"_seq_no" in body for body in seen if b'"_source":true' in body)
    assert engine.holders("shop") == ["new"]
    assert unranked(engine, "new") == engine.sources("products")
    if options:
        assert engine.routings("new") == engine.routings("products")
        ranks = work.table("order").set_index("doc_id")["rank"].to_dict()
        assert all(s.get("tarazu_rank") == ranks.get(i) for i, s in engine.sources("new").items())
    else:
        planned = work.assignment()
        assert all(planned.get(i, shard) == shard for i, shard in engine.shards("new").items())


def test_a_broken_pass_resumes_and_no_pipeline_runs_twice(shop, engine):
    engine(
        "PUT",
        "/_ingest/pipeline/count",
        {"processors": [{"script": {"source": "ctx.visits += 1"}}]},
    )
    engine.open_shop(settings={"final_pipeline": "count"}, crowded="acme")
    engine("PUT", "/products/_alias/shop")
    shop.plan("--strategy", "hash", "--order")
    shop.load()
    engine("DELETE", "/products/_doc/d0005?routing=acme")
    engine.put_all(
        "products",
        [("d0005", "other", {"text": "bam", "visits": 1}), ("no text", None, {"visits": 1})],
    )

    def hang_up_after_a_bulk(request):
        reply = engine.forward(request)
        return None if request.is_bulk() else reply

    with serving(hang_up_after_a_bulk) as url:
        shop.load(*SWITCH, url=url, status=1)
    shop.load(*SWITCH)
    assert unranked(engine, "new") == engine.sources("products")
    assert engine.routings("new") == engine.routings("products")
    assert engine("GET", "/new")["new"]["settings"]["index"]["final_pipeline"] == "count"


def test_it_never_undoes_writes_to_the_new_index(work, shop, engine):
    engine.open_shop(crowded=None)
    shop.plan("--strategy", "hash", "--order")
    shop.load("--catch-up")
    engine("PUT", "/new/_doc/theirs", {"text": "bal"})
    assert "written to by others" in shop.load("--catch-up", status=2).err
    assert "theirs" in engine.sources("new")

    work.write_sample()
    work.run("--out", "files")
    assert "is from files" in shop.load("--catch-up", "--out", "files", status=2).err
