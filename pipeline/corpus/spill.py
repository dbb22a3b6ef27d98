"""A list of numbers for each document, spilled to disk by pack and read back in any order."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tarazu.pipeline.compute.arrays import Array, groups_of, offsets_of
from tarazu.pipeline.compute.kernels import kernel
from tarazu.pipeline.corpus.packs import Block
from tarazu.pipeline.storage.files import replacing


def spill(folder: Path, block: Block, offsets: Array, values: Array) -> Array:
    """Write a block's rows. Returns `offsets`, for `Spill.of`."""
    with replacing(folder / block.path.stem) as temporary, temporary.open("wb") as file:
        np.save(file, values)
    return offsets


@dataclass(frozen=True)
class Spill:
    """Where some documents' rows lie: in which of the files, from where, and how many values."""

    files: list[Path]
    file: Array
    start: Array
    length: Array

    @classmethod
    def of(
        cls, folder: Path, blocks: Sequence[Block], offsets: Sequence[Array], documents: int
    ) -> "Spill":
        file, start, length = (np.zeros(documents, np.int32) for _ in range(3))
        for number, (block, bounds) in enumerate(zip(blocks, offsets, strict=True)):
            at = block.documents
            file[at], start[at], length[at] = number, bounds[:-1], np.diff(bounds)
        return cls([folder / block.path.stem for block in blocks], file, start, length)

    def select(self, documents: Array) -> "Spill":
        return Spill(
            self.files, self.file[documents], self.start[documents], self.length[documents]
        )

    def load(self, scratch: Path | None = None) -> tuple[Array, Array]:
        """The rows, as offsets and values. With `scratch`, the system may page the values out."""
        offsets = offsets_of(self.length)
        kind = np.load(self.files[0], mmap_mode="r").dtype
        values = np.empty(offsets[-1], kind)
        if scratch and len(values):
            with (scratch / "gathered").open("w+b") as file:
                if hasattr(
                    os, "posix_fallocate"
                ):  # else a full disk would be a crash, not an error
                    os.posix_fallocate(file.fileno(), 0, values.nbytes)
                values = np.asarray(np.memmap(file, kind, "w+", shape=values.shape))
        for number, at in groups_of(self.file):
            stored = np.asarray(np.load(self.files[number], mmap_mode="r"))
            _copy(stored, self.start[at], self.length[at], values, offsets[at])
        return offsets, values


@kernel
def _copy(source: Array, starts: Array, lengths: Array, target: Array, places: Array) -> None:
    for row in range(len(starts)):
        for at in range(lengths[row]):
            target[places[row] + at] = source[starts[row] + at]
