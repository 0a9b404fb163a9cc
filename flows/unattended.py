"""What schedules and triggers start: one of the other flows, within the unattended budget, with its failure told."""

from collections.abc import Callable
from typing import Any

from judgeflow.errors import JudgeflowError
from judgeflow.flows import pipelines
from judgeflow.flows.launch import launch
from judgeflow.project.workspace import Workspace
from judgeflow.tasks.deciding import write_report
from judgeflow.tasks.watching import send_notices
from judgeflow.trust.notices import run_state

# What each flow calls a schedule's keys, where it differs.
_RENAMED = {"grade": {"size": "sample"}, "sample": {"grader": "by_verdict"}}
_SPENDERS = (pipelines.grade, pipelines.calibrate, pipelines.revalidate, pipelines.drift)


def scheduled(project: str, schedule: str) -> None:
    """Run a schedule of judgeflow.yaml once, by its name."""
    found = next((one for one in Workspace(project).config.schedules if one.title == schedule), None)
    if found is None:
        raise JudgeflowError(f'judgeflow.yaml has no schedule "{schedule}".')
    given = found.model_dump(exclude_none=True, exclude={"run", "name", "cron", "timezone", "interval"})
    parameters = {_RENAMED.get(found.run, {}).get(key, key): value for key, value in given.items()}
    _run(project, schedule, getattr(pipelines, found.run), parameters)


def on_change(project: str, grader: str) -> None:
    """Revalidate a grader that has changed."""
    _run(project, f"revalidate-{grader}-on-change", pipelines.revalidate, {"grader": grader})


def _run(project: str, title: str, pipeline: Callable[..., Any], parameters: dict[str, Any]) -> None:
    workspace, failure = Workspace(project), None
    budget = {"budget": workspace.config.unattended_budget_usd} if pipeline in _SPENDERS else {}
    try:
        launch(pipeline, workspace, prefect=False, **parameters, **budget)
        if report := workspace.config.report:
            write_report(project, str(workspace.root / report), False)
    except Exception as error:
        failure = error
        raise
    finally:
        send_notices(project, [run_state(title, failure)])
