"""The same tasks under Luigi's own command, and under a real luigid."""

import json
import socket
import subprocess
import sys
import time
import urllib.parse
import urllib.request
from pathlib import Path

import luigi
import pytest

from tests.workspace import made_up_documents

BIN = Path(sys.executable).parent


def ask(url, method, **arguments):
    data = urllib.parse.urlencode({"data": json.dumps(arguments)})
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{url}api/{method}?{data}", timeout=10) as reply:
        return json.load(reply)["response"]


@pytest.fixture
def luigid(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = ["--address", "127.0.0.1", "--port", str(port), "--state-path", tmp_path / "state"]
    with subprocess.Popen([BIN / "luigid", *options], stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(300):
                with socket.socket() as client:
                    if client.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/"
        finally:
            server.kill()


def nightly(*args):
    command = [BIN / "luigi", "--module", "tasks", "Nightly", *args]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_luigid_shows_each_task_s_progress_night_after_night(small, luigid):
    config = "[build]\ndocs = docs.jsonl\nlog = log.csv\nout = out\n[analysis]\nlanguage = en\n"
    (small.path / "luigi.cfg").write_text(config + "[worker]\nwait_interval=0.05\nwait_jitter=0\n")
    run = nightly("--scheduler-url", luigid, "--workers", "2")
    assert run.returncode == 0, run.stderr
    done = ask(luigid, "task_list", status="DONE", upstream_status="")
    stages = {task["name"]: name for name, task in done.items()}
    assert {"Nightly", "Documents", "CleanLog", "Placement", "Report"} <= stages.keys()
    for name in (stages[stage] for stage in stages.keys() - {"Nightly", "Publish"}):
        assert (
            ask(luigid, "get_task_progress_percentage", task_id=name)["progressPercentage"] == 100
        )
        assert "rows in" in ask(luigid, "get_task_status_message", task_id=name)["statusMessage"]
    assert small.stale() == {}

    small.write_documents(made_up_documents(250))
    small.run("--set", f"build.scheduler={luigid}")
    assert len(ask(luigid, "task_list", status="DONE", upstream_status="")) > len(done)
    small.write_documents(made_up_documents(260))
    assert nightly("--scheduler-url", luigid).returncode == 0
    assert len(small.assignment()) == 260


@pytest.mark.parametrize(("log", "status"), [("absent.csv", 2), ("docs.jsonl", 1)])
def test_a_failure_is_not_exit_0_even_with_no_config_file(small, log, status):
    run = nightly("--local-scheduler", "--docs", "docs.jsonl", "--out", "out", "--Nightly-log", log)
    assert run.returncode == status
    assert f"InputError: {log}" in run.stderr


def test_luigi_build_twice_in_one_process(small):
    from tarazu.tasks import Nightly

    def night():
        task = Nightly(docs="docs.jsonl", log="log.csv", out="out", language="en", shards=3)
        return luigi.build([task], local_scheduler=True)

    assert night()
    small.write_documents([{"no": "text"}])
    assert not night()
    small.write_documents(made_up_documents(250))
    assert night()
    assert len(small.assignment()) == 250
