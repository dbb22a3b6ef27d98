"""Step 4: w(d) = Σ tf(t,d)·b(t) / ln max(length(d), 2). The baselines' loads come with it."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from tarazu.pipeline.compute.arrays import Array
from tarazu.pipeline.compute.executor import Executor
from tarazu.pipeline.corpus.bags import read_bags
from tarazu.pipeline.corpus.packs import Block, Corpus
from tarazu.pipeline.settings.placement import WeightedSettings
from tarazu.pipeline.storage.tables import numbers

Variant = tuple[pa.Table, WeightedSettings]  # binned terms, and the settings that made them


def weigh_documents(
    corpus: Corpus, variant: Variant, stop_terms: set[str], executor: Executor
) -> pa.Table:
    """`doc_id, length, weight`, and the loads that `moffat` and `lsb` go by."""
    terms = variant[0]
    count = numbers(terms, "count").astype(float)
    by_presence = [count * numbers(terms, "df"), count]
    weights, loads = _weigh(corpus, [variant], by_presence, stop_terms, executor)
    return pa.table(
        {
            "doc_id": corpus.ids,
            "length": corpus.lengths,
            "weight": weights[0],
            "moffat_load": loads[:, 0],
            "lsb_load": loads[:, 1] / count.sum(),
        }
    )


def weigh_variants(
    corpus: Corpus, variants: Sequence[Variant], stop_terms: set[str], executor: Executor
) -> list[Array]:
    """Documents' weights under variants of the method that share their frequent terms."""
    return _weigh(corpus, variants, [], stop_terms, executor)[0]


def _weigh(
    corpus: Corpus,
    variants: Sequence[Variant],
    by_presence: list[Array],
    stop_terms: set[str],
    executor: Executor,
) -> tuple[list[Array], Array]:
    terms = variants[0][0]
    vocabulary = terms["term"].combine_chunks()
    stop = np.asarray(pc.is_in(vocabulary, pa.array(sorted(stop_terms), pa.string())))
    by_tf = np.column_stack([numbers(binned, "bin_weight") for binned, _ in variants])
    presence = np.column_stack([numbers(terms, "frequent") & ~stop, *by_presence]).astype(float)
    sums = np.empty((len(corpus), by_tf.shape[1] + presence.shape[1]))
    results = executor.map(partial(_block_sums, vocabulary, by_tf, presence), corpus.blocks)
    for block, result in zip(corpus.blocks, results, strict=True):
        sums[block.documents] = result
    has_content_word = sums[:, len(variants)] > 0
    weights = [
        sums[:, at]
        / np.log(np.maximum(corpus.lengths, settings.min_length))
        * (has_content_word | (not settings.zero_rule))
        for at, (_, settings) in enumerate(variants)
    ]
    return weights, sums[:, len(variants) + 1 :]


def _block_sums(vocabulary: pa.Array, by_tf: Array, by_presence: Array, block: Block) -> Array:
    bags = read_bags(block, vocabulary)
    shape = (len(block.rows), len(vocabulary))
    tf = csr_array((bags.tf.astype(float), bags.terms, bags.offsets), shape)
    present = csr_array((np.ones(len(bags.tf)), bags.terms, bags.offsets), shape)
    return np.hstack([tf @ by_tf, present @ by_presence])
