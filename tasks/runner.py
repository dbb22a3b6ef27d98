"""Running stages through Luigi. A stage's exception is raised to the caller, not only logged."""

import logging
import signal
from collections.abc import Iterator
from contextlib import contextmanager

import luigi
from luigi.rpc import RPCError

from tarazu.pipeline.messages.errors import InputError, TarazuError
from tarazu.tasks.incremental import IncrementalStage
from tarazu.tasks.progress import say
from tarazu.tasks.stage import Stage, graph
from tarazu.tasks.stages.publish import Candidate, Publish


def resolve_inputs(goal: Stage) -> None:
    """Fix the input files and the parent, so that bad usage fails before any stage runs."""
    context, stages = goal.context, graph(goal)
    for stage in stages:
        stage.own_fingerprint()
    build = context.settings.build
    if (
        context.current
        and build.log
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
    goal.context.store.prune(goal.settings.build.keep, [stage.label for stage in stages])


def run_goal(goal: Stage) -> None:
    """Bring `goal` up to date."""
    with locked(goal):
        if not goal.complete():
            _work(goal)
        else:
            say("Nothing to do: every stage is fresh.")
        finish(goal)


def _work(goal: Stage) -> None:
    logging.getLogger("luigi-interface").disabled = True
    logging.getLogger("luigi.scheduler").disabled = True
    url = goal.settings.build.scheduler
    scheduler = (
        luigi.RemoteScheduler(url)
        if url
        else luigi.scheduler.Scheduler(prune_on_get_work=True, record_task_history=False)
    )
    failures: list[BaseException] = []

    def record(task: Stage, error: BaseException) -> None:
        failures.append(error)
        worker.handle_interrupt(
            signal.SIGUSR1, None
        )  # the other branches would only delay the message

    events = (luigi.Event.FAILURE, luigi.Event.BROKEN_TASK)
    for event in events:
        Stage.event_handler(event)(record)
    try:
        options = {"keep_alive": False, "no_install_shutdown_handler": True}
        with luigi.worker.Worker(scheduler, **options) as worker:
            worker.add(goal)
            worker.run()
    except RPCError:
        raise TarazuError(
            f"No luigid answers at {url}. Start it, or empty build.scheduler."
        ) from None
    finally:
        for event in events:
            Stage.remove_event_handler(event, record)
    if failures:
        raise failures[0]
    if not goal.complete():
        raise TarazuError(f"Luigi stopped before {goal.label} was built. Run again.")
