"""The order of the steps behind a pass rate, a comparison, a release gate, an audit and the report."""

from collections.abc import Sequence
from pathlib import Path

from judgeflow.analysis import compare_judges as judges
from judgeflow.analysis import compare_runs as runs_compared
from judgeflow.analysis import estimate as estimates
from judgeflow.analysis import gate_runs as gates
from judgeflow.analysis.audit import Auditor
from judgeflow.analysis.runs import Runs
from judgeflow.engine.columns import check_columns
from judgeflow.engine.run import Run
from judgeflow.engine.selection import Selection, moment
from judgeflow.flows.working import working
from judgeflow.graders.base import AnyGrader
from judgeflow.labels.splits import SPLITS, assign_splits
from judgeflow.progress import tell
from judgeflow.project.workspace import Workspace
from judgeflow.providers.budget import Budget
from judgeflow.render.deciding import audit_cost
from judgeflow.schemas.options import (
    AuditOptions,
    CompareJudgesOptions,
    CompareRunsOptions,
    EstimateOptions,
    GateRunsOptions,
    ReportOptions,
)
from judgeflow.schemas.results import Audit, Estimated, JudgesCompared, Reported, RunsCompared, RunsGate
from judgeflow.tasks.recording import step
from judgeflow.tasks.steps import grade_if_free, grade_traces, only_grader, pin_version
from judgeflow.trust.leaks import check_leaks
from judgeflow.trust.publishing import with_present_graders


def estimate(workspace: Workspace, options: EstimateOptions) -> Estimated:
    """The pass rate that people would give, with its interval."""
    since, until = moment(options.since), moment(options.until)
    selection = Selection(dataset=options.dataset, where=options.where, since=since, until=until)
    with working(workspace):
        check_columns(workspace, options.by, options.task)
        selection = with_present_graders(workspace, selection)
        grader = made_ready(workspace, options.grader, [selection, Selection(splits=SPLITS["all"])])
        return step(estimates.estimate)(workspace, grader, selection, options.by, options.task)


def compare_judges(workspace: Workspace, options: CompareJudgesOptions) -> JudgesCompared:
    """Two graders on the same dev labels."""
    budget = Budget.of(options.budget)
    with working(workspace):
        step(assign_splits)(workspace)
        a, b = step(pin_version)(workspace, options.a), step(pin_version)(workspace, options.b)
        judges.check_comparable(a, b)
        for grader in (a, b):  # both, before either is paid for
            step(check_leaks)(workspace, grader)
        for grader in (a, b):
            step(grade_traces)(Run(workspace, budget=budget), grader, Selection(splits=("dev",)))
        return step(judges.compare_judges)(workspace, a, b)


def compare_runs(workspace: Workspace, options: CompareRunsOptions) -> RunsCompared:
    """Two datasets or systems under one version of a grader."""
    runs = Runs((options.a, options.b), options.by, options.dataset, options.task)
    with working(workspace):
        grader = ready_to_compare(workspace, options.grader, runs)
        return step(runs_compared.compare_runs)(workspace, grader, runs)


def gate_runs(workspace: Workspace, options: GateRunsOptions) -> RunsGate:
    """Whether a release clears a minimum rate, and has not regressed."""
    runs = Runs(tuple(options.runs), options.by, options.dataset, options.task)
    with working(workspace):
        grader = ready_to_compare(workspace, options.grader, runs)
        return step(gates.gate_runs)(workspace, grader, runs, options)


def audit(workspace: Workspace, options: AuditOptions) -> Audit:
    """Probe a judge for biases on dev traces."""
    with working(workspace):
        check_columns(workspace, options.model_column)
        auditor = Auditor(workspace, made_ready(workspace, options.grader, []), options.size)
        planned = auditor.plan()
        if options.dry_run:
            return planned
        tell(audit_cost(planned))
        run = Run(workspace, budget=Budget.of(options.budget))
        return step(Auditor.probe)(auditor, run, planned, options.model_column, options.own)


def report(workspace: Workspace, options: ReportOptions) -> Reported:
    """Write the HTML report."""
    from judgeflow.web.report.write import write_report  # Matplotlib takes a second to import

    with working(workspace):
        step(assign_splits)(workspace)
        return step(write_report)(workspace, Path(options.output), traces=options.traces)


def ready_to_compare(workspace: Workspace, name: str | None, runs: Runs) -> AnyGrader:
    check_columns(workspace, runs.task)
    with workspace.snapshot() as snapshot:
        selections = runs.selections(snapshot)
    return made_ready(workspace, name, selections)


def made_ready(workspace: Workspace, name: str | None, selections: Sequence[Selection]) -> AnyGrader:
    step(assign_splits)(workspace)
    grader = step(pin_version)(workspace, name or only_grader(workspace))
    step(grade_if_free)(workspace, grader, selections)
    return grader
