"""Two datasets or systems under one version of a grader."""

from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from judgeflow.analysis.correcting import Corrected, Population
from judgeflow.analysis.estimate import Estimator
from judgeflow.analysis.limits import Differences, differences_from, to_settle, what_to_expect
from judgeflow.analysis.pair_samples import read_pairs
from judgeflow.analysis.pairs import Paired, paired_difference
from judgeflow.analysis.runs import Counts, Runs, count_by_task, distinct, distrust, load_run, stated, trials_lacking
from judgeflow.graders.base import AnyGrader
from judgeflow.labels.error_rates import ErrorRates
from judgeflow.labels.reading import read_seen, task_sql
from judgeflow.labels.undrawn import waiting_sample
from judgeflow.project.workspace import Workspace
from judgeflow.render.wording import command, sentences
from judgeflow.schemas.decisions import Action, NextStep, Reason, Why
from judgeflow.schemas.results import Change, GraderStatus, RunsCompared, Side
from judgeflow.schemas.rows import SampleRow
from judgeflow.sql import literal
from judgeflow.stats.intervals import Interval, minus, share
from judgeflow.stats.paired import mean_change
from judgeflow.stats.pass_rate import unblurred
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.traces import among
from judgeflow.trust.status import status_of

# Two samples of live traffic share a few inputs by chance.
_SHARED_BY_CHANCE = 0.05
_MOST_CATEGORIES = 30
_SMALLEST_GAP_WORTH_LABELS = 0.05


def compare_runs(workspace: Workspace, grader: AnyGrader, runs: Runs) -> RunsCompared:
    with workspace.snapshot() as snapshot:
        runs = runs.with_tasks(snapshot)
        comparer = Comparer(snapshot, Estimator(snapshot, workspace, grader, runs.task), grader, runs)
        result, best = comparer.result(status_of(snapshot, workspace, grader)), comparer.differences.best
        if result.conclusion != "inconclusive" or not comparer.is_possible:
            return result
        step, _ = comparer.to_settle(max(_SMALLEST_GAP_WORTH_LABELS, abs(best.value) if best else 0), 1)
        return result.model_copy(update={"next": command(step) if step else None})


