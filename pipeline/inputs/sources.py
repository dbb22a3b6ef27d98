"""The files that a path, a folder or a glob names, each fixed at the bytes it has now."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tarazu.pipeline.messages.errors import InputError, TarazuError
from tarazu.pipeline.storage.digests import Stamp, file_digest, stamp_of

STORE_MARKER = "tarazu.json"
CRAWL_MARKER = "crawl.json"
WORKER_FILE = "worker.sqlite"  # of a shared crawl

# Hidden files, Excel's locks, and what Spark and macOS leave beside their output.
_NOT_DATA = (".", "~$", "_SUCCESS", "_committed_", "_started_", "_metadata", "_common_", "__MACOSX")
_ROTATED = re.compile(r"(.*\.[A-Za-z]+)(?:\.(\d{1,3}))?")
_COMPRESSED = re.compile(r"\.(gz|bz2|zst|zstd|xz)$", re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    """The first `size` bytes of a file. What is appended later belongs to the next run."""

    path: Path
    name: str
    size: int
    digest: str
    stamp: Stamp | None = None  # spares each worker from reading a large file for its digest
    pinned: bool = True  # if not, `digest` is only the name, and the file may change
    is_crawled: bool = False  # a crawl's table, whose text is extracted already
    copy_of: str = ""  # where it came from, if `path` is in a cache

    @classmethod
    def of(cls, path: Path, name: str | None = None, pinned: bool = True) -> "Source":
        try:
            if path.exists() and not path.is_file():
                raise InputError(f"{path} is not a regular file. Save it as one first.")
            stamp, size = stamp_of(path), path.stat().st_size
            readable = os.fsencode(name or path.name).decode(errors="backslashreplace")
            digest = file_digest(path, size) if pinned else readable
            path = path.absolute()
            return cls(path, readable, size, digest, stamp, pinned, _is_crawled(path))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None

    @property
    def suffix(self) -> str:
        """The file's extension in lower case, under any that compression added."""
        return Path(_COMPRESSED.sub("", self.name)).suffix.lower()

    @property
    def origin(self) -> str:
        """Where the user keeps the file."""
        return self.copy_of or str(self.path)

    @property
    def is_a_workers(self) -> bool:
        """Whether it has only one worker's share of a crawl, which others may have outdated."""
        is_pages = self.path.name in (WORKER_FILE, "documents.parquet")
        return is_pages and self.path.with_name(WORKER_FILE).is_file()

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Fail if, once the block has read the file, it no longer holds the pinned bytes."""
        try:
            yield
        finally:
            if self.pinned and not (self.path.is_file() and self._holds_pinned_bytes()):
                raise TarazuError(f"{self.path} changed while it was being read. Run again.")

    def _holds_pinned_bytes(self) -> bool:
        untouched = self.stamp is not None and self.stamp == stamp_of(self.path)
        return untouched or file_digest(self.path, self.size) == self.digest


def _is_crawled(path: Path) -> bool:
    folders = path.parents[:2] if path.suffix == ".parquet" else ()
    return any((folder / CRAWL_MARKER).is_file() for folder in folders)


def find_sources(pattern: str, pinned: bool = True) -> list[Source]:
    """The files that `pattern` names, oldest rotation first, and otherwise in natural order."""
    root = Path(pattern).expanduser()
    if root.exists() and not root.is_dir():
        return [Source.of(root, pinned=pinned)]
    if root.is_dir():
        paths = list(_walk(root))
    else:
        matches = [Path(match) for match in glob.glob(str(root), recursive=True)]  # noqa: PTH207
        paths = [path for match in matches for path in _expand(match)]
        while glob.has_magic(str(root)):
            root = root.parent
    if not paths:
        found = "holds no files" if Path(pattern).is_dir() else "does not exist or matches no file"
        raise InputError(f"{pattern} {found}.")
    names = {path.relative_to(root).as_posix(): path for path in paths}
    return [Source.of(names[name], name, pinned) for name in sorted(names, key=_order)]


def _expand(match: Path) -> Iterator[Path]:
    if match.is_dir():
        yield from _walk(match)
    elif not any((parent / STORE_MARKER).exists() for parent in match.parents):
        yield match


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if (folder / WORKER_FILE).is_file():
        yield folder / WORKER_FILE
        return
    if (folder / CRAWL_MARKER).is_file() and (table := folder / "documents.parquet").exists():
        yield from _walk(table) if table.is_dir() else [table]
        return
    if (real := folder.resolve()) in above:  # a link back up the tree
        return
    try:
        children = list(folder.iterdir())
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}.") from None
    for path in children:
        if path.name.startswith(_NOT_DATA):
            continue
        if not path.is_dir():
            yield path
        elif not (path / STORE_MARKER).exists():
            yield from _walk(path, (*above, real))


def _order(name: str) -> tuple[list[str | int], int, str]:
    stem, rotation = _COMPRESSED.sub("", name), 0
    if rotated := _ROTATED.fullmatch(stem):
        stem, rotation = rotated[1], int(rotated[2] or 0)
    return natural_order(stem), -rotation, name


def natural_order(name: str) -> list[str | int]:
    """A key that sorts part2 before part10."""
    pieces = re.split(r"([0-9]{1,99})", name)
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)]
