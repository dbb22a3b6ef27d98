"""The report, which needs every other stage of the plan."""

from tarazu.tasks.stage import REJECTED, Stage, graph
from tarazu.tasks.stages.dedupe import KeptDocuments
from tarazu.tasks.stages.log import CleanLog
from tarazu.tasks.stages.placement import Evaluation
from tarazu.tasks.stages.sizing import sizing_stages


class Report(Stage):
    name = "report"
    version = 2
    uses = ("report",)
    publishes = ("report.html", REJECTED)

    def requires(self) -> list[Stage]:
        # The log comes first: it is the quicker to read, and the likelier to be refused.
        stages: list[type[Stage]] = [CleanLog, Evaluation, KeptDocuments]
        return [stage(self.context) for stage in stages + sizing_stages(self.settings)]

    def upstream_digests(self) -> dict[str, str]:
        # The report shows what `Output.digest` leaves out: rejected rows and settings.
        return {stage.label: stage.result().key for stage in graph(self)[:-1]}
