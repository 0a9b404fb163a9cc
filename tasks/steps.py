"""The steps that flows are made of. `project` is a folder, and `grader` a name or `name@version`."""

import re
import time
from collections.abc import Callable

from judgeflow.graders.load import load_grader, register
from judgeflow.engine.run import Run
from judgeflow.engine.selection import Selection
from judgeflow.providers.budget import Budget
from judgeflow.project.workspace import Workspace
from judgeflow.render.markdown import calibration_markdown
from judgeflow.schemas.results import Calibration, Flip, Graded, GraderStatus, Splits
from judgeflow.tasks.recording import is_recording, step
from judgeflow.trust import calibrate, catalog, leaks, revalidation, splits, status

_SECONDS_BETWEEN_CATALOGS = 10


@step
def assign_splits(project: str) -> Splits:
    """Give each newly labelled trace a split."""
    return splits.assign_splits(Workspace(project))


@step
def pin_version(project: str, grader: str) -> str:
    """Store the grader's definition and return `name@version`, so that an edit cannot change a flow midway."""
    workspace = Workspace(project)
    loaded = load_grader(workspace, grader)
    register(workspace, loaded)
    return loaded.address


@step
def check_leaks(project: str, grader: str) -> None:
    """Stop if the grader's prompt quotes a dev or test trace."""
    workspace = Workspace(project)
    leaks.check_leaks(workspace, load_grader(workspace, grader))


@step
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
    workspace = Workspace(project)
    ceiling = None if budget is None else Budget(budget)
    run = Run(workspace, concurrency, retry_errors, ceiling, batch, after_commit=_catalog_refresher(project))
    return run.grade(load_grader(workspace, grader), selection or Selection())


@step
def measure_agreement(
    project: str, grader: str, split: str, renew: bool = False, revalidating: bool = False, by: str | None = None
) -> Calibration:
    """Compare stored verdicts with the labels of a split, and store the result."""
    workspace = Workspace(project)
    return calibrate.calibrate(
        workspace, load_grader(workspace, grader), split, renew=renew, revalidating=revalidating, by=by
    )


@step
def read_status(project: str, grader: str) -> GraderStatus:
    workspace = Workspace(project)
    with workspace.connect() as connection:
        return status.status_of(connection, workspace, load_grader(workspace, grader))


@step
def find_lapsed(project: str) -> list[str]:
    return [found.grader for found in status.checked_statuses(Workspace(project)) if found.trust == "lapsed"]


@step
def find_covered(project: str, grader: str) -> list[str]:
    """The grader, and the stacks that contain it."""
    return revalidation.covered(Workspace(project), grader)


@step
def find_flips(project: str, grader: str) -> tuple[str | None, list[Flip]]:
    workspace = Workspace(project)
    return revalidation.flips(workspace, load_grader(workspace, grader))


@step
def publish_artifact(result: Calibration) -> None:
    """Show the calibration in Prefect's UI. A run in process has no UI to show it in."""
    if is_recording():
        from prefect.artifacts import create_markdown_artifact

        key = re.sub(r"[^a-z0-9]+", "-", f"calibration-{result.grader}-{result.split}".lower())
        create_markdown_artifact(calibration_markdown(result), key=key, description=f"Gate: {result.gate}")


@step
def publish_catalog(project: str) -> None:
    catalog.publish_catalog(Workspace(project))


def _catalog_refresher(project: str) -> Callable[[], None]:
    """Lets a stock DuckDB client follow a long run."""
    refreshed_at = time.monotonic()

    def refresh() -> None:
        nonlocal refreshed_at
        if time.monotonic() - refreshed_at >= _SECONDS_BETWEEN_CATALOGS:
            catalog.publish_catalog(Workspace(project))
            refreshed_at = time.monotonic()

    return refresh
