"""Keeping an audit or a ranking, for the report to show."""

from judgeflow.project.workspace import Workspace
from judgeflow.schemas.results import Result
from judgeflow.store.tables import now


def keep(workspace: Workspace, subject: str, result: Result) -> None:
    row = {"kind": type(result).__name__.lower(), "subject": subject, "result": result.model_dump_json()}
    workspace.store.append("findings", [{**row, "recorded_at": now()}])
