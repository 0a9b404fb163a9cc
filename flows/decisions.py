"""The order of the steps behind a pass rate, a comparison, a release gate and an audit."""

from judgeflow.analysis.compare_runs import Runs
from judgeflow.analysis.gate_runs import Bar
from judgeflow.flows.pipelines import published
from judgeflow.engine.selection import Selection, moment
from judgeflow.schemas.results import Audit, Estimated, JudgesCompared, Reported, RunsCompared, RunsGate
from judgeflow.tasks import deciding, steps


def estimate(
    project: str,
    grader: str,
    dataset: str,
    since: str | None = None,
    until: str | None = None,
    where: str | None = None,
    by: str | None = None,
    task: str | None = None,
) -> Estimated:
    """The pass rate that people would give, with its interval."""
    selection = Selection(dataset=dataset, where=where, since=moment(since), until=moment(until))
    with published(project):
        version = _ready(project, grader, [selection, Selection(splits=("train", "dev", "test"))])
        return deciding.estimate_rate(project, version, selection, by, task)


def compare_judges(project: str, a: str, b: str, budget: float | None = None) -> JudgesCompared:
    """Two graders on the same dev labels."""
    with published(project):
        steps.assign_splits(project)
        versions = [steps.pin_version(project, name) for name in (a, b)]
        deciding.check_comparable(project, *versions)
        for version in versions:
            steps.check_leaks(project, version)
            budget = steps.grade_traces(project, version, Selection(splits=("dev",)), budget=budget).budget_left_usd
        return deciding.compare_two_judges(project, *versions)


def compare_runs(project: str, runs: Runs, grader: str | None = None) -> RunsCompared:
    """Two datasets or systems under one version of a grader."""
    with published(project):
        return deciding.compare_two_runs(project, _ready(project, grader, deciding.select_runs(project, runs)), runs)


def gate_runs(project: str, runs: Runs, bar: Bar, grader: str | None = None) -> RunsGate:
    """Whether a release clears a minimum rate, and has not regressed."""
    bar.check_for(runs)
    with published(project):
        return deciding.decide_release(project, _ready(project, grader, deciding.select_runs(project, runs)), runs, bar)


def audit(
    project: str,
    grader: str,
    size: int = 60,
    budget: float | None = None,
    dry_run: bool = False,
    model_column: str | None = None,
    own: str | None = None,
) -> Audit:
    """Probe a judge for biases on dev traces."""
    with published(project):
        version = _ready(project, grader, [])
        return deciding.audit_judge(project, version, size, budget, dry_run, model_column, own)


def report(project: str, output: str, traces: bool = False) -> Reported:
    """Write the HTML report."""
    with published(project):
        steps.assign_splits(project)
        return deciding.write_report(project, output, traces)


def _ready(project: str, grader: str | None, selections: list[Selection]) -> str:
    steps.assign_splits(project)
    version = steps.pin_version(project, deciding.choose_grader(project, grader))
    deciding.grade_if_free(project, version, selections)
    return version
