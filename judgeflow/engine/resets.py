"""Setting verdicts aside when the judge behind a version has changed."""

from datetime import datetime
from typing import Any

from judgeflow.graders.judges.judge import Judge
from judgeflow.engine.plan import versions_asking_alike
from judgeflow.progress import warn
from judgeflow.project.workspace import Workspace
from judgeflow.sql import rows
from judgeflow.store.tables import now


def reset_if_another_model_answers(workspace: Workspace, judge: Judge[Any]) -> bool:
    """`judge` may be a probe, whose calls speak for the judge that it copies."""
    original: Any = judge.probed or judge
    with workspace.connect() as connection:
        models = rows(
            connection,
            """
            SELECT answered_by, max(graded_at) AS last FROM resolved.reusable
            WHERE answered_by IS NOT NULL AND version IN (SELECT unnest($versions)) GROUP BY 1 ORDER BY last DESC
            """,
            versions=[judge.version, *versions_asking_alike(connection, original)],
        )
    if len(models) < 2:
        return False
    new, old = models[:2]
    reason = f"{new['answered_by']} now answers for {judge.model}, in place of {old['answered_by']}."
    reset(workspace, original, reason, old["last"])
    return True


def reset(workspace: Workspace, judge: Judge[Any], reason: str, until: datetime) -> None:
    """Also resets whatever is built on its verdicts."""
    recorded_at = now()
    with workspace.connect() as connection:
        limits = dict.fromkeys(versions_asking_alike(connection, judge), until)
        links = rows(connection, "SELECT version, unnest(members).version AS member FROM stored.graders")
    while outer := {link["version"] for link in links if link["member"] in limits} - limits.keys():
        limits |= dict.fromkeys(outer, recorded_at)
    shared = {"reason": reason, "recorded_at": recorded_at}
    workspace.store.append(
        "resets", [{"version": version, "until": limit, **shared} for version, limit in limits.items()]
    )
    warn(f"{reason} The earlier verdicts of {judge.name} are kept, and not reused. Run `judgeflow revalidate`.")
