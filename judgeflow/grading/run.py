"""One run of one grader version. It grades only what is missing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from judgeflow.errors import JudgeflowError, RunStopped
from judgeflow.graders.base import AnyGrader, TraceGrader
from judgeflow.graders.load import register
from judgeflow.grading.plan import plan
from judgeflow.grading.selection import Selection, select
from judgeflow.grading.summary import summarise
from judgeflow.grading.threads import grade_on_threads
from judgeflow.progress import progress
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.records import CannotGrade
from judgeflow.schemas.results import Graded
from judgeflow.store.sql import Connection, Row, count, stream
from judgeflow.store.tables import now
from judgeflow.store.traces import TRACE_COLUMNS, as_trace
from judgeflow.store.verdicts import verdict_row

_RESUME = "The verdicts so far are stored, and the same command goes on from there."


@dataclass(frozen=True)
class Run:
    workspace: Workspace
    concurrency: int | None = None
    retry_errors: bool = False
    after_commit: Callable[[], None] = lambda: None
    run_id: str = field(default_factory=lambda: f"{now():%Y%m%d-%H%M%S}-{uuid4().hex[:6]}")

    def grade(self, grader: AnyGrader, selection: Selection) -> Graded:
        with self.workspace.connect() as connection:
            if not count(connection, "traces"):
                raise JudgeflowError("There are no traces yet. Bring some with `judgeflow ingest FILE`.")
            selected = select(connection, selection, grader.config.criterion)
        register(self.workspace, grader)
        # The snapshot is taken inside the lock, so it holds all that another run has paid for.
        with (
            self.workspace.store.lock(grader.version, waiting_for=f"another run of {grader.address}"),
            self.workspace.connect() as connection,
        ):
            connection.register("selected", selected)
            pending = plan(connection, grader, retry_errors=self.retry_errors)
            if count(connection, "borrowed"):
                self.workspace.store.append_stream("verdicts", connection.table("borrowed").to_arrow_reader())
            if pending and isinstance(grader, TraceGrader):
                self._grade_pending(connection, grader, pending)
        with self.workspace.connect() as connection:
            connection.register("selected", selected)
            return summarise(connection, grader, self.run_id)

    def _grade_pending(self, connection: Connection, grader: TraceGrader[Any], pending: int) -> None:
        keys = {"grader": grader.name, "version": grader.version, "run_id": self.run_id}
        with (
            grader.open() as grade,
            self._recorded(keys, pending),
            progress(f"Grading with {grader.name}", pending) as advance,
        ):

            def grade_row(row: Row) -> Row:
                try:
                    verdict = grade(as_trace(row))
                except CannotGrade as error:
                    verdict = error.failure
                whose = {name: row[name] for name in ("trace_id", "content_hash", "attempt")}
                return verdict_row(verdict, **whose, **keys)

            def commit(verdicts: list[Row]) -> None:
                self.workspace.store.append("verdicts", verdicts)
                advance(len(verdicts))
                self.after_commit()

            query = f"SELECT {TRACE_COLUMNS}, attempt FROM resolved.traces JOIN pending USING (trace_id, content_hash)"
            grade_on_threads(stream(connection, query), grade_row, commit, self.concurrency or grader.concurrency)

    @contextmanager
    def _recorded(self, keys: dict[str, str], planned: int) -> Iterator[None]:
        started_at = now()

        def record(status: str) -> None:
            row = {
                **keys,
                "status": status,
                "planned": planned,
                "started_at": started_at,
                "recorded_at": now(),
            }
            self.workspace.store.append("runs", [row])

        record("started")
        status = "stopped"
        try:
            yield
            status = "completed"
        except KeyboardInterrupt:
            raise RunStopped(f"Interrupted. {_RESUME}") from None
        except RunStopped as error:
            raise RunStopped(f"{error}\n{_RESUME}") from error
        finally:
            record(status)
