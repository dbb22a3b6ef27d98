"""The query log, cleaned and normalized."""

from pathlib import Path

from tasks.stage import REJECTED, Stage, source_digests
from tasks.store.outputs import Tally


class CleanLog(Stage):
    name = "clean-log"
    uses = ("log",)

    def inputs(self) -> dict[str, str]:
        return source_digests(self.night.sources("log"))

    def build(self, out: Path) -> Tally:
        from pipeline.inputs.rejected import all_rejected
        from pipeline.logs.clean import clean_log, may_lack_counts
        from pipeline.logs.read import read_log
        from pipeline.tables import write_table

        settings = self.settings.log
        searches, unread = read_log(self.night.sources("log"), settings, self.cache(), self.engine)
        log, dropped, days = clean_log(searches, settings)
        write_table(log, out / "clean_log.parquet")
        write_table(all_rejected([unread, dropped]), out / REJECTED)
        facts = {"held_out_day": days.held_out, "training_days": days.training, "parts": days.parts}
        facts["may_lack_counts"] = may_lack_counts(log)
        return Tally(len(searches) + len(unread), len(log), facts)


class NormalizeLog(Stage):
    name = "normalize-log"
    needs = (CleanLog,)
    uses = ("analysis.language",)
    priority = 1  # before the documents, so that a bad log stops the run in seconds
    libraries = ("hazm",)
    publishes = ("queries.parquet",)

    def build(self, out: Path) -> Tally:
        from pipeline.logs.clean import normalize_log
        from pipeline.tables import write_table

        cleaned = self.upstream(CleanLog)
        language = self.settings.analysis.language
        queries, dropped = normalize_log(cleaned.table("clean_log"), language, self.engine)
        write_table(queries, out / "queries.parquet")
        write_table(dropped, out / REJECTED)
        return Tally(cleaned.rows_out, len(queries), cleaned.facts)
