"""Noticing that a grader is no longer the one that was last seen, even across a restart."""

from collections.abc import Iterator
from dataclasses import dataclass

from judgeflow.digest import digest
from judgeflow.errors import JudgeflowError
from judgeflow.graders.load import load_grader
from judgeflow.progress import warn
from judgeflow.project.machine import Machine
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.decisions import Action
from judgeflow.schemas.rows import LabelRow, ResetRow
from judgeflow.sql import Row
from judgeflow.store.snapshot import Snapshot
from judgeflow.trust.history import read_history
from judgeflow.trust.revalidation import stacks_needing_trust
from judgeflow.trust.standing import changed_parts
from judgeflow.trust.status import status_of


@dataclass(frozen=True)
class GraderChange:
    grader: str
    old_version: str
    new_version: str
    changed: list[str]


def signature(workspace: Workspace) -> str:
    """Cheap to take, and different after an edit in the project's folders, a label or a reset."""
    return digest([workspace.files_stamp(), workspace.store.last_change(LabelRow, ResetRow)])


def find_changes(workspace: Workspace) -> Iterator[GraderChange]:
    """A change counts as seen only once the caller has taken it. A file that cannot be read keeps its last state."""
    machine = Machine(workspace)
    seen = machine.graders_seen()
    with workspace.snapshot() as snapshot:
        for name in workspace.grader_names():
            try:
                state, change = _look(snapshot, workspace, name, seen.get(name))
            except JudgeflowError as error:
                warn(f"{error} Waiting for the next save.")
                continue
            if change:
                yield change
            seen[name] = state
            machine.set_graders_seen(seen)


def _look(snapshot: Snapshot, workspace: Workspace, name: str, before: Row | None) -> tuple[Row, GraderChange | None]:
    grader = load_grader(workspace, name)
    history, status = read_history(snapshot, grader), status_of(snapshot, workspace, grader)
    # A stack is revalidated with the member that changed, so only its own parts count here.
    parts = {part: value for part, value in grader.parts.items() if not part.startswith("member ")}
    state: Row = {
        "version": grader.version,
        "parts": {**parts, "rule": history.identity.rule_hash},
        "reset": str(history.reset.moment) if history.reset and not grader.members else None,
        "labelled": snapshot.count("labels WHERE criterion = $name AND rule_is_current", name=grader.config.criterion),
    }
    if before is None:
        last = history.last_passed()
        old = last.result.version if last else ""
        changed = status.changed if status.step.action is Action.REVALIDATE else []
    else:
        old, changed = before["version"], changed_parts(before["parts"], state["parts"])
        if not changed and state["reset"] and state["reset"] != before["reset"]:
            changed = ["model"]
        if not changed and state["labelled"] != before["labelled"] and "rule" in status.changed:
            changed = status.changed  # the labels that a changed rule was waiting for
    matters = changed and (grader.needs_trust or stacks_needing_trust(workspace, name))
    return state, GraderChange(name, old, grader.version, changed) if matters else None
