"""The documents, read and analyzed."""

import pyarrow as pa

from tarazu.pipeline.inputs.sources import Source
from tarazu.tasks.stage import REJECTED, Stage, source_digests
from tarazu.tasks.stages.crawl import crawl_stages


class Documents(Stage):
    name = "documents"
    version = 3
    uses = ("documents",)
    libraries = ("chardet", "resiliparse")
    incidental = (REJECTED, "texts.parquet", "places.parquet")  # the catalog has their digests

    def requires(self) -> list[Stage]:
        return [stage(self.context) for stage in crawl_stages(self.settings)]

    def given(self) -> list[Source]:
        """The files of `--docs`, which a build with a crawl may do without."""
        return (
            [] if self.requires() and not self.settings.build.docs else self.context.sources("docs")
        )

    def inputs(self) -> dict[str, str]:
        return source_digests(self.given())

    def catalog(self, *columns: str) -> pa.Table:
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
