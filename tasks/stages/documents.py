"""The documents, read and analyzed."""

from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.inputs.sources import Source, find_sources
from tasks.stage import REJECTED, Stage, source_digests
from tasks.stages.crawl import crawl_stages
from tasks.store.outputs import Tally

if TYPE_CHECKING:
    import pyarrow as pa


class Documents(Stage):
    name = "documents"
    version = 2
    uses = ("documents",)
    libraries = ("resiliparse",)
    incidental = (REJECTED, "texts.parquet", "places.parquet")  # the catalog has their digests

    def requires(self) -> list[Stage]:
        return [stage(self.night) for stage in crawl_stages(self.settings)]

    def given(self) -> list[Source]:
        """The files of `--docs`, which a build with a crawl may do without."""
        return (
            [] if self.requires() and not self.settings.build.docs else self.night.sources("docs")
        )

    def inputs(self) -> dict[str, str]:
        return source_digests(self.given())

    def build(self, out: Path) -> Tally:
        from pipeline.documents.read import read_documents
        from pipeline.documents.texts import PLACES, TEXTS
        from pipeline.inputs.lines import read_text
        from pipeline.placement.cluster import column_shards, index_layout
        from pipeline.tables import write_table

        sources = self.given()
        for crawl in self.requires():
            sources = sources + find_sources(str(crawl.result().path / "documents.parquet"))
        settings, block_bytes = self.settings.documents, self.settings.build.block_bytes
        read = read_documents(
            sources, settings, out / TEXTS, block_bytes, self.cache(), self.engine
        )
        catalog = read.catalog
        write_table(catalog, out / "documents.parquet", "none")
        write_table(read.places, out / PLACES)
        write_table(read.rejected, out / REJECTED)
        if read.index_file:
            (out / "index.json").write_text(read_text(read.index_file), encoding="utf-8")
        facts = {
            "dump": catalog["routing"].null_count < len(catalog),
            "column_shards": column_shards(catalog["shard"]),
            "index_layout": index_layout(read.index_file) if read.index_file else {},
        }
        return Tally(len(catalog) + len(read.rejected), len(catalog), facts)

    def catalog(self, *columns: str) -> "pa.Table":
        return self.result().table("documents", list(columns))

    def in_cluster(self) -> bool:
        """Whether the documents say which shard holds them now."""
        return bool(self.result().facts["dump"] or self.result().facts["column_shards"])


class DocumentTerms(Stage):
    name = "document-terms"
    needs = (Documents,)
    uses = ("analysis.language",)
    libraries = ("hazm",)
    layout_varies = True

    def build(self, out: Path) -> Tally:
        from pipeline.corpus.tokenize import tokenize

        language, block_bytes = self.settings.analysis.language, self.settings.build.block_bytes
        catalog = Documents(self.night).catalog("doc_id", "digest", "size")
        read, cache = self.upstream(Documents).path, self.cache(language)
        analyzed = tokenize(catalog, read, language, out, block_bytes, cache, self.engine)
        return Tally(len(catalog), len(catalog), {"analyzed": analyzed})
