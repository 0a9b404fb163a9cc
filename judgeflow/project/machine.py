"""This machine's own state for a project. It lies beside the store's tables, and is no part of them."""

import json
import secrets
from datetime import UTC, datetime
from pathlib import Path

from judgeflow.project.workspace import Workspace
from judgeflow.sql import Row
from judgeflow.store.atomic import replace_file


class Machine:
    def __init__(self, workspace: Workspace) -> None:
        self._store = workspace.store
        self._address = self._store.path / "served-at"
        self._alive = self._store.path / "last-served"
        self._seen = self._store.path / "graders-seen.json"

    def prefect_home(self) -> Path:
        return self._store.local_folder("prefect")

    def served_at(self) -> str | None:
        """The Prefect server of a `serve` that is running now."""
        return self._address.read_text() if self._address.exists() and self._store.locks.is_serving() else None

    def set_served_at(self, url: str | None) -> None:
        if url:
            replace_file(self._address, url)
        else:
            self._address.unlink(missing_ok=True)

    def last_served(self) -> datetime | None:
        return datetime.fromtimestamp(self._alive.stat().st_mtime, UTC) if self._alive.exists() else None

    def mark_serving(self) -> None:
        self._alive.touch()

    def graders_seen(self) -> dict[str, Row]:
        seen: dict[str, Row] = json.loads(self._seen.read_text()) if self._seen.exists() else {}
        return seen

    def set_graders_seen(self, seen: dict[str, Row]) -> None:
        replace_file(self._seen, json.dumps(seen))

    def review_token(self) -> str:
        """The same after a restart, so that an open page can still save what was typed into it."""
        path = self._store.local_folder("review") / "token"
        with self._store.locks.making_token():
            path.touch(mode=0o600)
            if not path.read_text():
                path.write_text(secrets.token_urlsafe(24))
        return path.read_text()
