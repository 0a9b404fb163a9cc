"""The steps that turn stored verdicts into numbers to act on."""

from pathlib import Path

from judgeflow.analysis import audit, compare_judges, compare_runs, estimate, gate_runs
from judgeflow.analysis.compare_runs import Runs
from judgeflow.errors import JudgeflowError, counted
from judgeflow.graders.judges.judge import Judge
from judgeflow.graders.load import load_grader
from judgeflow.engine.run import Run
from judgeflow.engine.selection import Selection
from judgeflow.providers.budget import Budget
from judgeflow.progress import tell
from judgeflow.project.workspace import Workspace
from judgeflow.render.deciding import audit_cost
from judgeflow.schemas.results import Audit, Estimated, JudgesCompared, Reported, RunsCompared, RunsGate
from judgeflow.tasks.recording import step


@step
def choose_grader(project: str, grader: str | None) -> str:
    """The one named, or else the only one that is not inside another."""
    if grader:
        return grader
    workspace = Workspace(project)
    graders = [load_grader(workspace, name) for name in workspace.grader_names()]
    inner = {member.name for one in graders for member in one.with_members[:-1]}
    outer = [one.name for one in graders if one.name not in inner]
    if len(outer) != 1:
        raise JudgeflowError(
            f"Name a grader with --grader. The project has {counted(len(outer), 'grader')}: {', '.join(outer)}"
        )
    return outer[0]


@step
def select_runs(project: str, runs: Runs) -> list[Selection]:
    with Workspace(project).connect() as connection:
        return runs.selections(connection)


@step
def grade_if_free(project: str, grader: str, selections: list[Selection]) -> None:
    """Asking for a number never spends money."""
    workspace = Workspace(project)
    loaded = load_grader(workspace, grader)
    if loaded.config.kind != "recorded" and not any(isinstance(one, Judge) for one in loaded.with_members):
        for selection in selections:
            Run(workspace).grade(loaded, selection)


@step
def estimate_rate(project: str, grader: str, selection: Selection, by: str | None, task: str | None) -> Estimated:
    workspace = Workspace(project)
    return estimate.estimate(workspace, load_grader(workspace, grader), selection, by, task)


@step
def check_comparable(project: str, a: str, b: str) -> None:
    compare_judges.check_comparable(*(load_grader(Workspace(project), name) for name in (a, b)))


@step
def compare_two_judges(project: str, a: str, b: str) -> JudgesCompared:
    workspace = Workspace(project)
    return compare_judges.compare_judges(workspace, load_grader(workspace, a), load_grader(workspace, b))


@step
def compare_two_runs(project: str, grader: str, runs: Runs) -> RunsCompared:
    workspace = Workspace(project)
    return compare_runs.compare_runs(workspace, load_grader(workspace, grader), runs)


@step
def decide_release(project: str, grader: str, runs: Runs, bar: gate_runs.Bar) -> RunsGate:
    workspace = Workspace(project)
    return gate_runs.gate_runs(workspace, load_grader(workspace, grader), runs, bar)


@step
def audit_judge(
    project: str, grader: str, size: int, budget: float | None, dry_run: bool, model_column: str | None, own: str | None
) -> Audit:
    workspace = Workspace(project)
    auditor = audit.Auditor(workspace, load_grader(workspace, grader), size)
    planned = auditor.plan()
    if dry_run:
        return planned
    tell(audit_cost(planned))
    return auditor.run(Run(workspace, budget=None if budget is None else Budget(budget)), planned, model_column, own)


@step
def write_report(project: str, output: str, traces: bool) -> Reported:
    from judgeflow.web.report import write  # Matplotlib takes a second to import

    return write.write_report(Workspace(project), Path(output), traces=traces)
