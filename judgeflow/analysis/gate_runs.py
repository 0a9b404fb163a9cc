"""The release gate. It passes or fails only when the whole interval does."""

from dataclasses import dataclass
from math import ceil
from typing import Literal

from judgeflow.analysis.compare_runs import Runs, compare_runs
from judgeflow.analysis.estimate import Estimator
from judgeflow.analysis.runs import CannotTell, count_by_task, distrust, load_run
from judgeflow.errors import JudgeflowError
from judgeflow.graders.base import AnyGrader
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.results import Estimate, GateCheck, PassRate, RunsCompared, RunsGate
from judgeflow.trust.status import status_of

_DEFAULT_MARGIN = 0.05
_WORST_FIRST: tuple[Literal["fail", "inconclusive", "pass"], ...] = ("fail", "inconclusive", "pass")


@dataclass(frozen=True)
class Bar:
    min_rate: float | None = None
    margin: float | None = None
    max_errors: float = 0.05

    def check_for(self, runs: Runs) -> None:
        for name, value in vars(self).items():
            if value is not None and not 0 <= value <= 1:
                raise JudgeflowError(
                    f"--{name.replace('_', '-')} is {value:g}. Give a share from 0 to 1, such as 0.05."
                )
        if len(runs.names) != 2 and (len(runs.names) != 1 or self.min_rate is None or self.margin is not None):
            raise JudgeflowError("Name a baseline and a candidate, or one run with --min-rate.")


def gate_runs(workspace: Workspace, grader: AnyGrader, runs: Runs, bar: Bar) -> RunsGate:
    """The last of the runs is the candidate."""
    checks, rate, comparison = [], None, None
    try:
        with workspace.connect() as connection:
            if doubt := distrust(status_of(connection, workspace, grader)):
                raise CannotTell(doubt)
            task = runs.task_sql(connection)
            for name, selection in zip(runs.names, runs.selections(connection), strict=True):
                load_run(connection, "run", grader, selection, task)
                counts = count_by_task(connection, "run")
                if (errors := int(counts.errors.sum())) > bar.max_errors * counts.traces:
                    raise CannotTell(
                        f"{name} has errors on {errors:,} of {counts.traces:,} traces, over the limit of "
                        f"{bar.max_errors:.0%}. Mend them, and grade again with --retry-errors."
                    )
            if bar.min_rate is not None:
                rate = Estimator(connection, workspace, grader, task).of("run", corrected=grader.needs_trust)
                checks.append(_minimum(runs.names[-1], rate, bar.min_rate))
        if len(runs.names) == 2:
            comparison = compare_runs(workspace, grader, runs)
            checks.append(_no_regression(comparison, _DEFAULT_MARGIN if bar.margin is None else bar.margin, bar))
    except CannotTell as doubt:
        checks = [GateCheck(name="verdicts fit to decide on", gate="inconclusive", reason=str(doubt))]
    gate = min((check.gate for check in checks), key=_WORST_FIRST.index)
    return RunsGate(
        gate=gate, grader=grader.name, version=grader.version, checks=checks, estimate=rate, comparison=comparison
    )


def _minimum(name: str, rate: PassRate, least: float) -> GateCheck:
    found, title = rate.pass_rate, f"pass rate of at least {least:g}"
    if found.value is None:
        return GateCheck(name=title, gate="inconclusive", reason=rate.notes[0])
    reason = f"The pass rate of {name} is {found.value:.3f} ({found.low:.3f} to {found.high:.3f}, {rate.method})."
    reason += " Its assumptions are unchecked: the labels were hand-picked." if rate.assumptions_unchecked else ""
    amount = (rate.traces, "traces") if rate.method == "observed" else (rate.labels, "labels")
    return _decided(title, found, least, reason, *amount)


def _no_regression(comparison: RunsCompared, margin: float, bar: Bar) -> GateCheck:
    found, title = comparison.corrected_difference or comparison.difference, f"no regression beyond {margin:g}"
    a, b = comparison.a, comparison.b
    if found.value is None:
        return GateCheck(name=title, gate="inconclusive", reason="The grader's answers cannot measure the difference.")
    reason = f"{b.name} minus {a.name} is {found.value:+.3f} ({found.low:+.3f} to {found.high:+.3f})"
    reason += ", corrected for the grader's errors." if comparison.corrected_difference else "."
    check = _decided(title, found, -margin, reason, comparison.tasks, "tasks")
    # The tasks that a candidate lacks may be those that it crashed on.
    if (
        check.gate == "pass"
        and comparison.paired
        and (lacking := a.tasks - comparison.tasks) > bar.max_errors * a.tasks
    ):
        return GateCheck(
            name=title, gate="inconclusive", reason=f"{reason} But it lacks {lacking:,} of the tasks. Run them."
        )
    return check


def _decided(title: str, found: Estimate, limit: float, reason: str, size: int, unit: str) -> GateCheck:
    value, low, high = found.value or 0, found.low or 0, found.high or 0
    if low >= limit or high < limit:
        return GateCheck(name=title, gate="pass" if low >= limit else "fail", reason=reason)
    reach = value - low if value > limit else high - value
    if abs(value - limit) > 0.005:
        reason += (
            f" If that held, about {ceil(size * ((reach / (value - limit)) ** 2 - 1)):,} more {unit} would decide."
        )
    return GateCheck(name=title, gate="inconclusive", reason=reason)
