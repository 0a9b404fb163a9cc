"""Setting verdicts aside when the judge behind a version has changed."""

from datetime import datetime
from typing import Any

from judgeflow.clock import now
from judgeflow.engine.plan import versions_asking_alike
from judgeflow.graders.judges.judge import Judge
from judgeflow.progress import warn
from judgeflow.project.workspace import Workspace
from judgeflow.render.wording import words
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.rows import ResetRow
from judgeflow.store.graders import read_versions
from judgeflow.store.scope import Scope

_MODELS = """
    SELECT answered_by, max(graded_at) AS last FROM verdict_history
    WHERE NOT before_judge_changed AND answered_by IS NOT NULL AND version IN (SELECT unnest($versions))
    GROUP BY 1 ORDER BY last DESC
"""


def reset_if_another_model_answers(workspace: Workspace, judge: Judge[Any]) -> bool:
    """`judge` may be a probe, whose calls speak for the judge that it copies."""
    original = judge.probed or judge
    with workspace.snapshot() as snapshot:
        versions = [judge.version, *versions_asking_alike(snapshot, original)]
        with snapshot.narrowed(Scope(versions=versions)):
            models = snapshot.rows(_MODELS, versions=versions)
    if len(models) < 2:
        return False
    new, old = models[:2]
    reason = Reason(Why.ANOTHER_MODEL_ANSWERS, new=new["answered_by"], model=judge.model, old=old["answered_by"])
    reset(workspace, original, reason, old["last"])
    return True


def reset(workspace: Workspace, judge: Judge[Any], cause: Reason, until: datetime) -> None:
    """Also resets whatever is built on its verdicts."""
    reason, recorded_at = words(cause), now()
    with workspace.snapshot() as snapshot:
        limits = dict.fromkeys(versions_asking_alike(snapshot, judge), until)
        links = [(one.version, member.version) for one in read_versions(snapshot) for member in one.members]
    while outer := {version for version, member in links if member in limits} - limits.keys():
        limits |= dict.fromkeys(outer, recorded_at)
    workspace.store.add(
        [
            ResetRow(version=version, until=limit, reason=reason, recorded_at=recorded_at)
            for version, limit in limits.items()
        ]
    )
    warn(f"{reason} The earlier verdicts of {judge.name} are kept, and not reused. Run `judgeflow revalidate`.")
