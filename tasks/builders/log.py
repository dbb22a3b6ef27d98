"""Cleans the query log."""

from pathlib import Path

from tarazu.pipeline.inputs.rejected import all_rejected
from tarazu.pipeline.logs import clean
from tarazu.pipeline.logs.engine_requests import describe_requests
from tarazu.pipeline.logs.read import read_log
from tarazu.pipeline.storage.tables import write_table
from tarazu.tasks.stage import REJECTED
from tarazu.tasks.stages.log import CleanLog
from tarazu.tasks.store.outputs import StageStats


def clean_log(stage: CleanLog, out: Path) -> StageStats:
    settings = stage.settings.log
    searches, unread, encodings = read_log(
        stage.context.sources("log"), settings, stage.cache(), stage.executor
    )
    log, dropped, days = clean.clean_log(searches, settings, stage.settings.build.date)
    log, requests = describe_requests(log)
    write_table(log, out / "clean_log.parquet")
    write_table(all_rejected([unread, dropped]), out / REJECTED)
    facts: dict[str, object] = {
        "held_out_day": days.held_out,
        "training_days": days.training,
        "parts": days.parts,
    }
    if encodings:
        facts["encodings"] = encodings
    facts["may_lack_counts"] = clean.may_lack_counts(log)
    return StageStats(len(searches) + len(unread), len(log), facts | requests)
