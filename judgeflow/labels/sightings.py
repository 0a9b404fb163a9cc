"""Who has been shown a verdict on which trace, so that a label that they give afterwards is marked."""

from collections.abc import Collection

from judgeflow.labels.names import person
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.rows import SightingRow
from judgeflow.store.labels import read_sighted
from judgeflow.store.snapshot import Snapshot


def record_sightings(workspace: Workspace, trace_ids: Collection[str], name: str, browser: str) -> None:
    """Someone who has given no name yet is known by their browser."""
    viewer = _as_person(name) if name else _as_browser(browser)
    with workspace.snapshot() as snapshot:
        unseen = set(trace_ids) - read_sighted(snapshot, [viewer], trace_ids)
    workspace.store.add([SightingRow(trace_id=trace_id, viewer=viewer) for trace_id in sorted(unseen)])


def has_seen_verdict(snapshot: Snapshot, trace_id: str, name: str, browser: str) -> bool:
    return bool(read_sighted(snapshot, [_as_person(name), _as_browser(browser)], [trace_id]))


def _as_person(name: str) -> str:
    return f"person {person(name)}"


def _as_browser(browser: str) -> str:
    return f"browser {browser}"
