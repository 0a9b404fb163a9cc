"""Keeping an audit or a ranking for the report to show, and a gate's looks for the next one to count."""

from typing import Literal

from judgeflow.errors import CannotWrite
from judgeflow.progress import warn
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.results import Result
from judgeflow.schemas.rows import FindingRow


def keep(workspace: Workspace, kind: Literal["audit", "ranking", "gate"], subject: str, result: Result) -> bool:
    try:
        workspace.store.add([FindingRow(kind=kind, subject=subject, result=result.model_dump_json())])
    except CannotWrite as error:  # the answer can still be given
        warn(f"this {kind} will not be on record. {error}")
        return False
    return True
