"""Groups of documents that are the same outright: by canonical URL, or by content."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.arrays import Array
from pipeline.settings.urls import UrlSettings
from pipeline.tables import numbers
from pipeline.urls.key import url_key


def url_groups(catalog: pa.Table, unique_urls: pa.Table, settings: UrlSettings) -> Array:
    """Each document's row in the URL job's table, or -1 if it has no web address."""
    urls = catalog["url"]
    group = pc.index_in(urls, unique_urls["url"].combine_chunks()).fill_null(-1).to_numpy().copy()
    # The job names the survivors. Only the URLs that lost to one need their key again.
    others = np.flatnonzero((group < 0) & np.asarray(pc.is_valid(urls)))
    keys = pa.array([url_key(url, settings) for url in urls.take(others).to_pylist()], pa.string())
    group[others] = pc.index_in(keys, unique_urls["key"].combine_chunks()).fill_null(-1)
    return np.asarray(group)


def content_groups(catalog: pa.Table) -> Array:
    """A number for each distinct title and text. Documents with neither are nobody's copy."""
    group = catalog["digest"].combine_chunks().dictionary_encode().indices.to_numpy()
    return np.where(numbers(catalog, "size") > 0, group, -1)
