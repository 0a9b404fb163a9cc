"""Storing what a run makes: the definitions of its graders, its verdicts, and that it ran."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from uuid import uuid4

from judgeflow.clock import now
from judgeflow.engine.evaluation import Sink
from judgeflow.errors import CannotWrite, LeaseLost, RunStopped
from judgeflow.graders.base import AnyGrader
from judgeflow.interrupts import interruptible
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.rows import GraderRow, MemberVersion, RunRow, VerdictRow
from judgeflow.sql import Connection
from judgeflow.store.graders import read_versions
from judgeflow.store.outbox import Outbox
from judgeflow.store.snapshot import Bookmark


def new_run_id() -> str:
    return f"{now():%Y%m%d-%H%M%S}-{uuid4().hex[:6]}"


def register(workspace: Workspace, grader: AnyGrader) -> None:
    """Keep the full definition of this version and of its members, once."""
    with workspace.store.snapshot() as snapshot:
        known = {(one.grader, one.version) for one in read_versions(snapshot)}
    new = [one for one in grader.with_members if (one.name, one.version) not in known]
    new = [one for one in new if not (one.is_probe or one.is_candidate)]
    # A judge whose examples are in another store cannot run, and its definition would lack them.
    new = [one for one in new if not one.judge or one.sources.definition.examples is not None]
    workspace.store.add([_as_row(one) for one in new])


class Commit(Sink):
    """With a shared store, rows wait on this machine's disk while the work goes on, unless it `is_strict`."""

    def __init__(
        self,
        workspace: Workspace,
        bookmark: Bookmark,
        run_id: str,
        after_commit: Callable[[], None] = lambda: None,
        *,
        is_strict: bool = False,
    ) -> None:
        self._store, self._run_id, self._after_commit = workspace.store, run_id, after_commit
        self._writer, self._is_strict = workspace.store.verdict_writer(bookmark), is_strict
        self._outbox = Outbox(self._writer, run_id, after_commit) if workspace.store.location.is_shared else None

    def may_pay(self) -> bool:
        if self._outbox:
            self._outbox.check()
        return self._store.locks.are_sure()

    def take_rows(self, verdicts: Sequence[VerdictRow]) -> None:
        rows = [replace(verdict, run_id=self._run_id) for verdict in verdicts]
        if self._outbox is None:
            self._writer.add(rows)
            self._after_commit()
        elif rows:
            self._outbox.add(rows)
            if self._is_strict:
                self._outbox.flush()

    def take_query(self, connection: Connection, query: str) -> None:
        stamped = f"SELECT *, '{self._run_id}' AS run_id, '{now()}' AS graded_at FROM ({query})"
        self._writer.add_unredacted_query(connection, stamped)
        self._after_commit()

    @contextmanager
    def working(self, grader: AnyGrader, planned: int) -> Iterator[None]:
        started = RunRow(
            run_id=self._run_id,
            grader=grader.name,
            version=grader.version,
            status="started",
            planned=planned,
            started_at=now(),
        )
        self._writer.check_log()
        self._store.add([started])  # before any call, so that a disk which takes nothing costs nothing
        status = "stopped"
        try:
            with interruptible(), self._flushing():
                yield
            status = "completed"
        except KeyboardInterrupt:
            raise RunStopped("Interrupted.") from None
        finally:
            with suppress(CannotWrite, LeaseLost):  # which must not hide why the run stopped
                self._store.add([replace(started, status=status, recorded_at=now())])

    @contextmanager
    def _flushing(self) -> Iterator[None]:
        try:
            yield
        finally:
            if self._outbox:
                self._outbox.flush()


def _as_row(grader: AnyGrader) -> GraderRow:
    return GraderRow(
        grader=grader.name,
        version=grader.version,
        kind=grader.config.kind,
        criterion=grader.config.criterion,
        model=grader.model,
        parts=json.dumps(grader.parts),
        definition=grader.sources.definition.model_dump_json(),
        members=[MemberVersion(stage=m.stage, grader=m.grader.name, version=m.grader.version) for m in grader.members],
    )
