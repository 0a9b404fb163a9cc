"""The process that a team leaves running."""

import asyncio
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import copy_context
from typing import TYPE_CHECKING, Any

from judgeflow.clock import now
from judgeflow.errors import JudgeflowError, shorten
from judgeflow.flows.launch import check_server
from judgeflow.interrupts import Interrupts, interruptible
from judgeflow.progress import tell, warn
from judgeflow.project.folder import CONFIG_FILE
from judgeflow.project.machine import Machine
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.options import ServeOptions
from judgeflow.schemas.project import Schedule
from judgeflow.schemas.results import NextRun, Serving
from judgeflow.serve.changes import find_changes, signature
from judgeflow.serve.receiving import receiving
from judgeflow.serve.server import own_server
from judgeflow.tasks.recording import prepare_prefect
from judgeflow.trust.notices import send_notices
from judgeflow.trust.publishing import publish

if TYPE_CHECKING:
    from judgeflow.serve.deployments import Deployments

_TICK_SECONDS = 0.5
_SECONDS_BETWEEN_FULL_LOOKS = 300  # for a file outside graders/, which no signature sees
_QUIET_SECONDS = 2  # so that a burst of saves is one change
_ROUND_SECONDS = 15  # between looks at what time alone changes


def serve(workspace: Workspace, options: ServeOptions) -> None:
    """Until interrupted."""
    schedules = _checked_schedules(workspace)
    if workspace.store.locks.is_serving():
        raise JudgeflowError(f"judgeflow serve is already running for {workspace.root}. Stop that one first.")
    prepare_prefect()
    machine = Machine(workspace)
    shared, home = os.environ.get("PREFECT_API_URL"), machine.prefect_home()
    machine.set_served_at(None)
    server = nullcontext(shared) if shared else own_server(home, options.port)
    with (
        suppress(KeyboardInterrupt),
        interruptible() as interrupts,
        workspace.store.locks.serving(),
        receiving(workspace, options) as otlp,  # first, since Prefect takes a while to start
        server as url,
        _pointed_at(url, None if shared else str(home)),
    ):
        from prefect.runner import Runner

        from judgeflow.serve.deployments import Deployments

        check_server(url)
        runner = Runner(name="judgeflow", query_seconds=1, prefetch_seconds=0, pause_on_shutdown=False)
        deployments = Deployments(workspace, runner)
        deployments.set_schedules(schedules)
        for title in deployments.catch_up(machine.last_served()):
            tell(f"{title} was due while judgeflow was not serving, and runs once now.")
        if not shared or not ("@" in url or os.environ.keys() & {"PREFECT_API_KEY", "PREFECT_API_AUTH_STRING"}):
            machine.set_served_at(url)
        with _running(runner, deployments) as thread:
            if options.on_ready:
                ui = url.rstrip("/").removesuffix("/api")
                options.on_ready(Serving(ui=ui, next_runs=_next_runs(schedules), otlp=otlp))
            _watch(workspace, deployments, thread, schedules, interrupts)


def _checked_schedules(workspace: Workspace) -> list[Schedule]:
    for schedule in workspace.config.schedules:
        try:
            if schedule.grader and schedule.grader not in workspace.rubric_items:
                workspace.grader_file(schedule.grader)
            if schedule.criterion:
                workspace.criterion(schedule.criterion)
        except JudgeflowError as error:
            raise JudgeflowError(f"{workspace.root / CONFIG_FILE}: schedule {schedule.title}: {error}") from error
    return workspace.config.schedules


def _next_runs(schedules: list[Schedule]) -> list[NextRun]:
    return sorted(
        (NextRun(schedule=one.title, at=next(one.times_after(now()))) for one in schedules), key=lambda run: run.at
    )


@contextmanager
def _pointed_at(url: str, home: str | None) -> Iterator[None]:
    """Through the environment too, which the runner's thread and its runs' processes read."""
    before = dict(os.environ)
    os.environ.update({"PREFECT_API_URL": url, **({"PREFECT_HOME": home} if home else {})})
    from prefect.settings import PREFECT_API_URL, temporary_settings

    try:
        with temporary_settings({PREFECT_API_URL: url}):
            yield
    finally:
        os.environ.clear()
        os.environ.update(before)


@contextmanager
def _running(runner: Any, deployments: "Deployments") -> Iterator[threading.Thread]:
    thread = threading.Thread(target=copy_context().run, args=[lambda: asyncio.run(runner.start())], daemon=True)
    thread.start()
    try:
        while thread.is_alive() and not runner.started:
            time.sleep(0.05)
        yield thread
    finally:
        tell("Stopping.")
        try:
            deployments.pause()
        except Exception as error:  # the server may be the reason for stopping
            warn(f"the schedules could not be paused: {shorten(str(error), 200)}")
        if thread.is_alive() and runner.started:
            runner.execute_in_background(runner.astop)
            thread.join(60)


def _watch(
    workspace: Workspace,
    deployments: "Deployments",
    runner: threading.Thread,
    schedules: list[Schedule],
    interrupts: Interrupts,
) -> None:
    handled, latest, changed_at, round_at = "", signature(workspace), 0.0, 0.0
    looked_at = 0.0
    while runner.is_alive():
        if interrupts.count:
            return  # a library swallowed it
        try:
            Machine(workspace).mark_serving()
            if (current := signature(workspace)) != latest:
                latest, changed_at = current, time.monotonic()
            if time.monotonic() - changed_at >= _QUIET_SECONDS:
                if handled != latest or time.monotonic() - looked_at >= _SECONDS_BETWEEN_FULL_LOOKS:
                    schedules = _apply_edits(workspace.reread(), deployments, schedules)
                    handled, round_at, looked_at = latest, 0, time.monotonic()
                if time.monotonic() - round_at >= _ROUND_SECONDS:
                    round_at = time.monotonic()
                    deployments.drop_backlog()
                    _publish(workspace.reread())
        except Exception as error:  # a server or a disk that is away for a moment must not end the watch
            if interrupts.count:
                return
            warn(f"{shorten(str(error) or type(error).__name__, 300)} Trying again.")
            time.sleep(_ROUND_SECONDS)
        time.sleep(_TICK_SECONDS)
    raise JudgeflowError("Prefect's runner has stopped, so nothing would run. Check its server, and start again.")


def _apply_edits(workspace: Workspace, deployments: "Deployments", schedules: list[Schedule]) -> list[Schedule]:
    try:
        edited = _checked_schedules(workspace)
    except JudgeflowError as error:
        warn(f"{error} The schedules stay as they were.")
        edited = schedules
    if edited != schedules:
        deployments.set_schedules(edited)
        tell(f"The schedules are now: {', '.join(one.title for one in edited) or 'none'}.")
    with suppress(JudgeflowError):  # said above, and changes keep until the file is mended
        revalidate = workspace.config.revalidate_on_change
        for change in find_changes(workspace):
            deployments.announce(change, revalidate=revalidate)
            tell(f"{change.grader} changed ({', '.join(change.changed)}).{' Revalidating.' if revalidate else ''}")
    return edited


def _publish(workspace: Workspace) -> None:
    with suppress(JudgeflowError):
        publish(workspace)
        send_notices(workspace)
