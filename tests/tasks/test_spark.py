"""The Spark engine, on a standalone master with two workers on loopback."""

import json
import os
import socket
import subprocess
import time
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

from tests.workspace import made_up_documents, made_up_log

pytestmark = pytest.mark.spark


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def kill_with_children(process):
    with suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


class Cluster:
    def __init__(self, folder, stack):
        import pyspark

        self._home, self._stack = Path(pyspark.__file__).parent, stack
        port, self._page = free_port(), free_port()
        self.url = f"spark://127.0.0.1:{port}"
        self._start("master.Master", "--port", port, "--webui-port", self._page)
        size = ("--cores", 1, "--memory", "1g", "--webui-port", 0)
        self.workers = [
            self._start("worker.Worker", *size, "--work-dir", folder / f"worker{at}", self.url)
            for at in range(2)
        ]
        self.wait_for(lambda state: state["aliveworkers"] == 2)

    def wait_for(self, condition):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for _ in range(600):
            with suppress(OSError), opener.open(f"http://127.0.0.1:{self._page}/json/") as reply:
                if condition(json.load(reply)):
                    return
            time.sleep(0.2)
        pytest.fail("The cluster did not reach the state that the test waits for.")

    def _start(self, name, *options):
        command = [self._home / "bin/spark-class", f"org.apache.spark.deploy.{name}"]
        process = psutil.Popen(
            list(map(str, [*command, "--host", "127.0.0.1", *options])),
            env=os.environ | {"SPARK_HOME": str(self._home)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self._stack.callback(kill_with_children, process)
        return process


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
    with ExitStack() as stack:
        yield Cluster(tmp_path, stack)


def test_spark_gives_the_local_tables_though_a_worker_is_killed(work, cluster):
    documents = made_up_documents(2000)
    copies = [
        doc | {"id": f"copy-{doc['id']}", "text": doc["text"] + " more"} for doc in documents[:50]
    ]
    work.write_documents(documents + copies)
    work.write_log(made_up_log(rows=400))
    options = ("--set", "build.block_mb=0.15", "--set", "profile.partition=500")
    options += ("--order", "--set", "order.job_postings=30000")
    work.run(*options, "--out", "local")

    spark = ("--set", "build.engine=spark", "--set", f"build.spark_master={cluster.url}")
    with work.start("run", *work.OPTIONS, *options, *spark) as run:
        lines = []
        while (line := run.stderr.readline()) and not line.startswith("document-terms:"):
            lines.append(line)
        cluster.wait_for(lambda state: state["activeapps"] and state["coresused"] == 2)
        kill_with_children(cluster.workers[0])
        lines += run.stderr.readlines()
    assert run.returncode == 0, "".join(lines)
    assert any(line.startswith("placement:") for line in lines)
    cluster.wait_for(lambda state: state["aliveworkers"] == 1)
    assert len(work.table("duplicates")) > 0
    assert work.tables() == work.tables("local")

    bad = work.start("run", *work.OPTIONS, *spark, "--log", "docs.jsonl")
    assert "has no query column" in bad.communicate()[1].splitlines()[-1]
    assert bad.returncode == 2
