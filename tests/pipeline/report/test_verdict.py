import pytest

from tarazu.pipeline.report.verdict import against_cluster, against_hash
from tarazu.pipeline.settings.build import ReportSettings

SETTINGS = ReportSettings()


def row(peak=0.01, gain=0.0, noise=0.005, **more):
    return {"df_peak": peak, "gain": gain, "gain_noise": noise, **more}


@pytest.mark.parametrize(
    ("plan", "words", "worthwhile"),
    [
        (row(gain=0.12), "12.0% less work", True),
        (row(gain=0.12, noise=0.2), "within noise", False),
        (row(gain=0.01), "too small to be worth custom routing", False),
        (row(gain=-0.05), "5.0% more work", False),
    ],
)
def test_against_hashing(plan, words, worthwhile):
    verdict = against_hash(row(), plan, SETTINGS)
    assert words in verdict.headline
    assert verdict.worthwhile == worthwhile


def cluster_verdict(cluster, plan, moved=0):
    what_if = [row(0.3, plan="1% of moves", moves=10), row(0.02, 0.1, plan="2% of moves", moves=20)]
    facts = {"moved": moved, "shards": 8, "start_shards": 8}
    verdict = against_cluster(cluster | {"busiest": 3}, plan, what_if, facts, SETTINGS)
    return " ".join([verdict.headline, *verdict.details])


def test_an_even_cluster_is_told_to_look_elsewhere():
    text = cluster_verdict(row(0.03), row(0.03))
    for words in ("placement is not the cause", "nodes", "replicas", "routed", "OR", "analyzer"):
        assert words in text


def test_a_hot_cluster_is_told_the_least_cure():
    assert "--max-moves 0.02" in cluster_verdict(row(0.4), row(0.4))
    assert "Move these 20 documents" in cluster_verdict(row(0.4), row(0.02, 0.1), moved=20)
