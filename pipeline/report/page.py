"""Putting sections together. Jinja escapes every value that is not marked as ours."""

import importlib
from functools import cache
from typing import Any

import jinja2

from tarazu.pipeline.messages.terminal import printable
from tarazu.pipeline.report.findings import Findings
from tarazu.pipeline.report.model_notes import model_notes
from tarazu.pipeline.report.verdict import judge, small_shards

SECTIONS = ("balance", "demand", "dropped", "crawl", "sizing", "stages")


def render(findings: Findings) -> tuple[str, str]:
    """The page, and its verdict as plain text."""
    verdict = judge(findings)
    modules = {
        name: importlib.import_module(f"tarazu.pipeline.report.sections.{name}")
        for name in SECTIONS
    }
    contexts = {name: module.context(findings) for name, module in modules.items()}
    sections = [fill(name, **context) for name, context in contexts.items() if context is not None]
    facts = {name: stage.facts for name, stage in findings.stages.items()}
    page = fill(
        "report",
        verdict=verdict,
        notes=[*model_notes(facts), *filter(None, [small_shards(findings)])],
        what_if=findings.rows("what_if"),
        placement=findings.stages["placement"],
        days=findings.stages["clean-log"].facts,
        queries=findings.stages["evaluation"].rows_out,
        sections=sections,
    )
    return page, " ".join([verdict.headline, *verdict.details])


def fill(template: str, **values: Any) -> str:
    return _environment().get_template(f"{template}.html").render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tarazu.pipeline.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = lambda share, digits=1: f"{share:.{digits}%}"
    environment.filters["number"] = lambda value, digits=0: f"{value:,.{digits}f}"
    environment.filters["printable"] = printable
    return environment
