"""The report, which needs every other stage of the plan."""

from tarazu.pipeline.storage.digests import file_digest
from tarazu.tasks.stage import REJECTED, Stage, graph
from tarazu.tasks.stages.dedupe import KeptDocuments
from tarazu.tasks.stages.log import CleanLog
from tarazu.tasks.stages.order import Order
from tarazu.tasks.stages.placement import Evaluation
from tarazu.tasks.stages.sizing import sizing_stages


class Report(Stage):
    """Its trend and its commands are as of its writing: they alone do not make it stale."""

    name = "report"
    version = 3
    uses = ("report",)
    publishes = ("report.html", REJECTED)

    def requires(self) -> list[Stage]:
        order = [Order(self.context)] if self.settings.order.enabled else []
        return self.of_the_plan() + order

    def of_the_plan(self) -> list[Stage]:
        # The log comes first: it is the quicker to read, and the likelier to be refused.
        stages: list[type[Stage]] = [CleanLog, Evaluation, KeptDocuments]
        return [stage(self.context) for stage in stages + sizing_stages(self.settings)]

    def inputs(self) -> dict[str, str]:
        replays = self.context.store.replays
        return {replays.name: file_digest(replays)} if replays.is_file() else {}

    def upstream_digests(self) -> dict[str, str]:
        # The report shows what `Output.digest` leaves out: rejected rows and settings.
        return {stage.label: stage.result().key for stage in graph(self)[:-1]}
