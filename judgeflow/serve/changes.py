"""Noticing that a grader is no longer the one that was last seen, even across a restart."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from judgeflow.digest import digest
from judgeflow.errors import JudgeflowError
from judgeflow.graders.load import load_grader
from judgeflow.progress import warn
from judgeflow.project.sources import NOT_SOURCE
from judgeflow.project.workspace import CONFIG_FILE, Workspace
from judgeflow.sql import Connection, Row, count
from judgeflow.trust.history import History
from judgeflow.trust.revalidation import stacks_needing_trust
from judgeflow.trust.status import status_of

_SEEN = "graders-seen.json"


@dataclass(frozen=True)
class Change:
    grader: str
    old_version: str
    new_version: str
    changed: list[str]


def signature(workspace: Workspace) -> str:
    """Cheap to take, and different after anything that could change a grader."""
    root, stamps = workspace.root, []
    for path in [root / CONFIG_FILE, *(root / "graders").rglob("*"), *(root / "criteria").rglob("*")]:
        with suppress(OSError):  # an editor's temporary file
            if not set(path.parts) & set(NOT_SOURCE):
                stamps.append([str(path), path.stat().st_mtime_ns, path.stat().st_size])
    return digest([sorted(stamps), [workspace.store.last_write(table) for table in ("labels", "resets")]])


def find_changes(workspace: Workspace) -> Iterator[Change]:
    """A change counts as seen only once the caller has taken it. A file that cannot be read keeps its last state."""
    path = workspace.store.folder / _SEEN
    seen: dict[str, Row] = json.loads(path.read_text()) if path.exists() else {}
    with workspace.connect() as connection:
        for name in workspace.grader_names():
            try:
                state, change = _look(connection, workspace, name, seen.get(name))
            except JudgeflowError as error:
                warn(f"{error} Waiting for the next save.")
                continue
            if change:
                yield change
            seen[name] = state
            path.with_suffix(".new").write_text(json.dumps(seen))
            path.with_suffix(".new").replace(path)


def _look(connection: Connection, workspace: Workspace, name: str, before: Row | None) -> tuple[Row, Change | None]:
    grader = load_grader(workspace, name)
    history, status = History(connection, grader), status_of(connection, workspace, grader)
    # A stack is revalidated with the member that changed, so only its own parts count here.
    parts = {part: value for part, value in grader.parts.items() if not part.startswith("member ")}
    state: Row = {
        "version": grader.version,
        "parts": {**parts, "rule": history.rule_hash},
        "reset": str(history.reset.moment) if history.reset and not grader.members else None,
        "labelled": count(
            connection, "labels WHERE criterion = $name AND rule_is_current", name=grader.config.criterion
        ),
    }
    if before is None:
        last = history.last_passed()
        old, changed = last.result.version if last else "", status.changed if "revalidate" in status.next else []
    else:
        old, now = before["version"], state["parts"]
        changed = [part for part in {**now, **before["parts"]} if now.get(part) != before["parts"].get(part)]
        if not changed and state["reset"] and state["reset"] != before["reset"]:
            changed = ["model"]
        if not changed and state["labelled"] != before["labelled"] and "rule" in status.changed:
            changed = status.changed  # the labels that a changed rule was waiting for
    matters = changed and (grader.needs_trust or stacks_needing_trust(workspace, name))
    return state, Change(name, old, grader.version, changed) if matters else None
