"""The query log, cleaned."""

from tarazu.tasks.stage import Stage, source_digests


class CleanLog(Stage):
    name = "clean-log"
    version = 3
    libraries = ("chardet",)
    uses = ("log", "build.date")

    def inputs(self) -> dict[str, str]:
        return source_digests(self.context.sources("log"))
