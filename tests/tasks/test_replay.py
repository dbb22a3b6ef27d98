"""`tarazu replay`."""

import json

import pytest

from tarazu.pipeline.placement import routing
from tarazu.pipeline.storage.digests import folder_digests
from tests.workspace import made_up_documents

REPLAY = ("replay", "--out", "out", "--rounds", 2, "--workers", 1)


def test_both_strategies_are_timed_and_their_hits_are_the_evaluations(small):
    documents = made_up_documents()
    small.write_documents([documents[9] | {"id": "copy"}, *documents])
    small.run("--shards", 3)
    before = folder_digests(small.path / "out")
    result = json.loads(small.tarazu(*REPLAY, "--json").out)
    assert folder_digests(small.path / "out") == before

    load, log = small.table("shard_load"), small.table("queries")
    assert result["queries"] == log[log["held_out"]]["count"].sum()
    assert list(result["strategies"]) == ["hash", "profile"]
    for name, figures in result["strategies"].items():
        assert figures["hits"] == load[load["strategy"] == name]["df"].tolist()
        slowest = {key: time["value"] for key, time in figures["slowest_shard_seconds"].items()}
        assert 0 < slowest["median"] <= slowest["p95"] <= slowest["p99"]
        total = slowest["mean"] * result["queries"]
        assert max(figures["seconds"]) < total < sum(figures["seconds"])

    text = small.tarazu(*REPLAY).out
    assert f"{result['strategies']['profile']['hits'][2]:,}" in text
    assert "gain, %" in text


def test_hash_alone_and_hits_that_disagree(small, monkeypatch):
    small.run("--shards", 2, "--strategy", "hash")
    assert "nothing to compare" in small.tarazu(*REPLAY).out

    small.run("--strategy", "round-robin")
    right = routing.route
    monkeypatch.setattr("tarazu.tasks.commands.replay.route", lambda *args: 1 - right(*args))
    assert "but shard_load.parquet has" in small.tarazu(*REPLAY, status=1).err


@pytest.mark.parametrize(("rounds", "reason"), [(1, "from 2 to 100"), (2, "holds no build")])
def test_refusals(work, rounds, reason):
    assert reason in work.tarazu("replay", "--out", "out", "--rounds", rounds, status=2).err
