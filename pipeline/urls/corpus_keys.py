"""The key of each of a corpus's URLs. Only URLs that the last run lacked go through the job."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from tarazu.pipeline.settings.urls import UrlSettings
from tarazu.pipeline.storage.cache import Cache
from tarazu.pipeline.storage.digests import file_digest
from tarazu.pipeline.storage.files import link
from tarazu.pipeline.storage.tables import read_table, write_table
from tarazu.pipeline.urls.key import url_key
from tarazu.pipeline.urls.runner import unique_urls

KEYS = pa.schema({"url": pa.string(), "key": pa.string()})


def write_url_keys(
    urls: pa.ChunkedArray, settings: UrlSettings, target: Path, cache: Cache, scratch: Path
) -> None:
    """Write `keys_of` to `target`, and keep it in `cache` for the next run."""
    entries = cache.entries()
    known = read_table(entries[0] / "keys") if entries else KEYS.empty_table()
    write_table(keys_of(urls, known, settings, scratch), target)
    kept = cache.entry(file_digest(target), lambda entry: link(target, entry / "keys"))
    cache.keep_only([kept])


def keys_of(
    urls: pa.ChunkedArray, known: pa.Table, settings: UrlSettings, scratch: Path
) -> pa.Table:
    """`url, key` for each of `urls`, in their order. What is no web address has no key."""
    new = pc.unique(urls.drop_null())
    new = new.filter(pc.invert(pc.is_in(new, known["url"].combine_chunks())))
    survivors = unique_urls(new.to_pylist(), settings, scratch).select(KEYS.names)
    # The job names one URL a key. The few that lost to it are parsed again.
    others = new.filter(pc.invert(pc.is_in(new, survivors["url"].combine_chunks())))
    their_keys = [url_key(url, settings) for url in others.to_pylist()]
    table = pa.concat_tables([known, survivors, pa.table([others, their_keys], schema=KEYS)])
    keys = table["key"].take(pc.index_in(urls, table["url"].combine_chunks()))
    return pa.table([urls, keys], schema=KEYS)
