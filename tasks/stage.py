"""The base task. It owns fingerprints, atomic output, row counts and progress."""

import json
import time
from collections.abc import Sequence
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from typing import Any, ClassVar

import luigi

from pipeline.cache import Cache
from pipeline.digests import digest_of, folder_digests
from pipeline.engines import Engine
from pipeline.files import remove
from pipeline.inputs.sources import Source
from pipeline.plurals import counted
from pipeline.settings import Settings
from tasks.night import Night
from tasks.progress import Watched, say
from tasks.store.outputs import Output, Shelf, Tally

REJECTED = "rejected.parquet"


class _NightParameter(luigi.Parameter):  # type: ignore[misc]
    """Luigi sees the output folder and the run, so that no two runs' tasks are confused."""

    def serialize(self, night: Night) -> str:
        return f"{night.store.root} {night.id[:8]}"

    def _warn_on_wrong_param_type(self, name: str, value: object) -> None:
        pass


class Stage(luigi.Task):  # type: ignore[misc]
    """A stage declares what it depends on, and `build` fills a folder.

    It is complete when an undamaged output stands under the digest of its `ingredients`.
    """

    night: Night = _NightParameter()

    name: ClassVar[str]
    version: ClassVar[int] = 1  # raise it when the same inputs would give another result
    needs: ClassVar[Sequence[type["Stage"]]] = ()
    uses: ClassVar[Sequence[str]] = ()  # settings, as `section` or `section.key`
    libraries: ClassVar[Sequence[str]] = ()  # those whose version shapes the result
    publishes: ClassVar[Sequence[str]] = ()  # files and folders that go into the build
    # Files and folders whose bytes may differ while later stages' results stay the same.
    incidental: ClassVar[tuple[str, ...]] = (REJECTED,)
    # Set where the files' layout follows from the cache, and so says nothing of their content.
    layout_varies: ClassVar[bool] = False

    def build(self, out: Path) -> Tally:
        raise NotImplementedError

    def inputs(self) -> dict[str, str]:
        """Digests of what the stage reads from outside the folder, by name."""
        return {}

    def history(self) -> str | None:
        """The digest of what the stage takes from the parent build."""
        return None

    def requires(self) -> list["Stage"]:
        return [stage(self.night) for stage in self.needs]

    # What `build` may use.

    @property
    def settings(self) -> Settings:
        return self.night.settings

    @cached_property
    def engine(self) -> Engine:
        return Watched(self.night.engine, self.label, self.report_progress)

    @cached_property
    def scratch(self) -> Path:
        """A folder for working files, deleted when the stage ends."""
        return self.night.store.scratch()

    def upstream(self, stage: type["Stage"]) -> Output:
        """The output of a stage that this one needs."""
        return stage(self.night).result()

    def cache(self, key: object = None) -> Cache:
        """This stage's cache for `key`. Those for other keys or versions are deleted."""
        home = self.night.store.cache / self.label
        name = digest_of([self.version, self._versions(), key])
        for other in home.glob("*"):
            if other.name != name or self.forced:
                remove(other)
        return Cache(home / name)

    def report_progress(self, percent: int, message: str) -> None:
        if getattr(self, "set_status_message", None):  # Luigi adds these while the task runs
            self.set_progress_percentage(percent)
            self.set_status_message(message)

    # Freshness.

    @property
    def label(self) -> str:
        """The name, and whatever tells this task from others of its class."""
        return self.name

    @property
    def forced(self) -> bool:
        return bool({self.name, "all"} & self.night.forced)

    @property
    def shelf(self) -> Shelf:
        return self.night.store.shelf(self.label)

    def used_settings(self) -> dict[str, Any]:
        return self.settings_named(self.uses)

    def settings_named(self, names: Sequence[str]) -> dict[str, Any]:
        used = {}
        for name, declared, value in self.settings.declared():
            wanted = name in names or name.split(".")[0] in names
            if wanted and not declared.metadata["operational"]:
                is_file = declared.metadata["file"] and value
                used[name] = Source.of(Path(value).expanduser()).digest if is_file else value
        return dict(json.loads(json.dumps(used)))

    def own_ingredients(self) -> dict[str, Any]:
        """What the result depends on, apart from other stages and the parent build."""
        return {
            "version": self.version,
            "libraries": self._versions(),
            "settings": self.used_settings(),
            "inputs": self.inputs(),
        }

    def upstream_digests(self) -> dict[str, str]:
        return {stage.label: stage.result().digest for stage in self.requires()}

    def ingredients(self) -> dict[str, Any]:
        upstream = {"upstream": self.upstream_digests(), "history": self.history()}
        return self.own_ingredients() | upstream

    def fresh_output(self) -> Output | None:
        if self.label not in self.night.outputs:
            if not all(stage.complete() for stage in self.requires()):
                return None
            output = self.shelf.get(digest_of(self.ingredients()))
            if not output or output.damaged_file():
                return None
            if self.forced and output.night != self.night.id:
                return None
            self.night.outputs[self.label] = output
        return self.night.outputs[self.label]

    def result(self) -> Output:
        if output := self.fresh_output():
            return output
        raise LookupError(f"{self.label} has no fresh output")

    def complete(self) -> bool:
        return self.fresh_output() is not None

    def run(self) -> None:
        # A stage before this one may have run, and given what it gave before.
        if self.complete():
            self.report_progress(100, "unchanged")
            return
        self.report_progress(0, "started")
        folder = self.night.store.scratch()
        try:
            output = self._fill(folder)
            output.seal(folder)
            remove(output.path)
            output.path.parent.mkdir(parents=True, exist_ok=True)
            folder.rename(output.path)
        finally:
            remove(folder)
            remove(self.__dict__.pop("scratch", folder))
            self.night.end_task()
        self.shelf.mark_latest(output)
        summary = (
            f"{counted(output.rows_in, 'row')} in, {output.rows_out:,} out, {output.seconds:.1f} s"
        )
        self.report_progress(100, summary)
        say(f"{self.label}: {summary}")

    def _fill(self, folder: Path) -> Output:
        ingredients = self.ingredients()
        started = time.perf_counter()
        tally = self.build(folder)
        files = folder_digests(folder)
        key = digest_of(ingredients)
        content = {
            name: digest for name, digest in files.items() if not name.startswith(self.incidental)
        }
        return Output(
            path=self.shelf.folder / key,
            ingredients=ingredients,
            files=files,
            digest=self._logical_digest()
            if self.layout_varies
            else digest_of([content, tally.facts]),
            rows_in=int(tally.rows_in),
            rows_out=int(tally.rows_out),
            facts=tally.facts,
            seconds=round(time.perf_counter() - started, 3),
            night=self.night.id,
        )

    def _logical_digest(self) -> str:
        return digest_of([self.own_ingredients(), Stage.upstream_digests(self)])

    def _versions(self) -> dict[str, str]:
        return {library: _version(library) for library in self.libraries}


@cache
def _version(library: str) -> str:
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return "not installed"


def graph(goal: Stage) -> list[Stage]:
    """`goal` and every stage that it needs, each after its own needs."""
    ordered: dict[str, Stage] = {}

    def visit(stage: Stage) -> None:
        if stage.label not in ordered:
            for needed in stage.requires():
                visit(needed)
            ordered[stage.label] = stage

    visit(goal)
    return list(ordered.values())


def source_digests(sources: Sequence[Source]) -> dict[str, str]:
    """Files as `Stage.inputs`. The name of a file that is given alone does not count."""
    if len(sources) == 1:
        return {"the file": sources[0].digest}
    return {source.name: source.digest for source in sources}
