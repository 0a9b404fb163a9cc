"""One run of one grader version. It grades only what is missing."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

import pyarrow as pa

from judgeflow.errors import CannotWrite, JudgeflowError, RunStopped
from judgeflow.graders.base import AnyGrader, RowGrader, SqlGrader
from judgeflow.graders.judges.judge import Judge
from judgeflow.graders.load import register
from judgeflow.graders.judges.rubric_item import RubricItemGrader
from judgeflow.graders.stacks import Composite
from judgeflow.engine.batch import BatchRun, open_batches_of
from judgeflow.engine.board import Board
from judgeflow.engine.in_sql import check_verdicts, item_verdicts
from judgeflow.engine.plan import plan, verdicts_of
from judgeflow.engine.resets import reset_if_another_model_answers
from judgeflow.engine.rows import graded_row, pending_rows
from judgeflow.engine.selection import Selection, select
from judgeflow.engine.summary import stored_so_far, summarise
from judgeflow.engine.threads import grade_on_threads
from judgeflow.providers.budget import Budget
from judgeflow.providers.calling import Limits, priced
from judgeflow.progress import progress
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.results import Graded
from judgeflow.sql import Connection, Row, count, joins_as_written
from judgeflow.store.tables import now
from judgeflow.store.views import narrow_traces

_RESUME = "The same command goes on from there."


@dataclass(frozen=True)
class Run:
    workspace: Workspace
    concurrency: int | None = None
    retry_errors: bool = False
    budget: Budget | None = None
    batch: bool = False
    after_commit: Callable[[], None] = lambda: None
    run_id: str = field(default_factory=lambda: f"{now():%Y%m%d-%H%M%S}-{uuid4().hex[:6]}")

    def grade(self, grader: AnyGrader, selection: Selection) -> Graded:
        selected = self._checked(grader, selection)
        register(self.workspace, grader)
        with ExitStack() as locks:
            # In one order, so that two stacks with members in common cannot wait for each other.
            for version, name in sorted({one.version: one.address for one in grader.with_members}.items()):
                locks.enter_context(self.workspace.store.lock(version, waiting_for=f"another run of {name}"))
            self._outwait_shards(grader)
            try:
                self._work(grader, selection, selected)
            except (RunStopped, CannotWrite) as error:
                with self.workspace.connect() as connection:
                    raise RunStopped(f"{error}\n{stored_so_far(connection, self.run_id)} {_RESUME}") from error
            finally:
                judges = [one for one in grader.with_members if isinstance(one, Judge) and one.provider.is_billed]
                changed = [reset_if_another_model_answers(self.workspace, judge) for judge in judges]
        with self._over(selected) as connection:
            graded = summarise(connection, grader, self.run_id)
        left = max(0, self.budget.left) if self.budget else None
        return graded.model_copy(update={"budget_left_usd": left, "model_changed": any(changed)})

    def _work(self, grader: AnyGrader, selection: Selection, selected: pa.Table) -> None:
        self._grade(grader, selected)

    def _outwait_shards(self, grader: AnyGrader) -> None:
        """A cluster's workers can outlive the run that started them."""
        store, versions = self.workspace.store, tuple(f"{one.version}." for one in grader.with_members)
        for name in (name for name in store.lock_names() if name.startswith(versions)):
            with store.lock(name, waiting_for="the workers of an earlier run"):
                pass

    def _checked(self, grader: AnyGrader, selection: Selection) -> pa.Table:
        """The selected traces, once it is known that every judge can run as asked."""
        for provider in (one.provider for one in grader.with_members if isinstance(one, Judge)):
            if self.budget:
                priced(provider)
            if self.batch and not provider.has_batches:
                provider.open_batches()  # says why not
        with self.workspace.connect() as connection:
            if not count(connection, "(FROM traces LIMIT 1)"):
                raise JudgeflowError("There are no traces yet. Bring some with `judgeflow ingest FILE`.")
            return select(connection, selection, grader.config.criterion)

    @contextmanager
    def _over(self, selected: pa.Table) -> Iterator[Connection]:
        with self.workspace.connect() as connection:
            connection.register("selected", selected)
            yield connection

    def _grade(self, grader: AnyGrader, selected: pa.Table) -> None:
        if isinstance(grader, RubricItemGrader):
            self._grade(grader.rubric, selected)
        if isinstance(grader, Judge):
            self._collect_batches(grader)
        # The snapshot is taken inside the lock, so it holds all that another run has paid for.
        with self._over(selected) as connection:
            if not (pending := plan(connection, grader, retry_errors=self.retry_errors)):
                return
            narrow_traces(connection, self.workspace.store, "missing")
            if isinstance(grader, RowGrader):
                self._grade_rows(connection, grader, pending)
            elif isinstance(grader, Composite):
                self._grade_stages(connection, grader, pending)
            elif isinstance(grader, SqlGrader | RubricItemGrader):
                query = check_verdicts(connection, grader) if isinstance(grader, SqlGrader) else item_verdicts(grader)
                with self._recorded(grader, pending), joins_as_written():
                    self._store(connection, [query], grader.name)

    def _grade_stages(self, connection: Connection, stack: Composite[Any], pending: int) -> None:
        with progress(f"Running the checks of {stack.name}"):
            board = Board(connection, stack)
        with self._recorded(stack, pending):
            queries = []
            for stage in stack.stages:
                graders = [member.grader for member in stack.members if member.stage == stage.name]
                for grader in graders:
                    if isinstance(grader, SqlGrader):
                        queries.append(board.check_verdicts(grader, retry_errors=self.retry_errors))
                    else:
                        board.take_stored(grader, self._verdicts(grader, board.open_traces()))
                board.close_stage(graders, weighted=stage.rule.threshold is not None)
            # A stack inside this one may have stored the same checks since the snapshot.
            self.workspace.refresh(connection, "verdicts")
            self._store(connection, [*queries, board.stack_verdicts()], stack.name)

    def _verdicts(self, grader: AnyGrader, selected: pa.Table) -> pa.Table:
        self._grade(grader, selected)
        with self._over(selected) as connection:
            columns = "trace_id, status, outcome, category, evidence, score, error, error_cause, retryable"
            query = f"SELECT {columns} FROM selected JOIN {verdicts_of(grader)} USING (trace_id, content_hash)"
            return connection.sql(query).to_arrow_table()

    def _store(self, connection: Connection, queries: list[str], name: str) -> None:
        stamped = f"SELECT *, '{self.run_id}' AS run_id, '{now()}' AS graded_at FROM ({' UNION ALL '.join(queries)})"
        with progress(f"Storing the verdicts of {name}"):
            self.workspace.store.append_query("verdicts", connection, stamped)

    def _concurrency(self, grader: RowGrader[Any]) -> int:
        return self.concurrency or grader.concurrency

    def _grade_rows(self, connection: Connection, grader: RowGrader[Any], pending: int) -> None:
        if self.batch and isinstance(grader, Judge):
            selected = connection.table("selected").to_arrow_table()
            with self._batch_run(grader, pending) as run:
                return run.grade(selected, retry_errors=self.retry_errors)
        limits = Limits(self._concurrency(grader), self.budget)
        traces = pending_rows(connection, grader)
        with (
            self._recorded(grader, pending),
            grader.open(limits) as grade,
            progress(f"Grading with {grader.name}", pending) as advance,
        ):

            def commit(verdicts: list[Row]) -> None:
                self.workspace.store.append("verdicts", verdicts)
                advance(len(verdicts))
                self.after_commit()

            return grade_on_threads(traces, lambda row: graded_row(row, grade, grader, self.run_id), commit, limits)

    def _collect_batches(self, judge: Judge[Any]) -> None:
        """With or without --batch: they are paid for."""
        if batches := open_batches_of(self.workspace, judge.version):
            with self._batch_run(judge, sum(len(batch["traces"]) for batch in batches)) as run:
                run.collect()

    @contextmanager
    def _batch_run(self, judge: Judge[Any], planned: int) -> Iterator[BatchRun]:
        with judge.provider.open_batches() as api, self._recorded(judge, planned):
            yield BatchRun(self.workspace, judge, api, self.run_id, self.budget)

    @contextmanager
    def _recorded(self, grader: AnyGrader, planned: int) -> Iterator[None]:
        run = {"run_id": self.run_id, "grader": grader.name, "version": grader.version, "started_at": now()}

        def record(status: str) -> None:
            self.workspace.store.append("runs", [{**run, "status": status, "planned": planned, "recorded_at": now()}])

        record("started")
        status = "stopped"
        try:
            yield
            status = "completed"
        except KeyboardInterrupt:
            raise RunStopped("Interrupted.") from None
        finally:
            with suppress(CannotWrite):  # which must not hide why the run stopped
                record(status)
