"""Groups of identical documents. Equal numbers are duplicates, and -1 means no group."""

import numpy as np
import pyarrow as pa

from tarazu.pipeline.compute.arrays import Array
from tarazu.pipeline.storage.tables import numbers


def duplicate_groups(catalog: pa.Table, url_keys: pa.ChunkedArray | None, exact: bool) -> Array:
    """Two group numbers for each document: by canonical URL, and by title and text."""
    groups = np.full((len(catalog), 2), -1)
    if url_keys is not None:
        groups[:, 0] = _numbered(url_keys)
    if exact:  # empty documents are not copies of each other
        groups[:, 1] = np.where(numbers(catalog, "size") > 0, _numbered(catalog["digest"]), -1)
    return groups


def _numbered(values: pa.ChunkedArray) -> Array:
    return np.asarray(values.combine_chunks().dictionary_encode().indices.fill_null(-1))
