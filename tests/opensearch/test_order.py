"""An ordered build in a real engine."""

import json

import pytest

from tests.opensearch.loopback import serving

pytestmark = pytest.mark.opensearch

ONLY_ORDER = ("--strategy", "hash", "--order")


def stored_order(engine, index, shard):
    """The ids as the shard's one segment holds them."""
    engine("POST", f"/{index}/_refresh")
    engine("POST", f"/{index}/_forcemerge?max_num_segments=1")
    engine("POST", f"/{index}/_refresh")
    search = {"size": 1000, "sort": "_doc"}
    hits = engine("POST", f"/{index}/_search?preference=_shards:{shard}", search)["hits"]["hits"]
    return [hit["_id"] for hit in hits]


def test_hash_with_order_changes_nothing_but_the_order(work, shop, engine):
    engine.open_shop(crowded=None)
    engine("PUT", "/products/_alias/shop")
    shop.plan(*ONLY_ORDER)
    assert "Hits show the field" in shop.load("--alias", "shop").out
    ranks = work.table("order").set_index("doc_id")["rank"].to_dict()
    sources = engine.sources("products")
    assert engine.sources("shop") == {i: s | {"tarazu_rank": ranks[i]} for i, s in sources.items()}
    assert not any("_routing" in hit for hit in engine.hits("new"))
    assert "_routing" not in engine("GET", "/new")["new"]["mappings"]
    shards = engine.shards("new")
    assert shards == engine.shards("products")

    rewritten = min(ranks, key=ranks.get)
    engine.put_all("shop", [(rewritten, None, sources[rewritten])])
    mates = [i for i in sorted(ranks, key=ranks.get) if shards[i] == shards[rewritten]]
    assert stored_order(engine, "new", shards[rewritten]) == [*mates[1:], rewritten]

    shop.dump("shop")
    assert "tarazu_rank" not in (work.path / "dump/index.json").read_text()
    work.run("--docs", "dump", *ONLY_ORDER)
    assert not work.table("documents")["engine_source"].str.contains("tarazu_rank").any()
    work.tarazu(*shop.command("newer", "--alias", "shop"))
    assert engine.sources("shop")[rewritten]["tarazu_rank"] == ranks[rewritten]

    work.run("--docs", "dump")
    assert "plain will not be" in work.tarazu(*shop.command("plain", "--alias", "shop")).err
    assert engine.sources("shop") == sources


@pytest.mark.parametrize("required", [False, True])
def test_own_routing_is_kept_with_its_joins_and_aliases(shop, engine, required):
    engine.open_shop(crowded="acme")
    if required:
        rows = [
            (i, r, engine.sources("products")[i])
            for i, r in list(engine.routings("products").items())[:20]
        ]
        engine("DELETE", "/products")
        join = {"family": {"type": "join", "relations": {"shop": "item"}}}
        engine.open_shop(mappings={"_routing": {"required": True}, "properties": join}, count=0)
        engine.put_all("products", [*rows, ("a", "acme", {"text": "bal", "family": "shop"})])
    engine("PUT", "/products/_alias/acme", {"routing": "acme"})
    shop.plan(*ONLY_ORDER)
    shop.load("--alias", "acme")
    old, new = (
        {i: hit.get("_routing") for i, hit in engine.by_id(n).items()} for n in ("products", "new")
    )
    assert old == new
    assert ("_routing" in engine("GET", "/new")["new"]["mappings"]) == required
    assert engine("GET", "/_alias/acme")["new"]["aliases"]["acme"]["search_routing"] == "acme"


def test_placement_and_order_go_together(work, shop, engine):
    engine.open_shop()
    shop.plan("--order")
    shop.load()
    assert engine.shards("new") == work.assignment()
    held = work.table("order").merge(work.table("assignment")).query("shard == 2")
    assert stored_order(engine, "new", 2) == list(held.sort_values("rank")["doc_id"])
    assert "do not change an index's order" in shop.move().err


def test_a_sort_of_its_own_is_refused(work, shop, engine):
    engine.open_shop(settings={"sort.field": "price"})
    shop.plan(*ONLY_ORDER)
    assert "is sorted by price" in shop.load(status=2).err
    assert (
        "is sorted by price"
        in work.tarazu("export", "opensearch", "--out", "out", "--to", "x", status=2).err
    )
    assert engine.send("GET", "/new")[0] == 404


def test_an_engine_that_cannot_sort_nested_fields_is_told_apart(shop, engine):
    def as_an_older_engine(request):
        if request.method == "PUT" and b'"sort"' in request.body:
            reason = "cannot have nested fields when index sort is activated"
            return 400, {"error": {"type": "illegal_argument_exception", "reason": reason}}
        return engine.forward(request)

    engine.open_shop()
    shop.plan(*ONLY_ORDER)
    with serving(as_an_older_engine) as url:
        assert "cannot sort an index that has nested" in shop.load(url=url, status=2).err


def test_the_replay_only_reads_and_compares_totals_and_times(work, shop, engine):
    def replay(*options, url=engine.url, status=0):
        indexes = ("--url", url, "--index", "new", "--against", "products")
        pace = ("--rate", 2000, "--rounds", 2)
        return work.tarazu("replay", "--out", "out", *indexes, *pace, *options, status=status)

    engine.open_shop()
    shop.plan(*ONLY_ORDER)
    shop.load()
    seen = []
    with serving(lambda request: seen.append(request) or engine.forward(request)) as url:
        result = json.loads(replay("--json", url=url).out)
    searches = [request for request in seen if request.method != "GET"]
    assert {r.path for r in searches} == {
        f"/{n}/_search?request_cache=false" for n in ("new", "products")
    }
    assert sum(b'"stats"' in r.body for r in searches) == 4 * result["queries"] == 600
    stats = engine("GET", "/new/_stats/search?groups=*")["_all"]["total"]["search"]["groups"]
    spent = stats["tarazu-replay-index"]["query_time_in_millis"] / 1000
    assert result["index"]["mean"] == pytest.approx(spent / 300)
    assert 0 < result["index"]["p95"] <= result["index"]["p99"]
    assert result["ratio"]["mean"]["value"] == pytest.approx(
        result["index"]["mean"] / result["against"]["mean"]
    )

    template = work.path / "search.json"
    template.write_text(
        '{"query": {"multi_match": {"query": "{{query}}", "fields": ["text", "*"]}}}'
    )
    assert "totals are equal" in replay("--template", template, "--queries", 20).out
    assert "has no field 'body'" in replay("--field", "body", status=2).err
    assert "No query finds anything" in replay("--field", "brand", status=2).err
    engine("PUT", "/products/_doc/late?refresh", {"text": "bal"})
    assert "The totals differ" in replay(status=1).err
