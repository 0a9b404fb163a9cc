"""One run of one grader version: plan, evaluate, commit."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pyarrow as pa

from judgeflow.engine.batch import BatchRun, open_batches
from judgeflow.engine.commit import Commit, new_run_id, register
from judgeflow.engine.evaluation import TakeRows
from judgeflow.engine.plan import Plan, carry_out, make_plan
from judgeflow.engine.resets import reset_if_another_model_answers
from judgeflow.engine.selection import Selection, select
from judgeflow.engine.summary import stored_so_far, summarise_run
from judgeflow.engine.threads import OnThreads
from judgeflow.engine.work import Todo
from judgeflow.errors import CannotWrite, JudgeflowError, LeaseLost, RunStopped
from judgeflow.graders.base import AnyGrader, RowGrader
from judgeflow.graders.judges.judge import Judge
from judgeflow.project.workspace import Workspace
from judgeflow.providers.budget import Budget
from judgeflow.providers.calling import priced
from judgeflow.schemas.results import Graded
from judgeflow.schemas.rows import TraceRow
from judgeflow.store.outbox import count_waiting
from judgeflow.store.scope import Scope
from judgeflow.store.snapshot import Bookmark

_RESUME = "The same command goes on from there."


@dataclass(frozen=True)
class Run:
    workspace: Workspace
    concurrency: int | None = None
    retry_errors: bool = False
    budget: Budget | None = None
    batch: bool = False
    after_commit: Callable[[], None] = lambda: None
    run_id: str = field(default_factory=new_run_id)
    # From before each grader. What the run has spent counts from the first. A list, so that copies of a run share it.
    bookmarks: list[Bookmark] = field(default_factory=list)

    def grade(self, grader: AnyGrader, selection: Selection) -> Graded:
        workspace = self.workspace
        selected = select_for(workspace, grader, selection, batch=self.batch, has_budget=self.budget is not None)
        register(workspace, grader)
        paid_for = {one.version: one.address for one in grader.with_members_and_transcribers}
        with workspace.store.locks.paying_for(paid_for):
            workspace.store.deliver_waiting()
            with workspace.snapshot() as snapshot:
                self.bookmarks.append(snapshot.bookmark())
            before = self.bookmarks[0]
            try:
                changed = self._grade_missing(grader, selected)
            except (RunStopped, CannotWrite, LeaseLost) as error:
                raise self._stopped(error, before) from error
        with workspace.snapshot() as snapshot:
            graded = summarise_run(snapshot, grader, selected, self.run_id, before)
        left = max(0, self.budget.left) if self.budget else None
        return graded.model_copy(update={"budget_left_usd": left, "model_changed": changed})

    def carry_out(self, grader: AnyGrader, plan: Plan) -> None:
        sink = Commit(self.workspace, plan.bookmark, self.run_id, self.after_commit, is_strict=self.batch)
        carry_out(self.workspace, grader, plan, sink, partial(self._grade_rows, sink))

    def _grade_missing(self, grader: AnyGrader, selected: pa.Table) -> bool:
        """Returns whether another model turned out to answer."""
        try:
            for judge in grader.judges:
                self._collect_batches(judge)
            # Planned inside the lock, so that it knows all that another run has paid for.
            self.carry_out(grader, make_plan(self.workspace, grader, selected, retry_errors=self.retry_errors))
        finally:
            billed = [judge for judge in grader.judges if judge.provider.is_billed]
            changed = [reset_if_another_model_answers(self.workspace, judge) for judge in billed]
        return any(changed)

    def _grade_rows(self, sink: Commit, grader: RowGrader[Any], todo: Todo, take: TakeRows) -> None:
        if self.batch and grader.judge:
            with grader.judge.provider.open_batches() as api:
                BatchRun(self.workspace, grader.judge, api, take, self.budget).grade(todo.ids(), self.retry_errors)
        else:
            OnThreads(self.concurrency, self.budget, may_pay=sink.may_pay)(grader, todo, take)

    def _collect_batches(self, judge: Judge[Any]) -> None:
        """With or without --batch: they are paid for."""
        with self.workspace.snapshot() as snapshot:
            batches, bookmark = open_batches(snapshot, judge.version), snapshot.bookmark()
        if batches:
            sink = Commit(self.workspace, bookmark, self.run_id, is_strict=True)
            planned = sum(len(one.traces or ()) for one in batches)
            with judge.provider.open_batches() as api, sink.working(judge, planned):
                BatchRun(self.workspace, judge, api, sink.take_rows, self.budget).collect()

    def _stopped(self, error: JudgeflowError, before: Bookmark) -> JudgeflowError:
        if waiting := count_waiting(self.workspace.store.path, self.run_id):
            kept = f"Answered calls that wait on this machine's disk: {waiting:,}. The next command here stores them."
            return RunStopped(f"{error}\n{kept} {_RESUME}")
        with self.workspace.snapshot() as snapshot, snapshot.narrowed(Scope(not_in=before.files)):
            if isinstance(error, CannotWrite) and not snapshot.count("runs WHERE run_id = $id", id=self.run_id):
                return CannotWrite(str(error))  # it never started
            so_far = f"{stored_so_far(snapshot, self.run_id)} {_RESUME}"
        if isinstance(error, RunStopped) and error.quoting:
            return RunStopped(error.why, quoting=f"{error.quoting}\n{so_far}")
        return RunStopped(f"{error}\n{so_far}")


def select_for(
    workspace: Workspace, grader: AnyGrader, selection: Selection, *, batch: bool, has_budget: bool
) -> pa.Table:
    """The selected traces, once it is known that every judge can run as asked."""
    for provider in grader.providers if has_budget else ():
        priced(provider)
    for judge in grader.judges:
        if judge.config.listen:
            judge.check_runnable()  # before an earlier stage pays for anything
        if batch and not judge.provider.has_batches:
            judge.provider.open_batches()  # says why not
    with workspace.snapshot() as snapshot:
        selected = select(snapshot, selection, grader.config.criterion) if snapshot.has(TraceRow) else None
        if selected is None or not (len(selected) or snapshot.count("(FROM traces LIMIT 1)")):
            raise JudgeflowError("There are no traces yet. Bring some with `judgeflow ingest FILE`.")
        return selected
