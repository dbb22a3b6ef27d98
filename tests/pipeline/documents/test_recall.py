"""A later night parses only the rows that changed, and gives what a first night would."""

import json
import random
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest

from tarazu.pipeline.compute.local import LocalExecutor
from tarazu.pipeline.documents.kept import blocks_of
from tarazu.pipeline.documents.read import read_documents
from tarazu.pipeline.html import page as extraction
from tarazu.pipeline.inputs import exact_json
from tarazu.pipeline.inputs.sources import find_sources
from tarazu.pipeline.messages.errors import InputError
from tarazu.pipeline.settings.inputs import DocumentSettings
from tarazu.pipeline.storage.cache import Cache
from tests.fixed_bytes import gzipped
from tests.pipeline.documents.archives import response, warc
from tests.workspace import made_up_documents


def read(home, cache, block, settings):
    """All that later stages can see of the files in `home`."""
    texts, sources = Path(tempfile.mkdtemp(dir=home)), find_sources(str(home / "in"))
    try:
        found = read_documents(sources, settings, texts, block, Cache(cache), LocalExecutor(1))
    except InputError as error:
        return str(error)
    blocks = [block.read().to_pylist() for block in blocks_of(found.catalog, found.places, texts)]
    return blocks, found.catalog.to_pylist(), found.rejected.to_pylist()


def night(home, files, block=10**6, **keys):
    """Check a night against one with no cache. Returns how many lines and pages it parsed."""
    shutil.rmtree(home / "in", ignore_errors=True)
    (home / "in").mkdir()
    for name, data in files.items():
        (home / "in" / name).write_bytes(data)
    settings = DocumentSettings(max_unreadable=1, **keys)
    with (
        mock.patch.object(exact_json, "loads", wraps=exact_json.loads) as lines,
        mock.patch.object(extraction, "decode_page", wraps=extraction.decode_page) as pages,
    ):
        with_cache = read(home, home / "cache", block, settings)
    assert with_cache == read(home, Path(tempfile.mkdtemp(dir=home)), block, settings)
    return lines.call_count + pages.call_count


def lines(rows, encoding="utf-8"):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode(encoding)


def page(document):
    return f"<html><title>{document['title']}</title><p>{document['text']}".encode()


FORMS = {
    "json lines": lambda rows: {"docs": lines(rows)},
    "packed": lambda rows: {"docs": gzipped(lines(rows))},
    "utf-16": lambda rows: {"docs": lines(rows, "utf-16")},
    "dump": lambda rows: {"docs": lines({"_id": row["id"], "_source": row} for row in rows)},
    "warc": lambda rows: {"docs": warc(*(response(page(row)) for row in rows))},
    "pages": lambda rows: {f"{row['id']}.html": page(row) for row in rows},
}


@pytest.mark.parametrize("form", FORMS)
def test_only_what_changed_is_parsed_night_after_night(tmp_path, form):
    documents = made_up_documents(200)
    assert night(tmp_path, FORMS[form](documents)) >= 200
    for first in range(1, 5):
        for document in documents[first::50]:
            document["text"] += " دیگر"
        # Besides the four, a file's first line is parsed for its keys, and with a mark once more.
        assert 4 <= night(tmp_path, FORMS[form](documents)) <= 6


def test_a_page_that_was_fetched_again_has_the_new_time(tmp_path):
    records = [response(page(document)) for document in made_up_documents(20)]
    assert night(tmp_path, {"a": warc(*records)}) == 20
    assert night(tmp_path, {"a": warc(*records, date="2024-03-02T00:00:00Z")}) == 0
    assert night(tmp_path, {"a": warc(*records, date="")}) == 0


def test_the_same_bytes_under_another_name_url_or_charset_are_another_document(tmp_path):
    body = "<p>é 1".encode("cp1252") * 9
    for name, charset, before in [("a", "cp1252", 0), ("b", "cp1252", 1), ("b", "koi8-r", 1)]:
        record = response(body, headers=f"Content-Type: text/html; charset={charset}")
        archive = warc(*[response(b"", 404)] * before, record)
        assert night(tmp_path, {f"{name}.html": body, "archive": archive}) > 0


def test_a_line_is_parsed_again_under_other_settings(tmp_path):
    files = {"docs": lines(made_up_documents(20))}
    night(tmp_path, files)
    assert night(tmp_path, files, text_column=("title",)) >= 20


def test_a_mistyped_setting_leaves_the_cache(tmp_path):
    files = {"docs": lines(made_up_documents(20))}
    night(tmp_path, files)
    night(tmp_path, files, text_column=("txet",))
    assert night(tmp_path, files) == 0


def test_named_columns_may_lie_in_different_lines(tmp_path):
    rows = [{"id": at, "ab"[at % 2]: "tea"} for at in range(20)]
    night(tmp_path, {"docs": lines(rows)}, text_column=("a", "b"))
    assert night(tmp_path, {"docs": lines(rows[:-1])}, text_column=("a", "b")) == 2


def test_a_text_that_quotes_a_line_is_not_taken_for_it(tmp_path):
    line = {"id": "line", "text": "tea"}
    table = pd.DataFrame([{"id": "quote", "title": "json None", "text": json.dumps(line)}])
    night(tmp_path, {"docs": table.to_parquet()})
    assert night(tmp_path, {"docs": lines([line])}) == 2


LINES = [
    *(b'{"id": "d%d", "text": "tea %d"}' % (at // 2, at) for at in range(8)),
    *(b'{"index": {"_id": "bulk%d"}}' % at for at in range(2)),
    b'{"text": "no id", "date": "2024-03-01", "shard": 1}',
    b'{"id": "no text"}',
    b'{"id": "s", "text": "tea 0", "shard": -1}',
    b'{"id": "bad", "text": "\xff"}',
    b'{"id": broken}',
    b'{"_id": "h", "_source": {"text": "tea 0"}}',
    b'{"_shards": 1, "hits": {"hits": [{"id": "h1", "text": "a"}, {"id": "h2", "text": "b"}]}}',
    b"",
]


@pytest.mark.parametrize("block", [500, 10**6])
def test_any_lines_after_any_others(tmp_path, block):
    rng = random.Random(block)
    table = pd.DataFrame({"id": ["p", "q"], "text": ["tea 0", "tea 1"]}).to_parquet()
    for _ in range(20):
        first, last = (b"\n".join(rng.choices(LINES, k=rng.randrange(25))) for _ in range(2))
        files = {"a.jsonl": first, "b.parquet": table, "c.jsonl": last}
        night(tmp_path, files, block, encoding="utf-8")
