"""One run of one grader version: plan, evaluate, commit."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

import pyarrow as pa

from judgeflow.clock import now
from judgeflow.engine.batch import BatchRun, open_batches
from judgeflow.engine.commit import Commit, register
from judgeflow.engine.evaluation import TakeRows
from judgeflow.engine.plan import Plan, carry_out, make_plan
from judgeflow.engine.resets import reset_if_another_model_answers
from judgeflow.engine.selection import Selection, select
from judgeflow.engine.summary import stored_so_far, summarise
from judgeflow.engine.threads import OnThreads
from judgeflow.engine.work import Todo
from judgeflow.errors import CannotWrite, JudgeflowError, RunStopped
from judgeflow.graders.base import AnyGrader, RowGrader
from judgeflow.graders.judges.judge import Judge
from judgeflow.project.workspace import Workspace
from judgeflow.providers.budget import Budget
from judgeflow.providers.calling import priced
from judgeflow.schemas.results import Graded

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
        workspace = self.workspace
        selected = select_for(workspace, grader, selection, batch=self.batch, has_budget=self.budget is not None)
        register(workspace, grader)
        with workspace.store.locks.paying_for({one.version: one.address for one in grader.with_members}):
            try:
                for judge in grader.judges:
                    self._collect_batches(judge)
                # Planned inside the lock, so that it knows all that another run has paid for.
                self.carry_out(grader, make_plan(workspace, grader, selected, retry_errors=self.retry_errors))
            except (RunStopped, CannotWrite) as error:
                raise self._stopped(error) from error
            finally:
                billed = [judge for judge in grader.judges if judge.provider.is_billed]
                changed = [reset_if_another_model_answers(workspace, judge) for judge in billed]
        with workspace.snapshot() as snapshot:
            snapshot.register("selected", selected)
            graded = summarise(snapshot, grader, self.run_id)
        left = max(0, self.budget.left) if self.budget else None
        return graded.model_copy(update={"budget_left_usd": left, "model_changed": any(changed)})

    def carry_out(self, grader: AnyGrader, plan: Plan) -> None:
        sink = Commit(self.workspace, plan.bookmark, self.run_id, self.after_commit)
        carry_out(self.workspace, grader, plan, sink, self._grade_rows)

    def _grade_rows(self, grader: RowGrader[Any], todo: Todo, take: TakeRows) -> None:
        if self.batch and grader.judge:
            with grader.judge.provider.open_batches() as api:
                BatchRun(self.workspace, grader.judge, api, take, self.budget).grade(todo.ids(), self.retry_errors)
        else:
            OnThreads(self.concurrency, self.budget)(grader, todo, take)

    def _collect_batches(self, judge: Judge[Any]) -> None:
        """With or without --batch: they are paid for."""
        with self.workspace.snapshot() as snapshot:
            batches, bookmark = open_batches(snapshot, judge.version), snapshot.bookmark()
        if batches:
            sink, planned = Commit(self.workspace, bookmark, self.run_id), sum(len(one.traces or ()) for one in batches)
            with judge.provider.open_batches() as api, sink.working(judge, planned):
                BatchRun(self.workspace, judge, api, sink.take_rows, self.budget).collect()

    def _stopped(self, error: JudgeflowError) -> JudgeflowError:
        with self.workspace.snapshot() as snapshot:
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
    for judge in grader.judges:
        if has_budget:
            priced(judge.provider)
        if batch and not judge.provider.has_batches:
            judge.provider.open_batches()  # says why not
    with workspace.snapshot() as snapshot:
        if not snapshot.count("(FROM traces LIMIT 1)"):
            raise JudgeflowError("There are no traces yet. Bring some with `judgeflow ingest FILE`.")
        return select(snapshot, selection, grader.config.criterion)
