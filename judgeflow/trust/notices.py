"""Telling people, once for each change of state. A notice holds a cause and a command, and no trace text."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from uuid import uuid4

from judgeflow.errors import counted, shorten
from judgeflow.progress import warn
from judgeflow.project.workspace import Workspace
from judgeflow.sql import Connection, Row, rows
from judgeflow.store.tables import now
from judgeflow.trust.advice import draw_sample
from judgeflow.trust.status import statuses

_BAD = ("lapsed", "rejected")


@dataclass(frozen=True)
class State:
    """`text` is what to say on entering the state, if anything."""

    subject: str
    state: str
    text: str | None = None


def run_state(title: str, error: BaseException | None) -> State:
    if error is None:
        return State(f"run {title}", "ok")
    # Later lines, and what an API said, can quote a trace.
    cause = (
        shorten(str(error).partition("\n")[0].partition(" (")[0], 200)
        if hasattr(error, "exit_code")
        else type(error).__name__
    )
    return State(f"run {title}", "failed", f"The run {title} failed: {cause}\nNext: read its log in the Prefect UI.")


def notify(workspace: Workspace, more: Sequence[State] = (), revalidated: Collection[str] = ()) -> None:
    """While serving, a lapse that is about to be revalidated waits for the outcome, so that one edit is one notice."""
    if not (targets := [target.url_env for target in workspace.config.notifications]):
        return
    automatic = workspace.store.is_locked("serve") and workspace.config.revalidate_on_change
    with workspace.store.lock("notices"), workspace.connect() as connection:
        stored = rows(connection, "FROM stored.notices ORDER BY recorded_at")
        last = {row["subject"]: row for row in stored if row["target"] is None}
        states = [
            *_trust(connection, workspace, last, automatic, revalidated),
            *_drift(connection),
            *_samples(connection),
            *more,
        ]
        changes = [
            {**vars(state), "notice_id": uuid4().hex, "recorded_at": now()}
            for state in states
            if last.get(state.subject, {}).get("state") != state.state
        ]
        workspace.store.append("notices", changes)
        notices = [row for row in (last | {row["subject"]: row for row in changes}).values() if row["text"]]
        delivered = {(row["notice_id"], row["target"]) for row in stored}
        for target in targets:
            waiting = [row for row in notices if (row["notice_id"], target) not in delivered]
            if waiting and _send(
                target, f"judgeflow: {workspace.root.name}", "\n\n".join(row["text"] for row in waiting)
            ):
                sent = [{"notice_id": row["notice_id"], "target": target, "recorded_at": now()} for row in waiting]
                workspace.store.append("notices", sent)


def _trust(
    connection: Connection, workspace: Workspace, last: dict[str, Row], automatic: bool, revalidated: Collection[str]
) -> Iterator[State]:
    for status in statuses(connection, workspace)[0]:
        is_awaited = (
            automatic and "revalidate" in status.next and f"{status.grader}@{status.version}" not in revalidated
        )
        if status.version is None or not status.needs_trust or is_awaited:
            continue
        subject, said = f"trust {status.grader}", f"{status.reason}\nNext: {status.next}"
        was = last.get(subject, {}).get("state", "")
        if status.trust == "trusted":
            regained = was.startswith((*_BAD, "insufficient "))
            yield State(subject, "trusted", f"{status.grader} is trusted again. {said}" if regained else None)
        elif status.trust in _BAD or was.startswith(("trusted", *_BAD, "insufficient ")):
            yield State(subject, f"{status.trust} {status.version}", f"{status.grader} is {status.trust}. {said}")


def _drift(connection: Connection) -> Iterator[State]:
    latest = "SELECT DISTINCT ON (grader, dataset, check_name) * FROM stored.drift_checks ORDER BY checked_at DESC"
    for check in rows(connection, latest):
        name, status = check["check_name"], check["status"]
        title = "Labels wanted" if status == "waiting_for_labels" else f"Drift {status} ({name})"
        command = "judgeflow status" if name == "judge" else draw_sample(check["dataset"], check["criterion"])
        text = f"{title} for {check['grader']} on {check['dataset']}. {check['reason']}\nNext: {command}"
        is_news = status in ("warning", "alarm") or (name, status) == ("agreement", "waiting_for_labels")
        yield State(f"drift {check['grader']} {check['dataset']} {name}", status, text if is_news else None)


def _samples(connection: Connection) -> Iterator[State]:
    query = """
        SELECT s."sample", dataset, count(*) - count(l.outcome) AS wanted
        FROM samples s LEFT JOIN labels l USING (trace_id, criterion) GROUP BY ALL
    """
    for row in rows(connection, query):
        name = row["sample"]
        text = (
            f"Labels wanted: {counted(row['wanted'], 'trace')} of {row['dataset']}, in sample {name}.\n"
            f"Next: judgeflow review --sample {name}"
        )
        yield State(f"sample {name}", "wanted", text) if row["wanted"] else State(f"sample {name}", "labelled")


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
