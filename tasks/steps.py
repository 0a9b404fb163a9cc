"""Steps that join several parts of the library. A flow calls any other library function through `step` itself."""

import re
import time
from collections.abc import Sequence
from dataclasses import replace

from judgeflow.clock import now
from judgeflow.engine.commit import register
from judgeflow.engine.run import Run
from judgeflow.engine.selection import Selection
from judgeflow.errors import JudgeflowError, counted
from judgeflow.graders.base import AnyGrader
from judgeflow.graders.load import load_grader
from judgeflow.project.workspace import Workspace
from judgeflow.render.markdown import calibration_markdown
from judgeflow.schemas.config import parse_duration
from judgeflow.schemas.results import Calibration, Graded, GraderStatus, Maintained
from judgeflow.store.erasure import maintain_store
from judgeflow.tasks.delivering import deliver_recorded
from judgeflow.tasks.recording import is_recording
from judgeflow.trust.publishing import publish
from judgeflow.trust.status import status_of

_SECONDS_BETWEEN_CATALOGS = 10


def pin_version(workspace: Workspace, name: str) -> AnyGrader:
    """The grader as its files stand, with its definition stored. An edit cannot then change a flow midway."""
    grader = load_grader(workspace, name)
    register(workspace, grader)
    return grader


def only_grader(workspace: Workspace) -> str:
    """The one that is not inside another."""
    graders = [load_grader(workspace, name) for name in workspace.grader_names()]
    inner = {member.name for one in graders for member in one.with_members[:-1]}
    outer = [one.name for one in graders if one.name not in inner]
    if len(outer) != 1:
        raise JudgeflowError(
            f"Name a grader with --grader. The project has {counted(len(outer), 'grader')}: {', '.join(outer)}"
        )
    return outer[0]


def grade_traces(run: Run, grader: AnyGrader, selection: Selection) -> Graded:
    """With the catalog kept fresh, so that a stock DuckDB client can follow a long run."""
    published_at = time.monotonic()

    def publish_if_due() -> None:
        nonlocal published_at
        if time.monotonic() - published_at >= _SECONDS_BETWEEN_CATALOGS:
            publish(run.workspace)
            published_at = time.monotonic()

    return replace(run, after_commit=publish_if_due).grade(grader, selection)


def grade_if_free(workspace: Workspace, grader: AnyGrader, selections: Sequence[Selection]) -> None:
    """Asking for a number never spends money."""
    if not grader.is_imported and not grader.providers:
        for selection in selections:
            Run(workspace).grade(grader, selection)


def read_status(workspace: Workspace, grader: AnyGrader) -> GraderStatus:
    with workspace.snapshot() as snapshot:
        return status_of(snapshot, workspace, grader)


def tidy_store(workspace: Workspace) -> Maintained:
    deliver_recorded(workspace)
    retention = workspace.config.retention
    return maintain_store(workspace.store, now() - parse_duration(retention) if retention else None)


def publish_artifact(result: Calibration) -> None:
    """Show the calibration in Prefect's UI. A run in process has no UI to show it in."""
    if is_recording():
        from prefect.artifacts import create_markdown_artifact

        key = re.sub(r"[^a-z0-9]+", "-", f"calibration-{result.grader}-{result.split}".lower())
        create_markdown_artifact(calibration_markdown(result), key=key, description=f"Gate: {result.gate}")
