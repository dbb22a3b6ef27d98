"""The moves that are under way, kept on disk so that a killed run can be finished."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pipeline.errors import InputError
from pipeline.exact_json import dumps
from pipeline.export.opensearch.definition import Json
from pipeline.files import flush, replacing

FORMAT_VERSION = 1


@dataclass
class Move:
    """One document's way from the *original* under `old` routing to the *copy* under `new`."""

    doc_id: str
    old: str
    new: str
    sent: list[str] = field(default_factory=list)  # digests of what we may have written as the copy
    basis: str | None = None  # digest of the original that the copy is known to be no older than
    deleting: bool = False  # whether a delete of the original may have been sent


@dataclass(frozen=True)
class Journal:
    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / "moves.json"

    @property
    def removed(self) -> Path:
        return self.folder / "removed.jsonl"

    def read(self) -> list[Move]:
        try:
            stored = json.loads(self.path.read_bytes())
            if stored["format_version"] > FORMAT_VERSION:
                raise InputError(f"{self.path} was written by a newer Tarazu. Finish with that.")
            return [Move(**move) for move in stored["moves"]]
        except FileNotFoundError:
            return []
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{self.path} is damaged. Delete it and run again: a half-moved document is then "
                "finished if its two copies are the same, and listed if they are not."
            ) from None

    def write(self, moves: Sequence[Move]) -> None:
        stored = {"format_version": FORMAT_VERSION, "moves": [asdict(move) for move in moves]}
        with replacing(self.path) as temporary:
            temporary.write_bytes(dumps(stored))
            flush(temporary)
        flush(self.folder)

    def keep(self, hit: Json) -> None:
        """Save a document that is about to be deleted while the index has no equal of it."""
        with self.removed.open("ab") as file:
            file.write(dumps({"format_version": FORMAT_VERSION} | hit) + b"\n")
        flush(self.removed, self.folder)
