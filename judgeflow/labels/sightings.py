"""Who has been shown a verdict on which trace, so that a label that they give afterwards is marked."""

from collections.abc import Collection

from judgeflow.labels.names import person
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.rows import SightingRow
from judgeflow.sql import ids_table
from judgeflow.store.labels import read_sightings
from judgeflow.store.snapshot import Snapshot


def record_sightings(workspace: Workspace, trace_ids: Collection[str], name: str, browser: str) -> None:
    """Under the browser too, since its user may have given no name yet, or may change it."""
    viewers = [_as_browser(browser), *([_as_person(name)] if name else [])]
    with workspace.snapshot() as snapshot:
        seen = read_sightings(snapshot, viewers, trace_ids)
    unseen = {(trace_id, viewer) for trace_id in trace_ids for viewer in viewers} - seen
    workspace.store.add([SightingRow(trace_id=trace_id, viewer=viewer) for trace_id, viewer in sorted(unseen)])


def record_seen_in_tools(workspace: Workspace, answers: Collection[tuple[str, str]]) -> None:
    """For pairs of a trace and an annotator from a tracing tool, which shows the verdicts that were pushed to it."""
    with workspace.snapshot() as snapshot:
        snapshot.register("answered", ids_table({trace_id for trace_id, _ in answers}))
        shown = set(snapshot.column("SELECT trace_id FROM pushes SEMI JOIN answered USING (trace_id)"))
    workspace.store.add([SightingRow(trace_id=one, viewer=_as_person(name)) for one, name in answers if one in shown])


def name_browser(workspace: Workspace, browser: str, name: str) -> None:
    """What it has shown, this person has seen."""
    with workspace.snapshot() as snapshot:
        trace_ids = [row.trace_id for row in snapshot.read(SightingRow, viewer=_as_browser(browser))]
    record_sightings(workspace, trace_ids, name, browser)


def has_seen_verdict(snapshot: Snapshot, trace_id: str, name: str, browser: str) -> bool:
    return bool(read_sightings(snapshot, [_as_person(name), _as_browser(browser)], [trace_id]))


def seen_among(snapshot: Snapshot, answers: Collection[tuple[str, str]]) -> set[tuple[str, str]]:
    """Those pairs of a trace and an annotator where that person was shown a verdict on it."""
    seen = read_sightings(snapshot, {_as_person(name) for _, name in answers}, {trace_id for trace_id, _ in answers})
    return {(trace_id, name) for trace_id, name in answers if (trace_id, _as_person(name)) in seen}


def _as_person(name: str) -> str:
    return f"person {person(name)}"


def _as_browser(browser: str) -> str:
    return f"browser {browser}"
