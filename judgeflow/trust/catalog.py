"""The views with each grader's present version and trust in them."""

from collections.abc import Sequence
from contextlib import suppress

import duckdb

from judgeflow.digest import digest
from judgeflow.errors import CannotWrite, JudgeflowError
from judgeflow.progress import warn
from judgeflow.project.workspace import CONFIG_FILE, Workspace
from judgeflow.schemas.lock import LOCK_FILE
from judgeflow.schemas.results import GraderStatus
from judgeflow.schemas.tables import TABLES
from judgeflow.sql import Connection, Row, open_duckdb
from judgeflow.store.tables import now
from judgeflow.store.views import CATALOG, define, set_trust, write_catalog
from judgeflow.trust.status import statuses

_STAMP = "catalog-stamp"


def connect(workspace: Workspace) -> Connection:
    """A DuckDB of its own, for a user's SQL."""
    connection = open_duckdb()
    define(connection, workspace.store, workspace.current_rules())
    set_trust(connection, _as_rows(statuses(connection, workspace)[0]))
    return connection


def publish_catalog(workspace: Workspace) -> None:
    """Bring the catalog file, which stock DuckDB clients open, up to date."""
    with workspace.connect() as connection:
        found, _ = statuses(connection, workspace)
    publish_if_outdated(workspace, found)


def publish_if_outdated(workspace: Workspace, found: Sequence[GraderStatus]) -> None:
    """After a write, or after an edit or a move of the project, which change the views too."""
    stamp = workspace.store.folder / _STAMP
    if not (stamp.exists() and (workspace.store.folder / CATALOG).exists()) or stamp.read_text() != _stamp(
        workspace, found, _written(workspace)
    ):
        _publish(workspace, found)


def _publish(workspace: Workspace, found: Sequence[GraderStatus]) -> None:
    from judgeflow.trust.lock import write_lock  # with every kind of judge, which `status` may not need

    written = _written(workspace)  # before the catalog, so that a commit in between is not taken as published
    try:
        write_catalog(workspace.store, workspace.current_rules(), _as_rows(found))
        with suppress(JudgeflowError):  # a broken judgeflow.yaml is reported by the commands that use it
            write_lock(workspace)
        (workspace.store.folder / _STAMP).write_text(_stamp(workspace, found, written))
    except (OSError, duckdb.OperationalError, duckdb.FatalException) as error:
        warn(f"the catalog and {LOCK_FILE} may be out of date. {CannotWrite(workspace.store.folder, error)}")


def _written(workspace: Workspace) -> list[str]:
    return [workspace.store.last_write(table) for table in TABLES]


def _stamp(workspace: Workspace, found: Sequence[GraderStatus], written: list[str]) -> str:
    files = [path.stat().st_mtime_ns for name in (LOCK_FILE, CONFIG_FILE) if (path := workspace.root / name).exists()]
    return digest(
        [str(workspace.root), workspace.current_rules(), files, written, [status.model_dump_json() for status in found]]
    )


def _as_rows(found: Sequence[GraderStatus]) -> list[Row]:
    return [{**dict(status), "checked_at": now()} for status in found]
