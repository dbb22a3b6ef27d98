import pytest

from pipeline.cache import Cache
from pipeline.engines.local import LocalEngine
from pipeline.inputs.sources import find_sources
from pipeline.logs.read import read_log
from pipeline.settings.inputs import LogSettings


@pytest.fixture
def read(tmp_path):
    """Read a log given as one file's content, as contents by file name, or as a path."""

    def read(content, **settings):
        path = tmp_path / "logs"
        if isinstance(content, str | bytes | dict):
            path.mkdir(exist_ok=True)
            for name, data in (content if isinstance(content, dict) else {"log": content}).items():
                (path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        else:
            path = content
        cache = Cache(tmp_path / "cache")
        return read_log(find_sources(str(path)), LogSettings(**settings), cache, LocalEngine(1))

    return read
