"""What schedules and triggers start: one of the other flows, within the unattended budget, with its failure told."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

from judgeflow.errors import JudgeflowError
from judgeflow.flows import validating, watching
from judgeflow.flows.launch import launch, options_of
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.options import OnChangeOptions, ScheduledOptions
from judgeflow.tasks.recording import step
from judgeflow.trust.notices import run_state, send_notices

_JOBS: dict[str, Callable[[Workspace, Any], Any]] = {
    "ingest": watching.ingest,
    "grade": validating.grade,
    "calibrate": validating.calibrate,
    "revalidate": validating.revalidate,
    "sample": watching.sample,
    "drift": watching.drift,
    "push": watching.push,
    "maintain": watching.maintain,
}
# What each flow calls a schedule's keys, where it differs.
_RENAMED = {"grade": {"size": "sample"}, "sample": {"grader": "by_verdict"}}


def scheduled(workspace: Workspace, options: ScheduledOptions) -> None:
    """Run a schedule of judgeflow.yaml once, by its name."""
    found = next((one for one in workspace.config.schedules if one.title == options.schedule), None)
    if found is None:
        raise JudgeflowError(f'judgeflow.yaml has no schedule "{options.schedule}".')
    given = found.job_options
    renamed = _RENAMED.get(found.run, {})
    _run(workspace, found.title, _JOBS[found.run], {renamed.get(key, key): value for key, value in given.items()})


def on_change(workspace: Workspace, options: OnChangeOptions) -> None:
    """Revalidate a grader that has changed."""
    _run(workspace, f"revalidate-{options.grader}-on-change", validating.revalidate, {"grader": options.grader})


def _run(workspace: Workspace, title: str, pipeline: Callable[[Workspace, Any], Any], given: dict[str, Any]) -> None:
    from judgeflow.web.report.write import write_report  # Matplotlib takes a second to import

    options, failure = options_of(pipeline), None
    if any(one.name == "budget" for one in fields(options)):
        given = {**given, "budget": workspace.config.unattended_budget_usd}
    try:
        launch(pipeline, workspace, options(**given))
        if report := workspace.config.report:
            with workspace.store.turn():  # or it could put back what an erasure has just taken out of it
                step(write_report)(workspace.reread(), workspace.root / report, traces=False)
    except Exception as error:
        failure = error
        raise
    finally:
        step(send_notices)(workspace.reread(), [run_state(title, failure)])
