"""Setting verdicts aside when the judge behind a version has changed."""

from collections.abc import Sequence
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
from judgeflow.sql import Row
from judgeflow.store.graders import read_versions
from judgeflow.store.scope import Scope
from judgeflow.store.snapshot import Snapshot

_MODELS = """
    SELECT answered_by, max(graded_at) AS last FROM verdict_history
    WHERE NOT before_judge_changed AND answered_by IS NOT NULL AND version IN (SELECT unnest($versions))
    GROUP BY 1 ORDER BY last DESC
"""


def reset_if_another_model_answers(workspace: Workspace, judge: Judge[Any]) -> bool:
    """`judge` may be a probe, whose calls speak for the judge that it copies."""
    original = judge.probed or judge
    with workspace.snapshot() as snapshot:
        models = _models(snapshot, [judge.version, *versions_asking_alike(snapshot, original)])
    if len(models) < 2:
        return False
    _reset_for(workspace, original, *models[:2])
    return True


def reset_those_of_an_earlier_model(workspace: Workspace, judges: Sequence[Judge[Any]]) -> bool:
    """For versions of one judge that are being compared. One whose verdicts were all stored has not met the change."""
    with workspace.snapshot() as snapshot:
        answered = [(judge, found[0]) for judge in judges if (found := _models(snapshot, [judge.version]))]
    newest = max((model for _, model in answered), key=lambda model: model["last"], default={})
    earlier = [(judge, model) for judge, model in answered if model["answered_by"] != newest["answered_by"]]
    for judge, model in earlier:
        _reset_for(workspace, judge, newest, model)
    return bool(earlier)


def answering_model(snapshot: Snapshot, judge: Judge[Any]) -> str | None:
    """The one that gave this version's latest verdict."""
    return next((model["answered_by"] for model in _models(snapshot, [judge.version])), None)


def _models(snapshot: Snapshot, versions: list[str]) -> list[Row]:
    with snapshot.narrowed(Scope(versions=versions)):
        return snapshot.rows(_MODELS, versions=versions)


def _reset_for(workspace: Workspace, judge: Judge[Any], new: Row, old: Row) -> None:
    reason = Reason(Why.ANOTHER_MODEL_ANSWERS, new=new["answered_by"], model=judge.model, old=old["answered_by"])
    reset(workspace, judge, reason, old["last"])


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
