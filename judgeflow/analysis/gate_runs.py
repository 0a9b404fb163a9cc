"""The release gate. It passes or fails only when the whole interval does."""

import json
from dataclasses import dataclass

from judgeflow.analysis.compare_runs import Comparer
from judgeflow.analysis.estimate import Estimator
from judgeflow.analysis.findings import keep
from judgeflow.analysis.limits import (
    Held,
    Outcome,
    hold_difference,
    hold_rate,
    look_number,
    more_to_decide,
    to_settle,
    what_to_expect,
)
from judgeflow.analysis.questions import OpenQuestion, keep_question
from judgeflow.analysis.runs import CannotTell, Runs, count_by_task, distrust, load_run
from judgeflow.digest import digest
from judgeflow.graders.base import AnyGrader
from judgeflow.labels.reading import task_sql
from judgeflow.project.workspace import Workspace
from judgeflow.render.wording import command, words
from judgeflow.schemas.decisions import Action, NextStep, Reason, Why
from judgeflow.schemas.options import GateRunsOptions
from judgeflow.schemas.results import GateCheck, GraderStatus, PassRate, Result, RunsGate
from judgeflow.schemas.rows import FindingRow
from judgeflow.stats.intervals import Interval
from judgeflow.store.snapshot import Snapshot
from judgeflow.trust.status import status_of

_DEFAULT_MARGIN = 0.05
_ANY_NUMBER_OF_LOOKS = 10**6
_WORST_FIRST: tuple[Outcome, ...] = ("fail", "inconclusive", "pass")


class _Asked(Result):
    labels: int


@dataclass(frozen=True)
class _Checked:
    check: GateCheck
    step: NextStep | None = None
    by_labels: bool = False


def gate_runs(
    workspace: Workspace, grader: AnyGrader, runs: Runs, bar: GateRunsOptions, *, peeks: bool = False
) -> RunsGate:
    """The last of the runs is the candidate.

    One that `peeks` records nothing and spends no look. It keeps to the bound that holds however often it is asked.
    """
    checked, rate, comparison = [], None, None
    with workspace.snapshot() as snapshot:
        status = status_of(snapshot, workspace, grader)
        try:
            if status.lacks_trust:
                raise CannotTell(distrust(status) or "")
            runs = runs.with_tasks(snapshot)
            notes = _load(snapshot, grader, runs, bar.max_errors)
            gate = _Gate(snapshot, workspace, grader, runs, status, peeks)
            if len(runs.names) == 2:
                comparer = Comparer(snapshot, gate.estimator, grader, runs)
                comparison = comparer.result(status)
                margin = _DEFAULT_MARGIN if bar.margin is None else bar.margin
                checked.append(gate.no_regression(comparer, margin, bar.max_errors))
            if bar.min_rate is not None:
                rate, minimum = gate.minimum(bar.min_rate, notes)
                checked.insert(0, minimum)
        except CannotTell as doubt:
            check = GateCheck(name="verdicts fit to decide on", gate="inconclusive", reason=str(doubt))
            checked = [_Checked(check, status.step if status.lacks_trust else None)]
        outcome = min((one.check.gate for one in checked), key=_WORST_FIRST.index)
        step = next((one.step for one in checked if one.step), None) if outcome == "inconclusive" else None
        if step and step.action in (Action.SAMPLE, Action.REVIEW) and not (peeks or status.lacks_trust):
            keep_question(workspace, _question(snapshot, grader, runs, bar, step))
    checks = [one.check for one in checked]
    if outcome != "inconclusive" and (
        deciding := [one for one in checked if one.check.gate == outcome and one.by_labels]
    ):
        place = checked.index(deciding[-1])
        checks[place] = checks[place].model_copy(
            update={"reason": f"{checks[place].reason} {words(Reason(Why.CAN_STOP))}"}
        )
    return RunsGate(
        gate=outcome,
        grader=grader.name,
        version=grader.version,
        checks=checks,
        estimate=rate,
        comparison=comparison,
        next=command(step) if step else None,
    )


