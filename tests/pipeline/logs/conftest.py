import pytest

from tarazu.pipeline.compute.local import LocalExecutor
from tarazu.pipeline.inputs.sources import find_sources
from tarazu.pipeline.logs.read import read_log
from tarazu.pipeline.settings.inputs import LogSettings
from tarazu.pipeline.storage.cache import Cache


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
        return read_log(find_sources(str(path)), LogSettings(**settings), cache, LocalExecutor(1))[
            :2
        ]

    return read
