"""Stores what a release leaves on disk, from the made-up sample data, for later ones to open.

    python -m tests.releases.freeze RELEASE_CHECKOUT tests/releases/COMMIT.tar.xz

| In the archive | Is |
|---|---|
| `docs.jsonl`, `log.csv` | the inputs of the second build |
| `out/`, `totals.json` | two builds with indexes, and the totals of some searches in each |
| `crawl/` | a crawl that stopped at `--max-pages` |
| `dump/`, `plan/` | an index's dump, and its plan with a journal of half-made moves |
"""

import gzip
import io
import json
import os
import runpy
import sys
import tarfile
import tempfile
from contextlib import redirect_stdout
from pathlib import Path
from unittest import mock

from tests.opensearch.engine import Engine
from tests.opensearch.loopback import serving
from tests.opensearch.server import running
from tests.releases.site import URL, sample_site

QUERIES = ("دانشگاه", "تهران", "هواشناسی", "قیمت OR بازار", "دانشگاه -اصفهان")


def tarazu(*args, status=0):
    with mock.patch("sys.argv", ["tarazu", *args]), redirect_stdout(io.StringIO()) as out:
        try:
            runpy.run_module("tasks", run_name="__main__")
        except SystemExit as ended:
            assert ended.code == status
    return out.getvalue()


def two_builds(data):
    def lines(name):
        return gzip.decompress((data / name).read_bytes()).splitlines(keepends=True)

    documents, totals = lines("documents.jsonl.gz"), {}
    Path("log.csv").write_bytes(b"".join(lines("queries.csv.gz")[::20]))
    for build, rows in ((1, documents[:150]), (2, documents[10:170])):
        Path("docs.jsonl").write_bytes(b"".join(rows))
        inputs = ("--docs", "docs.jsonl", "--log", "log.csv")
        tarazu("run", *inputs, "--out", "out", "--shards", "3", "--index", "--workers", "1")
        answers = (tarazu("search", query, "--out", "out", "--json") for query in QUERIES)
        totals[build] = {q: json.loads(a)["total"] for q, a in zip(QUERIES, answers, strict=True)}
    Path("totals.json").write_text(json.dumps(totals))


def stopped_crawl():
    with sample_site(Path("docs.jsonl")):
        tarazu("crawl", URL, "--out", "crawl", "--delay", "0", "--max-pages", "12")


def half_made_moves():
    """The connection breaks when the copies are written, and before any original is deleted."""
    rows = map(json.loads, Path("docs.jsonl").read_bytes().splitlines())
    with running() as url:
        engine = Engine(url)
        engine("PUT", "/news", {"settings": {"number_of_shards": 3, "number_of_replicas": 0}})
        engine.put_all("news", [(row.pop("id"), None, row) for row in rows])
        tarazu("export", "dump", "--url", url, "--index", "news", "--to", "dump")
        tarazu("run", "--docs", "dump", "--log", "log.csv", "--out", "plan", "--fresh")
        with serving(lambda r: None if r.is_bulk("delete") else engine.forward(r)) as proxy:
            cluster = ("--url", proxy, "--index", "news", "--moves", "--apply")
            tarazu("export", "opensearch", "--out", "plan", *cluster, status=1)


def anonymous(member):
    """Without owners, and without the locks, which name their holder and its machine."""
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return None if member.name.endswith(".lock") else member


if __name__ == "__main__":
    release, archive = (Path(name).resolve() for name in sys.argv[1:])
    sys.path.insert(0, str(release))
    with tempfile.TemporaryDirectory(prefix="tarazu-") as folder:
        os.chdir(folder)
        two_builds(release / "data")
        stopped_crawl()
        half_made_moves()
        with tarfile.open(archive, "w:xz") as file:
            for path in sorted(Path().iterdir()):
                file.add(path, filter=anonymous)
