"""The folder that `--to` names. An export replaces its own earlier files there, and no others."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tarazu.pipeline.messages.errors import InputError
from tarazu.pipeline.storage.files import remove, write_json

FORMAT_VERSION = 1
_MARKER = ".tarazu-export.json"
_STAGING = ".tarazu-export.tmp"


@dataclass(frozen=True)
class Folder:
    path: Path
    kind: str
    names: Sequence[str]  # all that an export of this kind may write

    def __post_init__(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. --to names a folder.")
        for name in self.names:
            if (self.path / name).exists() and self._last_kind() != self.kind:
                raise InputError(
                    f"{self.path} holds a {name!r} that this command did not write, and would "
                    "overwrite. Choose another --to."
                )

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """An empty folder, whose content replaces the last export's if the block succeeds."""
        staging = self.path / _STAGING
        remove(staging)
        staging.mkdir(parents=True)
        try:
            yield staging
            write_json(self.path / _MARKER, {"format_version": FORMAT_VERSION, "kind": self.kind})
            for name in self.names:  # all first, so that a kill never leaves two exports mixed
                remove(self.path / name)
            for path in sorted(staging.iterdir()):
                path.rename(self.path / path.name)
        finally:
            remove(staging)

    def _last_kind(self) -> object:
        try:
            return json.loads((self.path / _MARKER).read_bytes())["kind"]
        except (OSError, ValueError, KeyError, TypeError):
            return None
