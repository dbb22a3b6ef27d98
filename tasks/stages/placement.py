"""Placement, and its evaluation on the held-out queries."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.inputs.sources import Source
from pipeline.settings.placement import DEFAULT_SHARDS
from tasks.history import Remembering
from tasks.stage import Stage
from tasks.stages.dedupe import Dedupe, kept_corpus
from tasks.stages.documents import Documents, DocumentTerms
from tasks.stages.log import NormalizeLog
from tasks.stages.weights import DocumentWeights
from tasks.store.builds import INTERNAL
from tasks.store.outputs import Tally

if TYPE_CHECKING:
    from pipeline.placement.problem import Problem
    from pipeline.placement.start import Start

INDEX_FILE = f"{INTERNAL}/index.json"  # export takes the mappings and the analysis from it
PLACEMENT_NEEDS = (NormalizeLog, DocumentTerms, Dedupe, DocumentWeights)


def placement_problem(stage: Stage, shards: int, routing_shards: int | None = None) -> "Problem":
    """For a stage that needs `PLACEMENT_NEEDS`."""
    from pipeline.logs.distinct import training_rows
    from pipeline.placement.problem import Problem

    return Problem(
        corpus=kept_corpus(stage),
        weights=stage.upstream(DocumentWeights).table("document_weights"),
        training=training_rows(stage.upstream(NormalizeLog).table("queries")),
        shards=shards,
        settings=stage.settings,
        engine=stage.engine,
        scratch=stage.scratch,
        routing_shards=routing_shards,
    )


class Placement(Remembering):
    name = "placement"
    needs = (*PLACEMENT_NEEDS, Documents)
    uses = ("placement", "profile", "cluster", "weighted.zero_rule")
    publishes = ("assignment.parquet", "moves.parquet", INDEX_FILE)

    def shards(self) -> int:
        """The setting; else as many as the user's cluster has; else as many as before."""
        last = self.night.current
        before = last.setting("placement.shards") if last else DEFAULT_SHARDS
        return self.settings.placement.shards or self._cluster().get("shards", before)

    def used_settings(self) -> dict[str, Any]:
        return super().used_settings() | {"placement.shards": self.shards()}

    def history_file(self) -> Path | None:
        return None if Documents(self.night).in_cluster() else super().history_file()

    def build(self, out: Path) -> Tally:
        from pipeline.placement.plan import make_plans
        from pipeline.placement.results import describe, plan_tables
        from pipeline.tables import write_table

        shards, cluster, strategy = self.shards(), self._cluster(), self.settings.placement.strategy
        slots = cluster.get("routing_shards") if cluster.get("shards", shards) == shards else None
        start = self._start(cluster)
        problem = placement_problem(self, shards, slots)
        plans = make_plans(problem, start)
        tables = plan_tables(problem, plans, start)
        for name, table in tables.items():
            write_table(table, out / f"{name}.parquet")
        self._keep_index_file(out / INDEX_FILE)
        facts = describe(problem, plans[strategy], tables["moves"], start)
        assumed = self.upstream(Documents).facts["dump"] and "shards" not in cluster
        facts |= {"routing_shards": slots, "cluster": cluster, "cluster_shards_assumed": assumed}
        return Tally(len(problem.corpus), len(problem.corpus), facts)

    def _keep_index_file(self, target: Path) -> None:
        from pipeline.inputs.lines import read_text

        named = self.settings.cluster.index_file
        path = Path(named).expanduser() if named else self.upstream(Documents).path / "index.json"
        if path.exists():
            target.parent.mkdir()
            target.write_text(read_text(Source.of(path)), encoding="utf-8")

    def _cluster(self) -> dict[str, int]:
        """What is known of the user's cluster: `shards` and `routing_shards`."""
        from pipeline.placement.cluster import stated_layout

        documents = Documents(self.night).fresh_output()
        facts = documents.facts if documents else {}
        seen = {"shards": facts["column_shards"]} if facts.get("column_shards") else {}
        stated = stated_layout(self.settings.cluster, facts.get("index_layout", {}))
        return seen | stated

    def _start(self, cluster: dict[str, int]) -> "Start | None":
        from pipeline.placement.cluster import present_shards
        from pipeline.placement.results import start_from
        from pipeline.placement.start import Start

        if (documents := Documents(self.night)).in_cluster():
            shards = cluster.get("shards", self.shards())
            catalog = documents.catalog("doc_id", "shard", "routing")
            return Start(
                present_shards(catalog, shards, cluster.get("routing_shards")), shards, None
            )
        before = self.remembered()
        return None if before is None else start_from(before)


class Evaluation(Stage):
    name = "evaluation"
    needs = (NormalizeLog, DocumentTerms, Dedupe, Placement)
    uses = ("evaluation", "log.timezone")
    publishes = tuple(
        f"{table}.parquet"
        for table in ("evaluation", "shard_load", "hourly", "query_load", "what_if")
    )

    def build(self, out: Path) -> Tally:
        from pipeline.evaluation.held_out import HeldOut
        from pipeline.evaluation.tables import evaluate
        from pipeline.placement.results import read_plans
        from pipeline.tables import write_table

        placement = self.upstream(Placement)
        held_out = HeldOut(
            self.upstream(NormalizeLog).table("queries"), kept_corpus(self), self.engine
        )
        plans, start = read_plans(placement.table("plans"))
        tables = evaluate(held_out, plans, start, placement.facts["shards"], self.settings)
        for name, table in tables.items():
            write_table(table, out / f"{name}.parquet")
        return Tally(len(held_out.rows), len(held_out.rows))
