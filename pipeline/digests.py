"""Digests of files and of plain data. They detect change and damage, not forgery."""

import json
from pathlib import Path

import xxhash

_CHUNK = 1 << 20
_known: dict[tuple[int, ...], str] = {}


def digest_of(value: object) -> str:
    """The digest of anything that JSON can hold."""
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True).encode())


def file_digest(path: Path, size: int | None = None) -> str:
    """The digest of a file, or of its first `size` bytes. An unchanged file is read once."""
    stat = path.stat()
    left = stat.st_size if size is None else size
    key = (stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, left)
    if key in _known:
        return _known[key]
    large = left > _CHUNK
    state = xxhash.xxh3_128()
    with path.open("rb", buffering=0) as file:
        while left and (chunk := file.read(min(left, _CHUNK))):
            state.update(chunk)
            left -= len(chunk)
    # A small file can be rewritten within one tick of the file system's clock.
    if large:
        _known[key] = state.hexdigest()
    return state.hexdigest()


def folder_digests(folder: Path) -> dict[str, str]:
    """The digest of every file under `folder`, by its relative name."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): file_digest(path) for path in files}


def first_damaged(folder: Path, digests: dict[str, str]) -> str | None:
    """The name of a listed file that is missing or no longer has its digest."""
    for name, digest in digests.items():
        if not (folder / name).is_file() or file_digest(folder / name) != digest:
            return name
    return None
