"""The public documents, cut into passages: whole sentences, to a random least number of words."""

import random
import re
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.datasets import SCRATCH, Dataset

_SENTENCE_END = re.compile(r"(?<=[.!?؟])\s+|\n+")
# The Persian set has under a third of the English one's words, so its passages must be shorter.
_MOST_WORDS = {"en": 80, "fa": 20}


def passages(dataset: Dataset) -> Path:
    path = SCRATCH / f"passages-{dataset.language}.parquet"
    if not path.exists():
        texts = pq.read_table(dataset.docs, columns=["text"])["text"].to_pylist()
        cut = list(_cut(texts, _MOST_WORDS[dataset.language]))
        path.parent.mkdir(exist_ok=True)
        pq.write_table(pa.table({"id": range(len(cut)), "text": cut}), path, 50_000)
    return path


def _cut(texts: list[str], most: int) -> Iterator[str]:
    """A sentence of over `most` words is cut too."""
    rng = random.Random(0)
    for text in texts:
        words: list[str] = []
        least = rng.randint(1, most)
        for sentence in _SENTENCE_END.split(text):
            words += sentence.split()
            while len(words) >= least:
                size = len(words) if len(words) <= least + most else least
                yield " ".join(words[:size])
                words, least = words[size:], rng.randint(1, most)
        if words:
            yield " ".join(words)
