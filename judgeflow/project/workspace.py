"""A project's files together with its store."""

import os
import subprocess
from collections.abc import Collection
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

from judgeflow.errors import JudgeflowError
from judgeflow.project.files import read_text
from judgeflow.project.folder import CONFIG_FILE, ProjectFolder
from judgeflow.project.lock_file import LockReading
from judgeflow.schemas.graders import Example
from judgeflow.schemas.lock import LockedVersion
from judgeflow.schemas.project import ProjectConfig
from judgeflow.schemas.records import Trace
from judgeflow.schemas.rows import ForgottenRow, GraderRow
from judgeflow.sql import ids_table
from judgeflow.store.calibrations import read_calibrations
from judgeflow.store.folder import StoreFolder
from judgeflow.store.location import STORE_FOLDER, Location, published_name
from judgeflow.store.media import read_recording
from judgeflow.store.redaction import Redactor
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.store import Store, open_folder
from judgeflow.store.traces import among, read_revisions


class Workspace(ProjectFolder):
    """With `published_at`, the files are an unpacked copy of those at that URL, and `sharing` is their store."""

    def __init__(
        self, folder: str | os.PathLike[str], sharing: StoreFolder | None = None, published_at: str | None = None
    ) -> None:
        super().__init__(folder)
        self.address, self._published_at = published_at or str(self.root), published_at
        self.replacing_locked: set[str] = set()  # the graders whose certificates from another store it may replace
        self.lock = LockReading(self.root)
        self.store = self._open_store(sharing)

    def reread(self) -> "Workspace":
        """The files as they are now, with the same cache of the store."""
        workspace = Workspace(self.root, self.store.folder, self._published_at)
        workspace.replacing_locked = self.replacing_locked
        return workspace

    def store_at(self, location: Location) -> Store:
        lease = self._store_settings.lease_seconds
        return self._with_privacy(open_folder(location, self.root / STORE_FOLDER, lease))

    def branch(self) -> str:
        """The name that the files were published under, or their git branch. Empty if they have neither."""
        if self._published_at:
            return published_name(self._published_at)
        try:
            asked = subprocess.run(["git", "branch", "--show-current"], cwd=self.root, capture_output=True, check=False)
        except OSError:
            return ""
        return asked.stdout.decode(errors="replace").strip()

    def snapshot(self) -> AbstractContextManager[Snapshot]:
        return self.store.snapshot(self.current_rules())

    def editing(self, row_type: type[Any]) -> AbstractContextManager[Snapshot]:
        return self.store.editing(row_type, self.current_rules())

    def locked_elsewhere(self, snapshot: Snapshot, name: str) -> dict[str, LockedVersion]:
        """The grader's entries in judgeflow.lock, if another store wrote them. They then speak for it here too."""
        if self.lock.text is None or name in self.replacing_locked:
            return {}
        calibrations = snapshot.once(read_calibrations)
        if self.lock.is_damaged and f'"{name}"' in self.lock.text and self.lock.names_other_certificates(calibrations):
            raise self.lock.damage()
        return self.lock.of_another_store(name, calibrations)

    def locked_examples(self, judge: str, wanted: int | list[str]) -> list[str] | None:
        graders = self.lock.content.graders if judge not in self.replacing_locked else {}
        for name in sorted(graders, key=lambda name: name != judge):
            shown = [entry.examples.get(judge, {}) for entry in reversed(graders[name].values())]
            if hashes := next((one["hashes"] for one in shown if one.get("wanted") == wanted), None):
                with self.store.snapshot() as snapshot:
                    return list(hashes) if self.locked_elsewhere(snapshot, name) else None
        return None

    def is_of_another_branch(self, grader: str, version: str) -> bool:
        lock = self.lock.content
        had = {*lock.certified.get(grader, ()), *lock.graders.get(grader, ())}
        return self.store.location.is_shared and grader in lock.certified and version not in had

    def stored_versions(self, grader: str | None) -> list[GraderRow]:
        with self.store.snapshot() as snapshot:
            return snapshot.read(GraderRow) if grader is None else snapshot.read(GraderRow, grader=grader)

    def possible_examples(self, criterion: str) -> list[tuple[Example, str | None]]:
        # Earliest batch first, and within it fails and passes in turn. Versions of the first release rest on this.
        with self.snapshot() as snapshot:
            query = f"""
                SELECT l.trace_id, l.content_hash, l.outcome, l.category, l.note, l.split
                FROM {snapshot.whole_labels()} l LEFT JOIN splits s USING (trace_id) WHERE l.criterion = $criterion
                ORDER BY s.assigned_at,
                    row_number() OVER (PARTITION BY s.assigned_at, l.split, l.outcome ORDER BY s.position),
                    l.outcome
            """
            return [(Example(**row), row["split"]) for row in snapshot.rows(query, criterion=criterion)]

    def example_traces(self, trace_ids: Collection[str]) -> list[Trace]:
        with self.store.snapshot() as snapshot:
            return read_revisions(snapshot, trace_ids)

    def recording(self, stored_as: str) -> bytes:
        return read_recording(self.store.folder, stored_as)

    def redacted(self, text: str) -> str:
        return Redactor(self.store.privacy).text(text) or ""

    def tasks_of(self, trace_ids: Collection[str]) -> dict[str, str]:
        query = """
            SELECT trace_id, coalesce("group", md5(input), trace_id) AS task
            FROM traces SEMI JOIN asked USING (trace_id)
        """
        with self.store.snapshot() as snapshot:
            snapshot.register("asked", ids_table(trace_ids))
            with among(snapshot, "asked"):
                return {row["trace_id"]: row["task"] for row in snapshot.rows(query)}

    def forgotten_among(self, trace_ids: Collection[str]) -> list[str]:
        with self.store.snapshot() as snapshot:
            if not snapshot.has(ForgottenRow):
                return []
            snapshot.register("asked_about", ids_table(trace_ids))
            return snapshot.column("SELECT trace_id FROM forgotten SEMI JOIN asked_about USING (trace_id)")

    @cached_property
    def _store_settings(self) -> ProjectConfig:
        """A mistake elsewhere in the file stops only the commands that need that setting."""
        try:
            return self.config
        except JudgeflowError:
            if any("store" in line.partition("#")[0] for line in read_text(self.root / CONFIG_FILE).splitlines()):
                raise
            return ProjectConfig()

    def _open_store(self, sharing: StoreFolder | None) -> Store:
        try:
            location = Location.of(self._store_settings.store or STORE_FOLDER, self.root)
        except JudgeflowError:
            if sharing is None:
                raise
            location = sharing.location  # the file is being edited
        if sharing and (self._published_at or sharing.location == location):
            return self._with_privacy(sharing)
        return self.store_at(location)

    def _with_privacy(self, folder: StoreFolder) -> Store:
        # Not `self`: the store's databases would then stay open until the garbage collector found the cycle.
        return Store(folder, ProjectFolder(self.root))
