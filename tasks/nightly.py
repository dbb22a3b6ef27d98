"""The whole build as one Luigi task, for `luigi --module tarazu Nightly` and users' own tasks."""

import datetime
import traceback
import uuid
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import luigi
from luigi.task import flatten
from luigi.task_register import Register
from luigi.worker import TaskProcess, Worker

from tarazu.pipeline.messages.errors import TarazuError
from tarazu.pipeline.settings import Settings
from tarazu.pipeline.storage.digests import digest_of
from tarazu.pipeline.storage.files import remove, write_json
from tarazu.tasks.arguments import FLAGS
from tarazu.tasks.config_files import config_path, read_config
from tarazu.tasks.context import RunContext
from tarazu.tasks.luigi_settings import luigi_reading, mail_failure
from tarazu.tasks.metrics import writing_metrics
from tarazu.tasks.options import build_settings, flag_settings, store_of
from tarazu.tasks.progress import report_to_luigi, say
from tarazu.tasks.runner import Outer, reason_of, resolve_inputs, run_goal
from tarazu.tasks.stages.publish import Publish
from tarazu.tasks.store.folder import Store
from tarazu.tasks.summary import summary


class _Uncached(Register):  # type: ignore[misc]
    """Luigi reuses a task with equal parameters, but a second night needs an id of its own."""

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        return type.__call__(cls, *args, **kwargs)


def _flag() -> Any:
    """It takes a value too, as the command on luigid's page gives it one."""
    return luigi.BoolParameter(parsing=luigi.BoolParameter.EXPLICIT_PARSING)


class Nightly(luigi.Task, metaclass=_Uncached):  # type: ignore[misc]
    """Runs every stale stage and publishes. Its parameters are the options of `tarazu run`.

    If a subclass requires `{"docs": task, "log": task}`, their outputs are the inputs.
    """

    docs = luigi.OptionalParameter(default=None)
    log = luigi.OptionalParameter(default=None)
    out = luigi.OptionalParameter(default=None)
    shards = luigi.OptionalIntParameter(default=None)
    strategy = luigi.OptionalParameter(default=None)
    language = luigi.OptionalParameter(default=None)
    max_moves = luigi.OptionalFloatParameter(default=None)
    index = _flag()
    fresh = _flag()
    config = luigi.OptionalParameter(default=None)
    order = _flag()
    match = luigi.OptionalParameter(default=None)
    date = luigi.DateParameter(default=None)

    worker_timeout = 0  # `[worker] timeout` is for each stage

    @property
    def task_module(self) -> str:
        return "tarazu" if type(self) is Nightly else type(self).__module__

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._night: str = self.task_id
        if self.date is None:
            # luigid refuses to run a task again soon after it was done, and each night is another.
            self.task_id: str = f"{self._night}_{digest_of(_luigi_run() or uuid.uuid4().hex)[:8]}"

    def output(self) -> luigi.LocalTarget:
        """The build's folder: `OUT/current`, or `OUT/nights/DATE`."""
        store = self._store()
        return luigi.LocalTarget(
            store.nights.path(str(self.date)) if self.date else store.current_path
        )

    def complete(self) -> bool:
        """What is wrong with the inputs or the settings is for `run` to fail on."""
        try:
            if self.date:
                return bool(self.output().exists())
            if self._receipt().exists():  # the log may have grown since, as it always will
                return True
            if not all(task.complete() for task in flatten(self.requires())):
                return False
            goal = Publish(RunContext(build_settings(self._given() | self._inputs())))
            resolve_inputs(goal)
            return goal.complete()
        except (TarazuError, OSError):
            return False

    @classmethod
    def bulk_complete(cls, dates: Iterable[datetime.date]) -> list[datetime.date]:
        return [date for date in dates if cls(date=date).complete()]

    @property
    def priority(self) -> float:
        """Earlier dates go first, so that each starts from the one before."""
        return 1 - self.date.toordinal() / datetime.date.max.toordinal() if self.date else 0

    def process_resources(self) -> dict[str, int]:
        """One night at a time in a folder."""
        try:
            return {**self.resources, f"tarazu {self._store().root}": 1}
        except TarazuError:
            return dict(self.resources)

    def run(self) -> None:
        reporter = getattr(getattr(self, "set_status_message", None), "__self__", None)
        scheduler = getattr(reporter, "_scheduler", None)
        outer = Outer(
            scheduler if isinstance(scheduler, luigi.RemoteScheduler) else None,
            partial(report_to_luigi, self),
        )
        luigi_mails, given = bool(luigi.notifications.email().receiver), self._given()
        with luigi_reading(self.config and config_path(self.config)), writing_metrics(given):
            try:
                context = RunContext(build_settings(given | self._inputs()))
                run_goal(Publish(context), outer)
            except Exception as error:
                say(f"tarazu: {error}")  # Luigi's own log buries the message in a traceback
                if not luigi_mails:
                    mail_failure(self.task_family, reason_of(error))
                raise
        if _luigi_run() and not self.date:
            for old in context.store.receipts.glob(f"{self._receipt().stem}.*"):
                remove(old)
            write_json(self._receipt(), {"worker": _luigi_run()})
        report_to_luigi(self, 100, "published")
        print(summary(context, context.published_path))

    def to_str_params(
        self, only_significant: bool = False, only_public: bool = False
    ) -> dict[str, str]:
        """As flags for Luigi's command, which would read `--log` as short for one of its own."""
        texts = super().to_str_params(only_significant, only_public)
        unset = [
            name for name in Nightly.get_param_names() if self.param_kwargs.get(name, 1) is None
        ]
        return {self._flag_name(name): text for name, text in texts.items() if name not in unset}

    @classmethod
    def from_str_params(cls, params_str: dict[str, str]) -> Any:
        names = {cls._flag_name("log"): "log"}
        return super().from_str_params(
            {names.get(name, name): text for name, text in params_str.items()}
        )

    @classmethod
    def _flag_name(cls, name: str) -> str:
        return f"{cls.get_task_family()}_log" if name == "log" else name

    def _given(self) -> dict[str, str]:
        values = {flag: getattr(self, flag, None) for flag in FLAGS}
        flags = {flag: str(v) for flag, v in values.items() if v is not None and v is not False}
        return read_config(config_path(self.config)) | flag_settings(flags)

    def _inputs(self) -> dict[str, str]:
        targets = self.input() if isinstance(self.requires(), dict) else {}
        return {
            f"build.{name}": "\n".join(str(target.path) for target in flatten(targets[name]))
            for name in {"docs", "log"} & targets.keys()
        }

    def _store(self) -> Store:
        return store_of(Settings().updated({"build.out": self._given().get("build.out", "")}))

    def _receipt(self) -> Path:
        """A file that says that this run of Luigi has built this night."""
        return self._store().receipts / f"{digest_of(self._night)}.{digest_of(_luigi_run())}"


def _luigi_run() -> str | None:
    """The id of the Luigi worker that is calling, in its own process or in a task's.

    Luigi tells a task nothing of the run that it is part of, so this looks up the stack.
    """
    for frame, _ in traceback.walk_stack(None):
        if frame.f_globals.get("__name__") == Worker.__module__:
            caller = frame.f_locals.get("self")
            if isinstance(caller, Worker | TaskProcess):
                return str(caller._id if isinstance(caller, Worker) else caller.worker_id)
    return None