class Comparer:
    """Runs of tasks are compared on the tasks that they share. Traffic with no tasks is two independent samples."""

    def __init__(self, snapshot: Snapshot, estimator: Estimator, grader: AnyGrader, runs: Runs) -> None:
        self._snapshot, self._estimator, self._grader, self._runs = snapshot, estimator, grader, runs
        self._notes = [
            Reason(Why.ABOUT_RUN, run=name, note=note)
            for table, name, selection in zip("ab", runs.names, runs.selections(snapshot), strict=True)
            for note in load_run(snapshot, table, grader, selection, task_sql(snapshot, runs.task))
        ]
        self._a, self._b = a, b = count_by_task(snapshot, "a"), count_by_task(snapshot, "b")
        shared = len(_shared(a, b)[0])
        grouped = (
            'traces WHERE "group" NOT NULL AND trace_id IN (SELECT trace_id FROM a UNION ALL SELECT trace_id FROM b)'
        )
        with among(snapshot, "a", "b"):
            has_tasks = runs.task != "trace_id" and bool(runs.task or snapshot.count(grouped))
        self._is_paired = shared > (0 if has_tasks else _SHARED_BY_CHANCE * min(len(a.tasks), len(b.tasks)))
        self.is_possible = self._is_paired or not has_tasks
        self.tasks = len(a.tasks) + len(b.tasks) if self.is_possible else 0
        only_a = only_b = 0
        if self._is_paired:
            self.tasks = shared
            only_a, only_b = (
                snapshot.count(f"(SELECT task FROM {one}_whole EXCEPT SELECT task FROM {other}_whole)")
                for one, other in ("ab", "ba")
            )
        self._may_be_traffic = runs.task == "input" or (not has_tasks and only_a > 0 and only_b > 0)
        self._on_one_side, self._tasks_lacking = only_a + only_b, only_a
        self._names_tasks = has_tasks and not self._may_be_traffic
        self._observed = _difference(a, b, self._is_paired) if self.is_possible else None

    def result(self, status: GraderStatus) -> RunsCompared:
        snapshot, grader, found = self._snapshot, self._grader, self.differences

        def change(name: str, state: str) -> Change:
            first, second = (count_by_task(snapshot, side, state) for side in "ab")
            difference = _difference(first, second, self._is_paired) if self.is_possible else None
            return Change(name=name, a=first.observed, b=second.observed, difference=stated(difference))

        def is_in(category: str) -> str:
            return (
                f"CASE WHEN state = 'error' THEN state WHEN category = {literal(category)} THEN 'pass' ELSE 'fail' END"
            )

        notes = [*self._notes, *self.cautions(found.rests_on_labels)]
        if not self._is_paired:
            notes.append(Reason(Why.NO_TASKS_TO_PAIR) if self.is_possible else Reason(Why.NO_SHARED_TASKS))
        if self._a.errors.any() or self._b.errors.any():
            notes.append(Reason(Why.WIDENED_EITHER_WAY))
        categories = distinct(snapshot, "(FROM a UNION ALL FROM b) WHERE category NOT NULL", "category")
        is_corrected = found.rests_on_labels or bool(self._certified_rates and self._observed)
        labelled: Literal["paired-labels", "labels-on-each"] = "paired-labels" if found.are_paired else "labels-on-each"
        return RunsCompared(
            grader=grader.name,
            version=grader.version,
            trust=status.trust,
            warning=distrust(status),
            a=_side(self._runs.names[0], self._a),
            b=_side(self._runs.names[1], self._b),
            paired=self._is_paired,
            tasks=self.tasks,
            difference=stated(self._observed),
            corrected_difference=stated(found.best) if is_corrected else None,
            conclusion=_conclusion(found.best if found.rests_on_labels else self._observed),
            checks=[change(name, state) for name, state in grader.part_outcomes().items()],
            categories=[change(name, is_in(name)) for name in filter(None, categories[:_MOST_CATEGORIES])],
            notes=sentences(notes),
            method=labelled if found.rests_on_labels else "equal-errors" if is_corrected else None,
            labels=found.labels if found.rests_on_labels else 0,
            assumptions_unchecked=found.are_partial if found.rests_on_labels else self.may_err,
        )

    @cached_property
    def differences(self) -> Differences:
        if not self.is_possible:
            return Differences(None)
        assumed = self._observed if not self._grader.needs_trust else None
        if self._observed and (rates := self._certified_rates):
            assumed = unblurred(self._observed, rates.tpr, rates.tnr)
        labelled = "trace_id IN (SELECT trace_id FROM label_history WHERE criterion = $name)"
        if not self._snapshot.count(
            f"(FROM a_whole UNION ALL FROM b_whole) WHERE {labelled}", name=self._grader.config.criterion
        ):
            return Differences(assumed)
        own = [ErrorRates.within(one.choices, self._estimator.vouchers.items, one.tasks) for one in self._populations]
        return differences_from(assumed, self._on_each, own, self._certified_rates, self._paired)

    def cautions(self, by_labels: bool) -> list[Reason]:
        found = self.differences
        notes = [Reason(Why.TASKS_ON_ONE_SIDE, tasks=self._on_one_side)] if self._on_one_side else []
        if self._may_be_traffic:
            notes.append(Reason(Why.MAY_BE_TRAFFIC))
        if self._estimator.vouchers.lock_lacks_rates and not by_labels:
            notes.append(Reason(Why.LOCK_LACKS_RATES))
        if found.is_refuted:
            notes.append(Reason(Why.ERRS_UNALIKE))
        if by_labels and found.are_paired and self._paired and self._paired.skipped:
            notes.append(Reason(Why.WIDENED_FOR_PAIRS, pairs=self._paired.skipped))
        if by_labels and not found.are_paired:
            for name, side in zip(self._runs.names, self._on_each, strict=True):
                notes += [Reason(Why.ABOUT_RUN, run=name, note=note) for note in side.notes]
        if not by_labels:
            notes += self._contradicted
        if not by_labels and self._grader.needs_trust and self.is_possible:
            notes.append(Reason(Why.ASSUMES_EQUAL_ERRORS))
        return notes

    @property
    def may_err(self) -> bool:
        return self._grader.needs_trust or bool(self._contradicted)

    def lacking(self, most: float) -> Reason | None:
        """If the second run lacks more than this share of the first's tasks, or of their trials."""
        snapshot = self._snapshot
        if self._tasks_lacking > most * snapshot.count("(SELECT DISTINCT task FROM a_whole)"):
            return Reason(Why.TASKS_LACKING, tasks=self._tasks_lacking)
        trials, expected = trials_lacking(snapshot, are_named=self._names_tasks) if self._is_paired else (0, 0)
        return Reason(Why.TRIALS_LACKING, trials=trials) if trials > most * expected else None

    def waiting_sample(self) -> str | None:
        datasets = distinct(self._snapshot, "(FROM b UNION ALL FROM a)", "dataset")
        waiting = (waiting_sample(self._snapshot, self._grader.config.criterion, dataset) for dataset in datasets)
        return next(filter(None, waiting), None)

    def to_settle(self, gap: float, look: int) -> tuple[NextStep | None, list[Reason]]:
        """The sample that would show a gap this large, and what to expect of it. A check needs no labels."""
        snapshot, runs, criterion = self._snapshot, self._runs, self._grader.config.criterion
        if not self.may_err and not self.differences.rests_on_labels:
            return None, []
        if waiting := self.waiting_sample():
            return NextStep(Action.REVIEW, subject=waiting), [Reason(Why.SAMPLE_WAITS, sample=waiting)]
        if self._paired:
            draw, is_enough = to_settle(self._paired.outlook, gap, look, self._paired.labels)
            if draw is None:
                return None, []
            draw = replace(draw, runs=runs.names, by=runs.by, task=runs.task)
            paired = NextStep(Action.SAMPLE, self._grader.reference, runs.dataset or "", criterion, draw)
            return paired, what_to_expect(paired, is_enough)
        # Each side may take half of the variance. The one that is known less well goes first.
        side = max(
            (0, 1), key=lambda n: (self._on_each[n].is_assumed, (self._on_each[n].interval or Interval(0, 0, 1)).width)
        )
        draw, is_enough = to_settle(self._on_each[side].outlook, gap / 2**0.5, look, self._on_each[side].labels)
        run = replace(runs, names=(runs.names[side],))
        step = (
            self._estimator.sample_of("ab"[side], run.selections(snapshot)[0], draw, run.only(snapshot))
            if draw
            else None
        )
        if step and self._on_each[1 - side].is_assumed:
            return step, [Reason(Why.BOTH_NEED_LABELS, run=runs.names[side])]
        return step, what_to_expect(step, is_enough)

    @cached_property
    def _contradicted(self) -> list[Reason]:
        sides = zip("ab", self._runs.names, strict=True)
        return [note for table, name in sides for note in self._estimator.against_its_word(table, name)]

    @cached_property
    def _certified_rates(self) -> ErrorRates | None:
        return self._estimator.vouchers.certified_rates() if self._grader.needs_trust else None

    @cached_property
    def _populations(self) -> list[Population]:
        return [
            self._estimator.population(
                one, f"task IN (SELECT task FROM {other}_whole)" if self._is_paired else "true", by_task=True
            )
            for one, other in ("ab", "ba")
        ]

    @cached_property
    def _on_each(self) -> list[Corrected]:
        """Neither run's labels lend their error rates to the other."""
        a, b = self._populations
        return [self._estimator.corrected(a, b.choices), self._estimator.corrected(b, a.choices)]

    @cached_property
    def _paired(self) -> Paired | None:
        if not self._is_paired:
            return None
        snapshot, criterion = self._snapshot, self._grader.config.criterion
        samples = snapshot.read(SampleRow, criterion=criterion, compares=self._runs.key(snapshot))
        return paired_difference(
            read_pairs(snapshot), samples, read_seen(snapshot, criterion), self._estimator.vouchers.tuned_on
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


def _conclusion(difference: Interval | None) -> Literal["b_better", "a_better", "inconclusive"]:
    if not difference or difference.low <= 0 <= difference.high:
        return "inconclusive"
    return "b_better" if difference.low > 0 else "a_better"
