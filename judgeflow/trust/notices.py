"""Telling people, once for each change of state. A notice holds a cause and a command, and no trace text."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from uuid import uuid4

from judgeflow.errors import JudgeflowError
from judgeflow.progress import warn
from judgeflow.project.workspace import Workspace
from judgeflow.render import notices as texts
from judgeflow.schemas.decisions import Action, NextStep
from judgeflow.schemas.rows import DriftCheckRow, NoticeRow
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.store import retried
from judgeflow.trust.advice import sample_new
from judgeflow.trust.status import statuses

_ON_BRANCH = " on branch "


@dataclass(frozen=True)
class State:
    """`text` is what to say on entering the state, if anything."""

    subject: str
    state: str
    text: str | None = None


def run_state(title: str, error: BaseException | None) -> State:
    if error is None:
        return State(f"run {title}", "ok")
    cause = error.headline if isinstance(error, JudgeflowError) else type(error).__name__
    return State(f"run {title}", "failed", texts.run_failed(title, cause))


def send_notices(workspace: Workspace, more: Sequence[State] = (), revalidated: Collection[str] = ()) -> None:
    """While serving, a lapse that is about to be revalidated waits for the outcome, so that one edit is one notice."""
    try:
        if workspace.config.notifications:
            _notify(workspace, more, revalidated)
    except JudgeflowError as error:  # never the reason that a run fails
        warn(f"no notification was sent. {error}")


@retried
def _notify(workspace: Workspace, more: Sequence[State], revalidated: Collection[str]) -> None:
    automatic = workspace.store.locks.is_serving() and workspace.config.revalidate_on_change
    with workspace.editing(NoticeRow) as snapshot:
        stored = snapshot.read(NoticeRow)
        branch = _branch_mark(workspace)
        last = {row.subject: row for row in stored if row.target is None and _is_for(row.subject or "", branch)}
        was = {subject: row.state for subject, row in last.items()}
        states = [
            *_trust(snapshot, workspace, was, automatic, revalidated, branch),
            *_drift(snapshot),
            *_samples(snapshot),
            *more,
        ]
        changes = [NoticeRow(notice_id=uuid4().hex, **vars(one)) for one in states if was.get(one.subject) != one.state]
        snapshot.add(changes)
        last |= {row.subject: row for row in changes}
        delivered = {(row.notice_id, row.target) for row in stored}
        for target in (notification.url_env for notification in workspace.config.notifications):
            waiting = {
                row.notice_id: row.text
                for row in last.values()
                if row.text and (row.notice_id, target) not in delivered
            }
            if waiting and _send(target, f"judgeflow: {workspace.root.name}", "\n\n".join(waiting.values())):
                workspace.store.add([NoticeRow(notice_id=notice_id, target=target) for notice_id in waiting])


def _branch_mark(workspace: Workspace) -> str:
    """In a shared store, a grader can be trusted on one branch and lapsed on another. Neither is a change."""
    return f"{_ON_BRANCH}{workspace.branch()}" if workspace.store.location.is_shared else ""


def _is_for(subject: str, branch: str) -> bool:
    return _ON_BRANCH not in subject or (bool(branch) and subject.endswith(branch))


def _trust(
    snapshot: Snapshot,
    workspace: Workspace,
    last: Mapping[str | None, str | None],
    automatic: bool,
    revalidated: Collection[str],
    branch: str,
) -> Iterator[State]:
    for status in statuses(snapshot, workspace):
        is_due = status.step.action is Action.REVALIDATE and f"{status.grader}@{status.version}" not in revalidated
        if status.version is None or not status.needs_trust or (automatic and is_due):
            continue
        subject = f"trust {status.grader}{branch}"
        was, _, _ = (last.get(subject) or "").partition(" ")  # the trust, and then the version
        if status.trust == "trusted":
            is_regained = was in ("lapsed", "rejected", "insufficient")
            yield State(subject, "trusted", texts.trust_changed(status) if is_regained else None)
        elif status.trust in ("lapsed", "rejected") or was not in ("", "unvalidated"):
            yield State(subject, f"{status.trust} {status.version}", texts.trust_changed(status))


def _drift(snapshot: Snapshot) -> Iterator[State]:
    latest = {(row.grader, row.dataset, row.check_name): row for row in snapshot.read(DriftCheckRow)}
    for (grader, dataset, name), check in latest.items():
        step = (
            NextStep(Action.STATUS)
            if name == "judge" or check.status == "alarm"
            else sample_new(snapshot, dataset, check.criterion)
        )
        is_news = check.status in ("warning", "alarm") or (name, check.status) == ("agreement", "waiting_for_labels")
        yield State(
            f"drift {grader} {dataset} {name}", check.status, texts.drift_found(check, step) if is_news else None
        )


def _samples(snapshot: Snapshot) -> Iterator[State]:
    query = """
        SELECT s."sample", dataset, count(*) - count(l.outcome) AS wanted
        FROM samples s LEFT JOIN labels l USING (trace_id, criterion) GROUP BY ALL
    """
    for row in snapshot.rows(query):
        subject = f"sample {row['sample']}"
        yield State(subject, "wanted", texts.labels_wanted(**row)) if row["wanted"] else State(subject, "labelled")


def _send(variable: str, title: str, body: str) -> bool:
    import apprise

    sender = apprise.Apprise()
    if not os.environ.get(variable) or not sender.add(os.environ[variable]):
        problem = "is not set to an Apprise URL"
    elif sender.notify(title=title, body=body, body_format=apprise.NotifyFormat.TEXT):
        return True
    else:
        problem = "names a service that did not take it"
    warn(f"a notification was not delivered: {variable} {problem}. The next run tries again.")
    return False
