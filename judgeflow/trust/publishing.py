"""Showing each grader's present version and trust: in the views, the catalog file and judgeflow.lock."""

from collections.abc import Sequence
from contextlib import suppress

from judgeflow import sql
from judgeflow.digest import digest
from judgeflow.engine.selection import Selection
from judgeflow.errors import CannotWrite, JudgeflowError, writing_to
from judgeflow.graders.load import load_grader
from judgeflow.progress import warn
from judgeflow.project.folder import CONFIG_FILE
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.lock import LOCK_FILE
from judgeflow.schemas.results import GraderStatus
from judgeflow.schemas.rows import CurrentTrust, CurrentVersion
from judgeflow.store.catalog import catalog_stamp, set_catalog_stamp, write_catalog
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.store import retried
from judgeflow.trust.status import checked_statuses, graders_in_use, statuses


def open_views(snapshot: Snapshot, workspace: Workspace, *, lazily: bool) -> sql.Connection:
    """A DuckDB of its own, for a user's SQL. Working out trust is slow, so `lazily` does it only if a query asks."""

    # Each takes its own snapshot, since DuckDB may call them on two threads at once.
    def versions() -> list[CurrentVersion]:
        with workspace.snapshot() as own:
            names = graders_in_use(own, workspace)
        found = []
        for name in names:
            with suppress(JudgeflowError):  # `status` reports a broken file
                found.append(CurrentVersion(grader=name, version=load_grader(workspace, name).version))
        return found

    def trust() -> list[CurrentTrust]:
        with workspace.snapshot() as own:
            return [_as_row(status) for status in statuses(own, workspace)]

    return snapshot.connect(versions, trust, lazily=lazily)


def with_present_graders(workspace: Workspace, selection: Selection) -> Selection:
    """So that a user's condition finds the rows that it would in `judgeflow sql`."""
    if not selection.has_subquery:
        return selection
    with workspace.snapshot() as snapshot:
        found = statuses(snapshot, workspace)
    return selection.model_copy(update={"graders": tuple(_as_rows(found))})


@retried
def publish(workspace: Workspace) -> None:
    """After a write, or after an edit or a move of the project, which change the views too."""
    with workspace.store.locks.publishing():
        written = workspace.store.last_change()  # first, so that a commit in between is not taken as published
        with workspace.snapshot() as snapshot:
            found = statuses(snapshot, workspace)
        _publish_if_outdated(workspace, found, written)


@retried
def published_statuses(workspace: Workspace) -> list[GraderStatus]:
    """`checked_statuses`, published on the way."""
    if not workspace.store.exists:
        return checked_statuses(workspace)
    with workspace.store.locks.publishing():
        written, found = workspace.store.last_change(), checked_statuses(workspace)
        _publish_if_outdated(workspace, found, written)
    return found


def _publish_if_outdated(workspace: Workspace, found: Sequence[GraderStatus], written: str) -> None:
    if catalog_stamp(workspace.store) == _stamp(workspace, found, written):
        return
    from judgeflow.trust.lock import write_lock  # with every kind of judge, which `status` may not need

    try:
        with writing_to(workspace.store.path):
            write_catalog(workspace.store, [*workspace.current_rules(), *_as_rows(found)])
            with suppress(JudgeflowError):  # a broken judgeflow.yaml is reported by the commands that use it
                write_lock(workspace)
            set_catalog_stamp(workspace.store, _stamp(workspace, found, written))
    except CannotWrite as error:
        warn(f"the catalog and {LOCK_FILE} may be out of date. {error}")


def _stamp(workspace: Workspace, found: Sequence[GraderStatus], written: str) -> str:
    files = [path.stat().st_mtime_ns for name in (LOCK_FILE, CONFIG_FILE) if (path := workspace.root / name).exists()]
    rules = [vars(rule) for rule in workspace.current_rules()]
    return digest([str(workspace.root), rules, files, written, [status.model_dump_json() for status in found]])


def _as_rows(found: Sequence[GraderStatus]) -> list[CurrentVersion | CurrentTrust]:
    versions = [CurrentVersion(grader=status.grader, version=status.version) for status in found if status.version]
    return [*versions, *map(_as_row, found)]


def _as_row(status: GraderStatus) -> CurrentTrust:
    return CurrentTrust(**status.model_dump(exclude={"criterion"}))
