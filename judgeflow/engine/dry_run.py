"""Following a run's plan, counting its calls, and neither making nor storing anything."""

from dataclasses import dataclass
from typing import Any

from judgeflow.engine.evaluation import Sink, TakeRows
from judgeflow.engine.plan import carry_out, make_plan
from judgeflow.engine.run import select_for
from judgeflow.engine.selection import Selection
from judgeflow.engine.verdicts import requests_for, verdict_row
from judgeflow.engine.work import Todo
from judgeflow.graders.base import AnyGrader, RowGrader
from judgeflow.graders.judges.judge import Judge
from judgeflow.progress import progress
from judgeflow.project.workspace import Workspace
from judgeflow.providers.prices import BATCH_FACTOR
from judgeflow.schemas.records import NO_VERDICT, Answer, Failure
from judgeflow.schemas.results import Planned


def dry_run(
    workspace: Workspace, grader: AnyGrader, selection: Selection, *, retry_errors: bool = False, batch: bool = False
) -> Planned:
    selected = select_for(workspace, grader, selection, batch=batch, has_budget=False)
    plan, tally = make_plan(workspace, grader, selected, retry_errors=retry_errors), _Tally(workspace, grader)
    carry_out(workspace, grader, plan, Sink(), tally.count_calls)
    factor = BATCH_FACTOR if batch else 1
    return Planned(
        grader=grader.name,
        version=grader.version,
        traces=len(selected),
        to_grade=plan.size,
        calls=tally.calls,
        calls_are_at_most=tally.is_at_most,
        estimated_cost_usd=factor * tally.likely if tally.is_priced else None,
        most_cost_usd=factor * tally.most if tally.is_priced else None,
    )


@dataclass
class _Tally:
    workspace: Workspace
    outermost: AnyGrader
    calls: int = 0
    likely: float = 0
    most: float = 0
    is_priced: bool = True
    is_at_most: bool = False
    has_assumed: bool = False

    def count_calls(self, grader: RowGrader[Any], todo: Todo, take: TakeRows) -> None:
        if grader.judge:
            self.is_at_most |= self.has_assumed
            self._count(grader.judge, todo)
        if grader is not self.outermost and self.outermost.judges:
            # A verdict that only the real run can give is taken to be one that ends no stack, for the most calls.
            can_pass_early = any(one.can_pass_early for one in self.outermost.with_members)
            assumed = Failure(NO_VERDICT, "") if can_pass_early else Answer("pass")
            self.has_assumed = True
            take([verdict_row(assumed, grader, **ids, attempt=0) for ids in todo.ids().to_pylist()])

    def _count(self, judge: Judge[Any], todo: Todo) -> None:
        with self.workspace.snapshot() as snapshot:
            [measured] = snapshot.column("SELECT avg(output_tokens) FROM calls WHERE grader = $name", name=judge.name)
        with progress(f"Sizing the calls of {judge.name}", todo.size) as advance:
            for row in todo.rows(judge):
                advance(1)
                for request in requests_for(judge, row).values():
                    self.calls += 1
                    self.most += judge.provider.most_cost(request) or 0
                    likely = judge.provider.likely_cost(request, round(measured or 0))
                    self.likely += likely or 0
                    self.is_priced &= likely is not None
