"""A real one-node OpenSearch on a free loopback port, with all its files in a temporary folder."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest

PREFIX = Path(__file__).parents[2] / ".servers" / "opensearch"
SETTINGS = """
discovery.type: single-node
network.host: 127.0.0.1
http.port: {port}
transport.port: {transport}
path.data: {folder}/data
path.logs: {folder}/logs
cluster.routing.allocation.disk.threshold_enabled: false
"""


def installed():
    """OpenSearch's home, and the environment that finds its Java."""
    if home := os.environ.get("OPENSEARCH_HOME"):
        return Path(home), {}
    home = PREFIX / "libexec" / "opensearch"
    if not (home / "bin" / "opensearch").exists():
        if not shutil.which("micromamba"):
            pytest.fail("Install micromamba, or set OPENSEARCH_HOME.", pytrace=False)
        create = ["micromamba", "create", "-y", "-q", "-p", PREFIX, "-c", "conda-forge"]
        subprocess.run([*create, "opensearch>=3"], check=True)
    (home / "plugins").mkdir(exist_ok=True)  # the package has none, and the server insists
    return home, {"OPENSEARCH_JAVA_HOME": str(PREFIX / "lib" / "jvm")}


@contextmanager
def running():
    """The URL of a server that is stopped when the block ends."""
    home, java = installed()
    with tempfile.TemporaryDirectory(prefix="tarazu-opensearch-") as name:
        folder = Path(name)
        url = configure(home, folder)
        environment = {
            "OPENSEARCH_PATH_CONF": str(folder / "config"),
            "OPENSEARCH_TMPDIR": str(folder),
            # The quick compiler alone starts faster, and no test runs long enough to need more.
            "OPENSEARCH_JAVA_OPTS": "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1",
        }
        with (folder / "output").open("w") as output:
            server = subprocess.Popen(
                [home / "bin" / "opensearch"],
                env=os.environ | java | environment,
                cwd=folder,
                stdout=output,
                stderr=output,
                **unprivileged(folder),
            )
        try:
            wait_for(url, server, folder / "output")
            yield url
        finally:
            server.kill()
            server.wait()


def configure(home, folder):
    config = shutil.copytree(home / "config", folder / "config")
    with socket.socket() as first, socket.socket() as second:
        first.bind(("127.0.0.1", 0))
        second.bind(("127.0.0.1", 0))
        port, transport = first.getsockname()[1], second.getsockname()[1]
    settings = SETTINGS.format(port=port, transport=transport, folder=folder)
    if (home / "plugins" / "opensearch-security").exists():
        settings += "plugins.security.disabled: true\n"
    (config / "opensearch.yml").write_text(settings)
    (folder / "logs").mkdir()
    options = config / "jvm.options"
    options.write_text(options.read_text().replace("logs/", f"{folder}/logs/"))
    return f"http://127.0.0.1:{port}"


def unprivileged(folder):
    """Arguments for `Popen`. OpenSearch refuses to run as root, so root lends it to `nobody`."""
    if os.getuid():
        return {}
    nobody = pwd.getpwnam("nobody")
    for path in (folder, *folder.rglob("*")):
        os.chown(path, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def wait_for(url, server, output):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + 300
    while server.poll() is None and time.monotonic() < deadline:
        try:
            return opener.open(f"{url}/_cluster/health?wait_for_status=green", timeout=40).close()
        except OSError:
            time.sleep(0.5)
    pytest.fail(f"OpenSearch did not start:\n{output.read_text()[-4000:]}", pytrace=False)
