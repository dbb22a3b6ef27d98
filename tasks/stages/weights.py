"""The steps of the `weighted` method. The first three each add columns to `terms.parquet`."""

from pathlib import Path

from pipeline.engines import on_worker
from tasks.stage import Stage
from tasks.stages.dedupe import Dedupe, kept_corpus
from tasks.stages.documents import DocumentTerms
from tasks.stages.log import NormalizeLog
from tasks.store.outputs import Tally


class FrequentTerms(Stage):
    name = "frequent-terms"
    needs = (NormalizeLog,)
    uses = ("weighted.frequent_share",)

    def build(self, out: Path) -> Tally:
        from pipeline.logs.distinct import training_rows
        from pipeline.tables import write_table
        from pipeline.weights.frequent import frequent_terms

        log = self.upstream(NormalizeLog)
        training, share = training_rows(log.table("queries")), self.settings.weighted.frequent_share
        terms = frequent_terms(training, log.facts["training_days"], share)
        write_table(terms, out / "terms.parquet")
        return Tally(len(terms), len(terms), {"training_rows": len(training)})


class TermWeights(Stage):
    name = "term-weights"
    needs = (FrequentTerms, DocumentTerms, Dedupe)
    uses = ("weighted.alpha", "weighted.beta", "weighted.use_df")

    def build(self, out: Path) -> Tally:
        from pipeline.corpus.bags import document_frequencies
        from pipeline.tables import write_table
        from pipeline.weights.terms import weigh_terms

        terms = self.upstream(FrequentTerms).table("terms")
        vocabulary = terms["term"].combine_chunks()
        df = document_frequencies(kept_corpus(self).blocks, vocabulary, self.engine)
        write_table(weigh_terms(terms, df, self.settings.weighted), out / "terms.parquet")
        return Tally(len(terms), len(terms))


class Bins(Stage):
    name = "bins"
    needs = (TermWeights,)
    uses = ("weighted.binning", "weighted.bin_cuts")
    publishes = ("terms.parquet",)

    def build(self, out: Path) -> Tally:
        from pipeline.tables import write_table
        from pipeline.weights.bins import bin_terms

        terms = self.upstream(TermWeights).table("terms")
        write_table(bin_terms(terms, self.settings.weighted), out / "terms.parquet")
        return Tally(len(terms), len(terms))


class DocumentWeights(Stage):
    name = "document-weights"
    needs = (Bins, DocumentTerms, Dedupe)
    uses = ("analysis", "weighted.min_length", "weighted.zero_rule")
    libraries = ("hazm",)
    publishes = ("document_weights.parquet",)

    def build(self, out: Path) -> Tally:
        from pipeline.analysis.word_lists import stop_terms
        from pipeline.tables import write_table
        from pipeline.weights.documents import weigh_documents

        variant = self.upstream(Bins).table("terms"), self.settings.weighted
        stop = on_worker(self.engine, stop_terms, self.settings.analysis)
        weights = weigh_documents(kept_corpus(self), variant, stop, self.engine)
        write_table(weights, out / "document_weights.parquet")
        return Tally(len(weights), len(weights))
