"""The whole build as one Luigi task, for `luigi --module tarazu Nightly` and `luigi.build`."""

import uuid
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

import luigi
from luigi.task_register import Register

from tarazu.pipeline.messages.errors import TarazuError
from tarazu.tasks.arguments import FLAGS
from tarazu.tasks.context import RunContext
from tarazu.tasks.options import build_settings, config_path, flag_settings, read_config
from tarazu.tasks.progress import say
from tarazu.tasks.runner import finish, locked
from tarazu.tasks.stage import Stage
from tarazu.tasks.stages.publish import Publish
from tarazu.tasks.summary import summary

# Luigi exits 0 on every failure unless it is told otherwise.
RETURN_CODES = {
    "task_failed": 1,
    "missing_data": 2,
    "scheduling_error": 2,
    "already_running": 3,
    "not_run": 4,
    "unhandled_exception": 4,
}
_locks: dict[Path, ExitStack] = {}


def _default_return_codes() -> None:
    """Luigi reads them once it has imported `--module`, and before it makes any task."""
    config = luigi.configuration.get_config()
    for name, code in RETURN_CODES.items():
        if not config.has_option("retcode", name):
            config.set("retcode", name, str(code))


_default_return_codes()


class _Uncached(Register):  # type: ignore[misc]
    """Luigi reuses a task with equal parameters, but a second night must look at its files anew."""

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        return type.__call__(cls, *args, **kwargs)


class Nightly(luigi.Task, metaclass=_Uncached):  # type: ignore[misc]
    """Runs every stale stage and publishes. Its parameters are the options of `tarazu run`."""

    docs = luigi.OptionalParameter(default=None)
    log = luigi.OptionalParameter(default=None)
    out = luigi.OptionalParameter(default=None)
    shards = luigi.OptionalIntParameter(default=None)
    strategy = luigi.OptionalParameter(default=None)
    language = luigi.OptionalParameter(default=None)
    max_moves = luigi.OptionalFloatParameter(default=None)
    index = luigi.BoolParameter()
    fresh = luigi.BoolParameter()
    config = luigi.OptionalParameter(default=None)
    order = luigi.BoolParameter()
    match = luigi.OptionalParameter(default=None)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # luigid refuses to run a task again soon after it was done, and each night is another.
        self.task_id: str = f"{self.task_id}_{uuid.uuid4().hex[:8]}"

    @cached_property
    def _goal(self) -> Stage:
        values = {flag: getattr(self, flag, None) for flag in FLAGS}
        flags = {flag: str(v) for flag, v in values.items() if v is not None and v is not False}
        self._held = ExitStack()
        try:
            given = read_config(config_path(self.config)) | flag_settings(flags)
            goal = Publish(RunContext(build_settings(given)))
            # Luigi has no hook for the end of a run. A failed one holds its folder until the
            # process ends, or until the same process starts another night there.
            _locks.pop(goal.context.store.root, ExitStack()).close()
            self._held.enter_context(locked(goal))
        except TarazuError as error:
            say(f"tarazu: {error}")  # Luigi's own log buries the message in a traceback
            raise
        _locks[goal.context.store.root] = self._held
        return goal

    def requires(self) -> Stage:
        return self._goal

    def complete(self) -> bool:
        done = self._goal.complete()
        if done:
            self._held.close()
        return done

    def run(self) -> None:
        finish(self._goal)
        self._held.close()
        context = self._goal.context
        print(summary(context, context.store.current_path))
