"""The settings, input files and parent build of one run, fixed when it starts."""

import os
import uuid
from collections.abc import Iterable
from functools import cached_property

from tarazu.pipeline.compute.executor import Executor
from tarazu.pipeline.compute.local import LocalExecutor
from tarazu.pipeline.compute.spark import SparkExecutor
from tarazu.pipeline.inputs.sources import Source, find_sources
from tarazu.pipeline.messages.errors import InputError
from tarazu.pipeline.settings import Settings
from tarazu.tasks.store.builds import Build, DamagedBuildError
from tarazu.tasks.store.folder import Store
from tarazu.tasks.store.outputs import Output


class RunContext:
    """Shared by a run's tasks. Whatever it looks up, it looks up once."""

    def __init__(self, settings: Settings, forced: Iterable[str] = ()) -> None:
        self.settings = settings
        self.store = Store(settings.build.out)
        self.forced = set(forced)
        self.id = uuid.uuid4().hex
        self.outputs: dict[str, Output] = {}
        self.repeats_current = False
        self._sources: dict[str, list[Source]] = {}
        self._process = os.getpid()

    @cached_property
    def current(self) -> Build | None:
        """The build that was current when the run began."""
        try:
            return self.store.current()
        except DamagedBuildError:
            if self.settings.placement.fresh:
                return None
            raise

    @property
    def parent(self) -> int | None:
        """The number of the build that this one follows."""
        if self.current is None:
            return None
        return self.current.manifest.get("parent") if self.repeats_current else self.current.number

    def sources(self, option: str) -> list[Source]:
        """The files of `--docs` or `--log`."""
        if option not in self._sources:
            if not (pattern := getattr(self.settings.build, option)):
                raise InputError(f"Give --{option}, or set `{option}` under [build] in luigi.cfg.")
            self._sources[option] = find_sources(pattern)
        return self._sources[option]

    @cached_property
    def executor(self) -> Executor:
        build = self.settings.build
        if build.engine == "spark":
            return SparkExecutor(build.spark_master)
        return LocalExecutor(build.workers)

    def end_task(self) -> None:
        """Luigi runs a task in a process of its own when it has several workers."""
        if os.getpid() != self._process:
            self.close()

    def close(self) -> None:
        if "executor" in vars(self):
            self.executor.close()
