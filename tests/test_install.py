"""Installed outside the checkout, as users get it."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.install
ROOT = Path(__file__).parents[1]


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_the_demo_runs_from_a_wheel_and_from_a_git_url(tmp_path):
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    pip, tarazu = (tmp_path / "env/bin" / name for name in ("pip", "tarazu"))
    run(pip, "wheel", "--quiet", "--no-deps", ROOT, cwd=tmp_path)
    sources = {"wheel": next(tmp_path.glob("tarazu-*.whl")), "git": f"git+{ROOT.as_uri()}"}
    for name, source in sources.items():
        run(pip, "install", "--quiet", source, cwd=tmp_path)
        assert "Held out" in run(tarazu, "demo", "--out", name, cwd=tmp_path)
        assert (tmp_path / name / "current/report.html").is_file()
        run(pip, "uninstall", "--quiet", "--yes", "tarazu", cwd=tmp_path)
