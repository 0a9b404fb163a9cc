"""The public tasks. `project` is a folder or a published project's URL, and `grader` a name or `name@version`."""

from collections.abc import Iterator
from contextlib import contextmanager

from judgeflow.engine.columns import check_columns
from judgeflow.engine.run import Run
from judgeflow.engine.selection import Selection
from judgeflow.graders.load import load_grader
from judgeflow.labels import splits
from judgeflow.project.bundle import opened_project
from judgeflow.project.workspace import Workspace
from judgeflow.providers.budget import Budget
from judgeflow.schemas.options import CalibrateOptions, GradeOptions
from judgeflow.schemas.results import Calibration, Graded, Splits
from judgeflow.tasks import steps
from judgeflow.trust import calibrate, leaks
from judgeflow.trust.locked import check_may_certify
from judgeflow.trust.publishing import publish
from judgeflow.trust.slices import broken_down


def assign_splits(project: str) -> Splits:
    """Give each newly labelled trace a split."""
    with _in_turn(project) as workspace:
        return splits.assign_splits(workspace)


def pin_version(project: str, grader: str) -> str:
    """Store the grader's definition and return `name@version`, so that an edit cannot change a flow midway."""
    with _in_turn(project) as workspace:
        return steps.pin_version(workspace, grader).address


def check_leaks(project: str, grader: str) -> None:
    """Stop if the grader's prompt quotes a dev or test trace."""
    with opened_project(project) as workspace:
        leaks.check_leaks(workspace, load_grader(workspace, grader))


def grade_traces(
    project: str,
    grader: str,
    selection: Selection | None = None,
    concurrency: int | None = None,
    retry_errors: bool = False,
    budget: float | None = None,
    batch: bool = False,
) -> Graded:
    """Grade those of the selected traces that have no verdict from this version."""
    GradeOptions.check(concurrency=concurrency, budget=budget)
    with _in_turn(project) as workspace:
        run = Run(workspace, concurrency, retry_errors, Budget.of(budget), batch)
        return steps.grade_traces(run, load_grader(workspace, grader), selection or Selection())


def measure_agreement(
    project: str, grader: str, split: str, renew: bool = False, revalidating: bool = False, by: str | None = None
) -> Calibration:
    """Compare stored verdicts with the labels of a split, and store the result."""
    if split != "test":
        CalibrateOptions.check(split=split)
    with _in_turn(project) as workspace:
        check_columns(workspace, by)
        if split == "test":
            check_may_certify(workspace, grader.partition("@")[0])
        loaded = load_grader(workspace, grader)
        leaks.check_examples(workspace, loaded)
        leaks.check_leaks(workspace, loaded)
        result, items = calibrate.measure_agreement(workspace, loaded, calibrate.Measuring(split, renew, revalidating))
        publish(workspace.reread())
        return broken_down(workspace, result, items, by)


@contextmanager
def _in_turn(project: str) -> Iterator[Workspace]:
    with opened_project(project) as workspace, workspace.store.turn():
        yield workspace