def _question(snapshot: Snapshot, grader: AnyGrader, runs: Runs, bar: GateRunsOptions, step: NextStep) -> OpenQuestion:
    is_drawn = step.action is Action.REVIEW
    return OpenQuestion(
        grader=grader.reference,
        criterion=grader.config.criterion,
        runs=runs,
        min_rate=bar.min_rate,
        margin=bar.margin,
        max_errors=bar.max_errors,
        sample=step.subject if is_drawn else None,
        compares=runs.key(snapshot),
        drawn_from=None if is_drawn or step.draw.runs else step.subject,
    )


def _load(snapshot: Snapshot, grader: AnyGrader, runs: Runs, max_errors: float) -> list[Reason]:
    """Leaves the candidate in the table `run`, and gives the notes on it."""
    for name, selection in zip(runs.names, runs.selections(snapshot), strict=True):
        notes = load_run(snapshot, "run", grader, selection, task_sql(snapshot, runs.task))
        counts = count_by_task(snapshot, "run")
        if (errors := int(counts.errors.sum())) > max_errors * counts.traces:
            remedy = "Import their verdicts" if grader.is_imported else "Mend them, and grade again with --retry-errors"
            raise CannotTell(
                f"{name} has errors on {errors:,} of {counts.traces:,} traces, over the limit of "
                f"{max_errors:.0%}. {remedy}."
            )
    return notes


