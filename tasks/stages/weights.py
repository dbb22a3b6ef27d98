"""The steps of the `weighted` method. The first three each add columns to `terms.parquet`."""

from tarazu.tasks.stage import Stage
from tarazu.tasks.stages.analysis import DocumentTerms, NormalizeLog
from tarazu.tasks.stages.dedupe import Dedupe


class FrequentTerms(Stage):
    name = "frequent-terms"
    needs = (NormalizeLog,)
    uses = ("weighted.frequent_share",)


class TermWeights(Stage):
    name = "term-weights"
    needs = (FrequentTerms, DocumentTerms, Dedupe)
    uses = ("weighted.alpha", "weighted.beta", "weighted.use_df")


class Bins(Stage):
    name = "bins"
    needs = (TermWeights,)
    uses = ("weighted.binning", "weighted.bin_cuts")
    publishes = ("terms.parquet",)


class DocumentWeights(Stage):
    name = "document-weights"
    passes = 2
    needs = (Bins, DocumentTerms, Dedupe)
    uses = ("analysis", "weighted.min_length", "weighted.zero_rule")
    libraries = ("hazm",)
    publishes = ("document_weights.parquet",)
