"""The search indexes: one pass that deals the corpus out, a task a shard, and their assembly."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import luigi

from pipeline.errors import InputError, import_extra
from tasks.stage import Stage
from tasks.stages.dedupe import Dedupe, KeptDocuments, kept_corpus
from tasks.stages.documents import DocumentTerms
from tasks.stages.placement import Placement
from tasks.store.builds import Build
from tasks.store.outputs import Tally

if TYPE_CHECKING:
    from pipeline.search.engine import SearchEngine

INDEXES = "indexes"


class IndexSplit(Stage):
    name = "index-split"
    needs = (DocumentTerms, Dedupe, KeptDocuments, Placement)
    uses = ("index",)
    libraries = ("ada-url",)
    layout_varies = True

    def build(self, out: Path) -> Tally:
        from pipeline.search.split import split_corpus
        from pipeline.tables import numbers, write_table

        corpus, placement = kept_corpus(self), self.upstream(Placement)
        split = split_corpus(
            self.upstream(KeptDocuments).path / "documents.parquet",
            corpus,
            numbers(placement.table("assignment"), "shard"),
            placement.facts["shards"],
            out,
            self.engine,
            self.settings.index.snippet,
            self._listed_terms(),
        )
        write_table(split.term_counts, out / "term_counts.parquet")
        return Tally(len(corpus), len(corpus), {"digests": split.digests})

    def upstream_digests(self) -> dict[str, str]:
        # Placement's other tables change with every log, though no document moves.
        assignment = self.upstream(Placement).files["assignment.parquet"]
        return super().upstream_digests() | {Placement.name: assignment}

    def _listed_terms(self) -> set[str] | None:
        from pipeline.analysis.word_lists import read_terms

        if not (path := self.settings.index.word_list):
            return None
        if terms := read_terms(path, self.settings.analysis.language):
            return terms
        raise InputError(f"{path} has no words, so nothing could be found. Empty index.word_list.")


class ShardIndex(Stage):
    """Depends on its own documents alone, whatever became of the others."""

    name = "index"
    needs = (IndexSplit,)
    libraries = ("tantivy",)

    shard: int = luigi.IntParameter()

    @property
    def label(self) -> str:
        return f"{self.name}-{self.shard}"

    @property
    def forced(self) -> bool:
        return bool({self.label, Indexes.name, "all"} & self.night.forced)

    def upstream_digests(self) -> dict[str, str]:
        return {IndexSplit.name: self.upstream(IndexSplit).facts["digests"][self.shard]}

    def complete(self) -> bool:
        return self.shard >= Placement(self.night).shards() or super().complete()

    def build(self, out: Path) -> Tally:
        from pipeline.search.shard import write_shard
        from pipeline.search.split import shard_rows

        rows = shard_rows(self.upstream(IndexSplit).path, self.shard, self.scratch)
        documents = write_shard(rows, out / "index")
        return Tally(documents, documents)


class Indexes(Stage):
    """Luigi plans before the documents are read, and they may name another number of shards.

    A planned shard that does not exist then counts as complete, and this task runs the unplanned.
    """

    name = "indexes"
    uses = ("analysis.language",)
    libraries = ("tantivy",)
    publishes = (INDEXES,)

    def requires(self) -> list[Stage]:
        return [IndexSplit(self.night), *self._shards()]

    def deps(self) -> list[Stage]:
        return self._planned

    def inputs(self) -> dict[str, str]:
        import_extra("tantivy", "search")  # inputs are pinned before any stage runs
        return {}

    def run(self) -> None:
        for shard in self._shards():
            if not shard.complete():
                shard.run()
        super().run()

    def build(self, out: Path) -> Tally:
        from pipeline.search.engine import assemble

        split = self.upstream(IndexSplit)
        shards = [shard.result().path / "index" for shard in self._shards()]
        assemble(shards, split.table("term_counts"), self.settings.analysis.language, out / INDEXES)
        return Tally(split.rows_out, split.rows_out)

    @cached_property
    def _planned(self) -> list[Stage]:
        return self.requires()

    def _shards(self) -> list[ShardIndex]:
        return [ShardIndex(self.night, shard) for shard in range(Placement(self.night).shards())]


def open_engine(build: Build) -> "SearchEngine":
    import_extra("tantivy", "search")
    from pipeline.search.engine import SearchEngine

    if not build.has(INDEXES):
        raise InputError(f"{build.path} has no indexes. Add --index to `tarazu run`.")
    return SearchEngine(build.checked(INDEXES))