class _Gate:
    def __init__(
        self, snapshot: Snapshot, workspace: Workspace, grader: AnyGrader, runs: Runs, status: GraderStatus, peeks: bool
    ) -> None:
        self._peeks = peeks
        self._snapshot, self._workspace, self._grader, self._runs = snapshot, workspace, grader, runs
        self._warning = Reason(Why.NOT_WHILE_WARNED, warning=status.warning) if status.warning else None
        self.estimator = Estimator(snapshot, workspace, grader, runs.task)

    def minimum(self, least: float, notes: list[Reason]) -> tuple[PassRate, _Checked]:
        title, candidate = f"pass rate of at least {least:g}", self._runs.candidate
        rate, found = self.estimator.pass_rate("run", as_a_gate=True)
        interval = None if rate.pass_rate.value is None else Interval(**dict(rate.pass_rate))
        look = self._look("minimum", candidate, rate.labels)
        held = hold_rate(interval, least, rate.labels, look)
        if held.interval is None:
            said = [found.refusal if found and found.refusal else Reason(Why.ANSWERED_NONE)]
        else:
            said = [Reason(Why.PASS_RATE_FOUND, run=candidate.names[0], rate=held.interval, method=rate.method)]
            said += [*notes, *(found.notes if found else ()), *_asked_again(look)]
        if rate.assumptions_unchecked and self._warning:
            held, said = Held("inconclusive", held.interval, False), [*said, self._warning]
        step = None
        lacks_rates = held.interval is None and self.estimator.vouchers.lock_lacks_rates
        if held.outcome == "inconclusive" and found and not lacks_rates:
            gap = abs(interval.value - least) if interval else _DEFAULT_MARGIN
            own = 0 if found.is_assumed else rate.labels
            draw, is_enough = to_settle(
                found.outlook, gap, look + 1, own, by_verdict=self.estimator.can_draw_by_verdict("run")
            )
            [selection] = candidate.selections(self._snapshot)
            step = self.estimator.sample_of("run", selection, draw, candidate.only(self._snapshot)) if draw else None
            said += what_to_expect(step, is_enough)
        if held.outcome == "inconclusive" and not step:
            said += _more_needed(held.interval, least, rate.traces, "traces")
        contradicted = self.estimator.against_its_word("run", candidate.names[0])
        is_assumed = rate.assumptions_unchecked or bool(contradicted)
        reason = words(*said, *contradicted)
        check = GateCheck(name=title, gate=held.outcome, reason=reason, assumptions_unchecked=is_assumed)
        return rate, _Checked(check, step, held.rests_on_labels and not is_assumed)

    def no_regression(self, comparer: Comparer, margin: float, max_errors: float) -> _Checked:
        title, (a, b), found = f"no regression beyond {margin:g}", self._runs.names, comparer.differences
        if not comparer.is_possible:
            return _Checked(GateCheck(name=title, gate="inconclusive", reason=words(Reason(Why.NO_SHARED_TASKS))))
        look = self._look("regression", self._runs, found.labels if found.rests_on_labels else 0)
        held = hold_difference(found, -margin, look, may_assume=not self._warning)
        is_assumed = found.are_partial if held.rests_on_labels else comparer.may_err
        if held.interval is None:
            said = [Reason(Why.DIFFERENCE_UNKNOWN)]
        elif held.rests_on_labels:
            said = [Reason(Why.DIFFERENCE_LABELLED, a=a, b=b, found=held.interval, labels=found.labels)]
            said += _asked_again(look)
        elif self._grader.needs_trust:
            said = [Reason(Why.DIFFERENCE_CORRECTED, a=a, b=b, found=held.interval)]
        else:
            said = [Reason(Why.DIFFERENCE_FOUND, a=a, b=b, found=held.interval)]
        said += comparer.cautions(held.rests_on_labels)
        outcome, step = held.outcome, None
        if self._warning and is_assumed and outcome != "fail":
            outcome, said = "inconclusive", [*said, self._warning]
        # The tasks that a candidate lacks may be those that it crashed on.
        if outcome != "fail" and (lacking := comparer.lacking(max_errors)):
            outcome, said = "inconclusive", [*said, lacking]
        elif outcome == "inconclusive":
            gap = abs(held.interval.value + margin) if held.interval else _DEFAULT_MARGIN
            step, expected = comparer.to_settle(gap, look + 1 if found.rests_on_labels else look)
            said += expected or _more_needed(held.interval, -margin, comparer.tasks, "tasks")
        elif is_assumed and (waiting := comparer.waiting_sample()):
            said.append(Reason(Why.SAMPLE_WAITS, sample=waiting))
        check = GateCheck(name=title, gate=outcome, reason=words(*said), assumptions_unchecked=is_assumed)
        return _Checked(check, step, held.rests_on_labels and not is_assumed)

    def _look(self, check: str, runs: Runs, labels: int) -> int:
        """Which time this is that the check is made with more labels. A run that is ingested anew starts again."""
        if not labels:
            return 1
        if self._peeks:
            return _ANY_NUMBER_OF_LOOKS
        began = self._snapshot.column("SELECT min(arrived_at) FROM run_whole")[0]
        subject = digest([check, self._grader.config.criterion, runs.key(self._snapshot), str(began)])
        asked = self._snapshot.read(FindingRow, kind="gate", subject=subject)
        earlier = [json.loads(row.result or "{}").get("labels") for row in asked]
        if labels not in earlier and not keep(self._workspace, "gate", subject, _Asked(labels=labels)):
            # With no record, it may have been asked again after each import and each label given in the review app.
            since = '(SELECT DISTINCT "time" FROM label_history WHERE criterion = $name AND "time" > $began)'
            given = self._snapshot.count(since, name=self._grader.config.criterion, began=began)
            return max(look_number(earlier, labels), min(given + 1, labels))
        return look_number(earlier, labels)


def _asked_again(look: int) -> list[Reason]:
    return [Reason(Why.ASKED_AGAIN)] if look > 1 else []


def _more_needed(found: Interval | None, limit: float, size: int, unit: str) -> list[Reason]:
    more = found and more_to_decide(found, limit, size)
    return [Reason(Why.MORE_WOULD_DECIDE, more=more, unit=unit)] if more and more > 0 else []
