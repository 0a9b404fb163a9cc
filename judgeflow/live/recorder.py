"""Recording an evaluator's traces and verdicts: on this machine's disk at once, and in the tables in batches."""

import atexit
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from threading import Event, Lock, Thread

from judgeflow.engine.commit import new_run_id, register
from judgeflow.errors import CannotWrite, shorten
from judgeflow.graders.base import AnyGrader
from judgeflow.live.after_fork import in_a_new_process, is_forked
from judgeflow.progress import warn
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.rows import TraceRow, VerdictRow
from judgeflow.store.inbox import RecordedInbox
from judgeflow.tasks.delivering import RECORDS_AT_ONCE, deliver_recorded
from judgeflow.trust.publishing import publish

_SECONDS_BETWEEN_BATCHES = 5
_SECONDS_BETWEEN_CATALOGS = 60


def store_definition(workspace: Workspace, grader: AnyGrader) -> None:
    """Before any of its verdicts, which the views show only beside it."""
    if not is_forked():
        register(workspace, grader)
    elif grader.version not in {row.version for row in workspace.stored_versions(grader.name)}:
        in_a_new_process(workspace, grader.address)


class Recorder:
    def __init__(self, workspace: Workspace, before_exit: Callable[[], None] = lambda: None) -> None:
        self._before_exit = before_exit
        self._workspace, self._inbox = workspace, RecordedInbox(workspace.store.folder)
        self._run_id = new_run_id()
        self._closed, self._delivering = Event(), Lock()
        self._is_published, self._published_at = True, 0.0
        self._problem, self._process = "", os.getpid()
        Thread(target=self._deliver_in_batches, daemon=True).start()
        atexit.register(self._at_exit)

    def put(self, trace: TraceRow, verdicts: Sequence[VerdictRow]) -> None:
        """The caller has redacted them. A full disk only warns, so that the caller still gets its verdict."""
        try:
            self._inbox.put(trace, [replace(one, run_id=self._run_id) for one in verdicts])
        except CannotWrite as error:
            self._warn_once(f"verdicts are not being recorded. {error}")

    def flush(self) -> None:
        self._deliver(publishing=True)

    def close(self) -> None:
        """The inbox stays open, for a paid verdict that arrives late."""
        self.stop()
        self.flush()

    def stop(self) -> None:
        """Its thread delivers once more, and ends."""
        self._closed.set()

    def _deliver(self, *, publishing: bool) -> None:
        with self._delivering:
            if is_forked():
                if publishing and self._inbox.newest():  # the parent's recorder does the rest
                    in_a_new_process(self._workspace)
                    self._published_at = time.monotonic()
                return
            if self._inbox.newest():
                self._is_published = False
                deliver_recorded(self._workspace.reread())
            if publishing and not self._is_published:
                publish(self._workspace.reread())
                self._is_published, self._published_at = True, time.monotonic()

    def _deliver_in_batches(self) -> None:
        while not self._closed.wait(_SECONDS_BETWEEN_BATCHES):
            is_catalog_due = time.monotonic() - self._published_at >= _SECONDS_BETWEEN_CATALOGS
            self._try_to_deliver(publishing=is_catalog_due, is_paced=True)
        self._try_to_deliver(publishing=True)
        atexit.unregister(self._at_exit)

    def _at_exit(self) -> None:
        if os.getpid() == self._process:
            self._before_exit()
            self._try_to_deliver(publishing=True)

    def _try_to_deliver(self, *, publishing: bool, is_paced: bool = False) -> None:
        try:
            if not is_paced or self._inbox.is_rested() or self._inbox.count() >= RECORDS_AT_ONCE:
                self._deliver(publishing=publishing)
            self._problem = ""
        except Exception as error:  # nothing is lost, and the application must go on
            self._warn_once(
                f"recorded verdicts wait on this machine's disk. {shorten(str(error) or type(error).__name__, 300)} "
                "`judgeflow maintain` stores them."
            )

    def _warn_once(self, problem: str) -> None:
        if problem != self._problem:
            warn(problem)
        self._problem = problem
