"""Groups of documents that are the same outright. Equal numbers are duplicates; -1 is nobody's."""

import numpy as np
import pyarrow as pa

from pipeline.arrays import Array
from pipeline.tables import numbers


def url_groups(keys: pa.ChunkedArray) -> Array:
    return np.asarray(keys.combine_chunks().dictionary_encode().indices.fill_null(-1))


def content_groups(catalog: pa.Table) -> Array:
    """By title and text. Documents with neither are nobody's copy."""
    group = catalog["digest"].combine_chunks().dictionary_encode().indices.to_numpy()
    return np.where(numbers(catalog, "size") > 0, group, -1)
