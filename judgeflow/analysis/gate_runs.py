"""The release gate. It passes or fails only when the whole interval does."""

from math import ceil
from typing import Literal

from judgeflow.analysis.compare_runs import Runs, compare_runs
from judgeflow.analysis.estimate import Estimator
from judgeflow.analysis.runs import CannotTell, count_by_task, distrust, load_run
from judgeflow.graders.base import AnyGrader
from judgeflow.project.workspace import Workspace
from judgeflow.render.wording import words
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.options import GateRunsOptions
from judgeflow.schemas.results import Estimate, GateCheck, PassRate, RunsCompared, RunsGate
from judgeflow.trust.status import status_of

_DEFAULT_MARGIN = 0.05
_WORST_FIRST: tuple[Literal["fail", "inconclusive", "pass"], ...] = ("fail", "inconclusive", "pass")


def gate_runs(workspace: Workspace, grader: AnyGrader, runs: Runs, bar: GateRunsOptions) -> RunsGate:
    """The last of the runs is the candidate."""
    checks, rate, comparison = [], None, None
    try:
        with workspace.snapshot() as snapshot:
            if doubt := distrust(status_of(snapshot, workspace, grader)):
                raise CannotTell(doubt)
            task = runs.task_sql(snapshot)
            for name, selection in zip(runs.names, runs.selections(snapshot), strict=True):
                load_run(snapshot, "run", grader, selection, task)
                counts = count_by_task(snapshot, "run")
                if (errors := int(counts.errors.sum())) > bar.max_errors * counts.traces:
                    raise CannotTell(
                        f"{name} has errors on {errors:,} of {counts.traces:,} traces, over the limit of "
                        f"{bar.max_errors:.0%}. Mend them, and grade again with --retry-errors."
                    )
            if bar.min_rate is not None:
                rate = Estimator(snapshot, workspace, grader, task).of("run", corrected=grader.needs_trust)
                checks.append(_minimum(runs.names[-1], rate, bar.min_rate))
        if len(runs.names) == 2:
            comparison = compare_runs(workspace, grader, runs)
            checks.append(
                _no_regression(comparison, _DEFAULT_MARGIN if bar.margin is None else bar.margin, bar.max_errors)
            )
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
    size, unit = (rate.traces, "traces") if rate.method == "observed" else (rate.labels, "labels")
    gate, remedy = against_limit(found, least, size, unit)
    unchecked = Reason(Why.RATE_UNCHECKED) if rate.assumptions_unchecked else None
    said = Reason(Why.PASS_RATE_FOUND, run=name, rate=found, method=rate.method)
    return GateCheck(name=title, gate=gate, reason=words(said, unchecked, remedy))


def _no_regression(comparison: RunsCompared, margin: float, max_errors: float) -> GateCheck:
    found, title = comparison.corrected_difference or comparison.difference, f"no regression beyond {margin:g}"
    a, b = comparison.a, comparison.b
    if found.value is None:
        return GateCheck(name=title, gate="inconclusive", reason=words(Reason(Why.DIFFERENCE_UNKNOWN)))
    if comparison.corrected_difference:
        said = Reason(Why.DIFFERENCE_CORRECTED, a=a.name, b=b.name, found=found)
    else:
        said = Reason(Why.DIFFERENCE_FOUND, a=a.name, b=b.name, found=found)
    gate, remedy = against_limit(found, -margin, comparison.tasks, "tasks")
    # The tasks that a candidate lacks may be those that it crashed on.
    lacking = a.tasks - comparison.tasks
    if gate == "pass" and comparison.paired and lacking > max_errors * a.tasks:
        gate, remedy = "inconclusive", Reason(Why.TASKS_LACKING, tasks=lacking)
    return GateCheck(name=title, gate=gate, reason=words(said, remedy))


def against_limit(
    found: Estimate, limit: float, size: int, unit: str
) -> tuple[Literal["pass", "fail", "inconclusive"], Reason | None]:
    """With how many more than `size` would decide, where it cannot tell."""
    value, low, high = found.value or 0, found.low or 0, found.high or 0
    if low >= limit:
        return "pass", None
    if high < limit:
        return "fail", None
    if abs(value - limit) <= 0.005:
        return "inconclusive", None
    reach = value - low if value > limit else high - value
    return "inconclusive", Reason(
        Why.MORE_WOULD_DECIDE, more=ceil(size * ((reach / (value - limit)) ** 2 - 1)), unit=unit
    )
