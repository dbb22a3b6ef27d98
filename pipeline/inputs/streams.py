"""A source's bytes, decompressed when their first bytes say so, within the limit on expansion."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import zstandard

from tarazu.pipeline.inputs import limits
from tarazu.pipeline.inputs.sources import Source
from tarazu.pipeline.messages.errors import InputError

_SMALL_ENOUGH_TO_TRY = 16 * limits.MIB


class CutShortError(InputError):
    """A compressed file ends before its data does."""


class _Pinned(io.RawIOBase):
    """A file that ends where it ended when the run began."""

    def __init__(self, file: io.FileIO, size: int) -> None:
        self._file, self._left = file, size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._file.readinto(memoryview(buffer)[: self._left]) or 0
        self._left -= count
        return count


class _Zstd:
    """zstd frames that report a missing end, which the library's own reader passes over."""

    def __init__(self, packed: io.BufferedReader) -> None:
        self._packed = packed
        self._frame = zstandard.ZstdDecompressor().decompressobj()
        self._ready = io.BytesIO()

    def read1(self, size: int) -> bytes:
        while not (data := self._ready.read(size)):
            left_over = self._frame.unused_data if self._frame.eof else b""
            # One byte can stand for 32 KB, so small bites are what bounds the memory.
            if not (packed := left_over or self._packed.read(1024)):
                if self._frame.eof:
                    return b""
                raise EOFError
            if self._frame.eof:
                self._frame = zstandard.ZstdDecompressor().decompressobj()
            self._ready = io.BytesIO(self._frame.decompress(packed))
        return data


_CODECS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\x28\xb5\x2f\xfd": _Zstd,
    b"\x50\x2a\x4d\x18": _Zstd,  # a skippable frame, with which pzstd starts
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}


class _Unpacked(io.RawIOBase):
    def __init__(self, stream: Any, source: Source) -> None:
        self._stream, self._source, self._position = stream, source, 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        name = self._source.name
        try:
            data = self._stream.read1(len(buffer))
        except EOFError:
            raise CutShortError(f"{name} is cut short. Copy or compress it again.") from None
        except (OSError, zlib.error, lzma.LZMAError, zstandard.ZstdError) as error:
            raise InputError(f"{name} is damaged and does not decompress: {error}.") from None
        self._position += len(data)
        refuse_expansion(self._source, self._position)
        buffer[: len(data)] = data
        return len(data)


def refuse_expansion(source: Source, size: int) -> None:
    """Stop if `source` unpacks to `size` bytes, and no honest file of its size would."""
    if size > max(limits.FREE_EXPANSION, limits.EXPANSION * source.size):
        raise InputError(
            f"{source.name} expands to more than {limits.EXPANSION} times its size, which is "
            "the limit. If it is genuine, unpack it first."
        )


@contextmanager
def open_bytes(source: Source) -> Iterator["io.BufferedReader[Any]"]:
    with source.path.open("rb", buffering=0) as file:
        first, end = source.span or (0, source.size)
        file.seek(first)
        stream = io.BufferedReader(_Pinned(file, end - first), 1 << 16)
        start = stream.peek(10)
        codec = next((codec for magic, codec in _CODECS.items() if start.startswith(magic)), None)
        yield io.BufferedReader(_Unpacked(codec(stream), source), 1 << 16) if codec else stream


def is_compressed(source: Source) -> bool:
    with open_bytes(source) as stream:
        return isinstance(stream.raw, _Unpacked)


def refuse_bomb(source: Source) -> None:
    """Meet the limit on expansion at the speed of unpacking, before any row is parsed."""
    if source.size < _SMALL_ENOUGH_TO_TRY:
        for _ in chunks(source):
            pass


def chunks(source: Source) -> Iterator[bytes]:
    """The bytes in pieces, as far as they go. For looking at a file, not for reading it."""
    with open_bytes(source) as stream:
        try:
            while chunk := stream.read1(1 << 16):
                yield chunk
        except CutShortError:
            return


def head(source: Source, size: int = 1 << 16) -> bytes:
    start = b""
    for chunk in chunks(source):
        start += chunk
        if len(start) >= size:
            break
    return start[:size]
