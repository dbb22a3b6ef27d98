"""The query log, cleaned and normalized."""

from tarazu.tasks.stage import Stage, source_digests


class CleanLog(Stage):
    name = "clean-log"
    version = 2
    libraries = ("chardet",)
    uses = ("log",)

    def inputs(self) -> dict[str, str]:
        return source_digests(self.context.sources("log"))


class NormalizeLog(Stage):
    name = "normalize-log"
    needs = (CleanLog,)
    uses = ("analysis.language",)
    priority = 1  # before the documents, so that a bad log stops the run in seconds
    libraries = ("hazm",)
    publishes = ("queries.parquet",)
