"""Two datasets or systems under one version of a grader."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from judgeflow.analysis.runs import Counts, count_by_task, distinct, distrust, load_run, stated
from judgeflow.engine.selection import Selection, column_sql
from judgeflow.errors import JudgeflowError, suggest
from judgeflow.graders.base import AnyGrader
from judgeflow.labels.items import rate_of
from judgeflow.project.workspace import Workspace
from judgeflow.render.wording import sentences
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.results import Change, Estimate, RunsCompared, Side
from judgeflow.sql import literal
from judgeflow.stats.intervals import Interval, minus, share
from judgeflow.stats.paired import mean_change
from judgeflow.stats.pass_rate import unblurred
from judgeflow.store.calibrations import items_used
from judgeflow.store.snapshot import Snapshot
from judgeflow.trust.history import read_history
from judgeflow.trust.status import status_of

_SHARED_TO_PAIR = 0.8
_INPUTS_THAT_NAME_TASKS = 10
_MOST_CATEGORIES = 30


@dataclass(frozen=True)
class Runs:
    """`names` are datasets or, with `by`, values of that column. `task` is the column that pairs traces."""

    names: tuple[str, ...]
    by: str | None = None
    dataset: str | None = None
    task: str | None = None

    def selections(self, snapshot: Snapshot) -> list[Selection]:
        datasets = distinct(snapshot, "traces", "dataset")
        by = self.by
        if by is None and not set(self.names) & set(datasets):
            names_systems = snapshot.count("traces WHERE metadata ->> 'system' = $name", name=self.names[0])
            by = "system" if names_systems else None
        if by is None:
            return [Selection(dataset=name) for name in self.names]
        column = column_sql(snapshot, by)
        values = [value for value in distinct(snapshot, "traces", column) if value]
        for name in set(self.names) - set(values):
            raise JudgeflowError(f'No trace has "{name}" in {by}. {suggest(name, values[:50])}')
        return [Selection(dataset=self.dataset, where=f"{column} = {literal(name)}") for name in self.names]

    def task_sql(self, snapshot: Snapshot) -> str:
        if self.task:
            return column_sql(snapshot, self.task)
        varied = snapshot.count("(SELECT DISTINCT input FROM traces LIMIT 100)") >= _INPUTS_THAT_NAME_TASKS
        return 'coalesce("group", md5(input))' if varied else '"group"'


def compare_runs(workspace: Workspace, grader: AnyGrader, runs: Runs) -> RunsCompared:
    with workspace.snapshot() as snapshot:
        task, notes = runs.task_sql(snapshot), []
        for table, name, selection in zip("ab", runs.names, runs.selections(snapshot), strict=True):
            notes += [
                Reason(Why.ABOUT_RUN, run=name, note=note)
                for note in load_run(snapshot, table, grader, selection, task)
            ]
        a, b = count_by_task(snapshot, "a"), count_by_task(snapshot, "b")
        shared = len(_shared(a, b)[0])
        paired = shared >= _SHARED_TO_PAIR * max(len(a.tasks), len(b.tasks))
        if paired and (alone := len(a.tasks) + len(b.tasks) - 2 * shared):
            notes.append(Reason(Why.TASKS_ON_ONE_SIDE, tasks=alone))
        if not paired:
            notes.append(Reason(Why.TOO_FEW_SHARED_TASKS))
        if a.errors.any() or b.errors.any():
            notes.append(Reason(Why.WIDENED_EITHER_WAY))

        def change(name: str, state: str) -> Change:
            first, second = (count_by_task(snapshot, side, state) for side in "ab")
            return Change(
                name=name, a=first.observed, b=second.observed, difference=stated(_difference(first, second, paired))
            )

        difference, status = _difference(a, b, paired), status_of(snapshot, workspace, grader)
        categories = distinct(snapshot, "(FROM a UNION ALL FROM b) WHERE category NOT NULL", "category")
        return RunsCompared(
            grader=grader.name,
            version=grader.version,
            trust=status.trust,
            warning=distrust(status),
            a=_side(runs.names[0], a),
            b=_side(runs.names[1], b),
            paired=paired,
            tasks=shared if paired else len(a.tasks) + len(b.tasks),
            difference=stated(difference),
            corrected_difference=_corrected(snapshot, grader, difference),
            conclusion=_conclusion(difference),
            checks=[change(name, state) for name, state in grader.part_outcomes().items()],
            categories=[
                change(
                    name,
                    f"CASE WHEN state = 'error' THEN state WHEN category = {literal(name)} THEN 'pass' ELSE 'fail' END",
                )
                for name in filter(None, categories[:_MOST_CATEGORIES])
            ],
            notes=sentences(notes),
        )


def _side(name: str, counts: Counts) -> Side:
    sizes = {"traces": counts.traces, "tasks": len(counts.tasks), "errors": int(counts.errors.sum())}
    return Side(name=name, observed=counts.observed, trials=counts.trials(), **sizes)


def _shared(a: Counts, b: Counts) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each task that both have stands in each."""
    places = pc.index_in(a.tasks, value_set=b.tasks).fill_null(-1).to_numpy()
    return np.flatnonzero(places >= 0), places[places >= 0]


def _difference(a: Counts, b: Counts, paired: bool) -> Interval | None:
    """The value is over answered traces. Each limit takes the errors the way that moves it furthest."""
    in_a, in_b = _shared(a, b) if paired else (np.arange(len(a.tasks)), np.arange(len(b.tasks)))

    def between(first: NDArray[np.float64], second: NDArray[np.float64]) -> Interval | None:
        if paired:
            changes = second - first
            return mean_change(changes[~np.isnan(changes)]) if not np.isnan(changes).all() else None
        known = [rates[~np.isnan(rates)] for rates in (second, first)]
        return minus(*(share(r.sum(), len(r)) for r in known)) if all(map(len, known)) else None

    def rates(side: Counts, errors_as: int | None) -> NDArray[np.float64]:
        size = side.answered if errors_as is None else side.answered + side.errors
        found: NDArray[np.float64] = (side.hits + (errors_as or 0) * side.errors) / np.where(size, size, np.nan)
        return found

    value, worst, best = (between(rates(a, x)[in_a], rates(b, y)[in_b]) for x, y in ((None, None), (1, 0), (0, 1)))
    return (
        Interval(value.value, min(value.low, worst.low), max(value.high, best.high))
        if value and worst and best
        else None
    )


def _corrected(snapshot: Snapshot, grader: AnyGrader, difference: Interval | None) -> Estimate | None:
    certificate = read_history(snapshot, grader).certificate() if grader.needs_trust else None
    if not certificate or not difference:
        return None
    items = items_used(snapshot, certificate.result.calibration_id)
    answered = [item for item in items if item.outcome]
    return stated(unblurred(difference, rate_of(answered, "pass"), rate_of(answered, "fail")))


def _conclusion(difference: Interval | None) -> Literal["b_better", "a_better", "inconclusive"]:
    if not difference or difference.low <= 0 <= difference.high:
        return "inconclusive"
    return "b_better" if difference.low > 0 else "a_better"
