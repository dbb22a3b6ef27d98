"""Where the `documents` stage keeps titles and texts: in Parquet parts, apart from its catalog.

The catalog lists each id once, and numbers its rows as `document`. A table of places, row for row
beside it, says in which `part` a document's text is, and at which `place` there. Rows that lost to
another of their id have none.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tarazu.pipeline.storage.tables import numbers, part_name, parts_of, read_table

CATALOG = "documents.parquet"
TEXTS = "texts.parquet"
PLACES = "places.parquet"
TEXT_COLUMNS = ["title", "text", "engine_source", "engine_version"]


def read_texts(folder: Path, places: pa.Table, columns: Sequence[str]) -> pa.Table:
    """The rows that `places` names, which all lie in one part of `folder`."""
    texts = read_table(folder / part_name(places["part"][0].as_py()), columns)
    rows = numbers(places, "place")
    return texts if np.array_equal(rows, np.arange(len(texts))) else texts.take(rows)


def sample_texts(read: Path, count: int = 20, words: int = 30) -> list[str]:
    """How some documents in the folder `read` begin."""
    with pq.ParquetFile(parts_of(read / TEXTS)[0]) as part:
        rows = next(part.iter_batches(count, columns=["title", "text"])).to_pylist()
    return [" ".join(f"{row['title']} {row['text']}"[:1000].split()[:words]) for row in rows]
