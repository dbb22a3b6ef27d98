"""Running stages through Luigi. A stage's exception is raised to the caller, not only logged."""

import json
import logging
import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import luigi
from luigi import Event
from luigi.rpc import RPCError

from tarazu.pipeline.messages.errors import InputError, TarazuError
from tarazu.pipeline.storage.files import write_json
from tarazu.tasks.incremental import IncrementalStage
from tarazu.tasks.progress import say
from tarazu.tasks.stage import Stage, graph
from tarazu.tasks.stages.publish import Candidate, Publish
from tarazu.tasks.store.lock import BusyError


@dataclass(frozen=True)
class Outer:
    """The luigid that a surrounding task reports to, if any, and how it shows its progress."""

    scheduler: luigi.RemoteScheduler | None
    report: Callable[[int, str], None]


class _NoSchedulerError(TarazuError):
    pass


def resolve_inputs(goal: Stage) -> None:
    """Fix the input files and the parent, so that bad usage fails before any stage runs."""
    context, stages = goal.context, graph(goal)
    for stage in stages:
        stage.own_fingerprint()
    build = context.settings.build
    if (
        context.current
        and build.log
        and not context.is_backfill
        and any(isinstance(stage, IncrementalStage) for stage in stages)
    ):
        context.repeats_current = context.current.manifest["recipe"] == Publish(context).recipe()


@contextmanager
def locked(goal: Stage) -> Iterator[None]:
    """Hold the folder while the block runs the stages of `goal`."""
    store = goal.context.store
    is_new = not store.root.exists()
    with store.lock():
        try:
            resolve_inputs(goal)
            yield
        except InputError:
            if is_new:  # a mistyped path should not leave a folder behind
                store.abandon()
            raise
        finally:
            goal.context.close()


def finish(goal: Stage) -> None:
    """Note which outputs the run used, and delete those that nothing needs."""
    stages = [stage for stage in graph(goal) if not isinstance(stage, Candidate)]
    for stage in stages:
        stage.outputs.mark_latest(stage.result())
    goal.context.forget_old_copies()
    goal.context.store.prune(goal.settings.build.keep, [stage.label for stage in stages])


def run_goal(goal: Stage, outer: Outer | None = None) -> None:
    """Bring `goal` up to date. `outer` is given when this is the work of another Luigi task."""
    url = goal.settings.build.scheduler
    scheduler = (outer and outer.scheduler) or (luigi.RemoteScheduler(url) if url else None)
    try:
        with _quiet_luigi(), locked(goal):
            if not goal.complete():
                _work(goal, scheduler, outer)
            else:
                say("Nothing to do: every stage is fresh.")
            finish(goal)
    except BusyError:
        raise
    except Exception as error:
        goal.context.store.note_failure(reason_of(error))
        if scheduler and not outer and not isinstance(error, _NoSchedulerError):
            _show_as_failed(goal, scheduler, reason_of(error))
        raise


def reason_of(error: BaseException) -> str:
    is_plain = isinstance(error, TarazuError | OSError)
    return str(error) if is_plain else "".join(traceback.format_exception(error))


@contextmanager
def _quiet_luigi() -> Iterator[None]:
    loggers = [logging.getLogger(name) for name in ("luigi-interface", "luigi.scheduler")]
    before = [logger.disabled for logger in loggers]
    try:
        for logger in loggers:
            logger.disabled = True
        yield
    finally:
        for logger, disabled in zip(loggers, before, strict=True):
            logger.disabled = disabled


def _show_as_failed(goal: Stage, scheduler: luigi.RemoteScheduler, reason: str) -> None:
    """Luigi itself shows nothing of a failure that came before its first task."""
    about = {"family": goal.task_family, "module": goal.task_module, "params": goal.to_str_params()}
    with suppress(RPCError), _quiet_luigi():
        scheduler.add_task(
            worker=goal.context.id,
            task_id=goal.task_id,
            status="FAILED",
            expl=json.dumps(reason),
            **about,
        )


def _work(goal: Stage, remote: luigi.RemoteScheduler | None, outer: Outer | None) -> None:
    scheduler = remote or luigi.scheduler.Scheduler(
        prune_on_get_work=True, record_task_history=False
    )
    if multiprocessing.parent_process():
        # Luigi holds this lock while it forks, so in a task's own process it is never released.
        luigi.worker.fork_lock = threading.Lock()
    failures: list[BaseException] = []
    # Under `[worker] timeout` a stage runs in a process of its own, and leaves its error here.
    note, home = goal.context.store.scratch() / "failure", os.getpid()

    def failed(task: Stage, error: BaseException | str) -> None:
        if os.getpid() != home:
            assert isinstance(error, BaseException)
            write_json(note, [isinstance(error, InputError), reason_of(error)])
        failures.append(TarazuError(f"{task.label}: {error}") if isinstance(error, str) else error)
        worker.handle_interrupt(signal.SIGUSR1, None)  # other branches would only delay the message

    def started(task: Stage) -> None:
        if outer:
            stages = graph(goal)
            done = sum(stage.label in goal.context.outputs for stage in stages)
            outer.report(100 * done // len(stages), task.label)

    failing = (Event.FAILURE, Event.BROKEN_TASK, Event.TIMEOUT, Event.PROCESS_FAILURE)
    handlers = [(Event.START, started), *((event, failed) for event in failing)]
    for event, handler in handlers:
        Stage.event_handler(event)(handler)
    try:
        options = {
            "keep_alive": False,
            "no_install_shutdown_handler": True,
            "send_failure_email": False,
        }
        with luigi.worker.Worker(scheduler, **options) as worker:
            worker.add(goal)
            worker.run()
    except RPCError:
        raise _NoSchedulerError(
            f"No luigid answers at {goal.settings.build.scheduler or 'its address'}. "
            "Start it, or empty build.scheduler."
        ) from None
    finally:
        for event, handler in handlers:
            Stage.remove_event_handler(event, handler)
    if note.exists():
        is_input, reason = json.loads(note.read_bytes())
        raise (InputError if is_input else TarazuError)(reason)
    if failures:
        raise failures[0]
    if not goal.complete():
        raise TarazuError(f"Luigi stopped before {goal.label} was built. Run again.")
