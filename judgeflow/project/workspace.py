"""A project's files together with its store."""

import os
from collections.abc import Collection
from contextlib import AbstractContextManager
from typing import Any

from judgeflow.project.folder import ProjectFolder
from judgeflow.schemas.graders import Example
from judgeflow.schemas.records import Trace
from judgeflow.schemas.rows import GraderRow
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.store import Store
from judgeflow.store.traces import read_revisions

STORE_FOLDER = ".judgeflow"


class Workspace(ProjectFolder):
    def __init__(self, folder: str | os.PathLike[str], sharing: Store | None = None) -> None:
        super().__init__(folder)
        # Not `self`: the store's databases would then stay open until the garbage collector found the cycle.
        self.store = Store(self.root / STORE_FOLDER, ProjectFolder(self.root), sharing)

    def reread(self) -> "Workspace":
        """The files as they are now, with the same cache of the store."""
        return Workspace(self.root, self.store)

    def snapshot(self) -> AbstractContextManager[Snapshot]:
        return self.store.snapshot(self.current_rules())

    def editing(self, row_type: type[Any]) -> AbstractContextManager[Snapshot]:
        return self.store.editing(row_type, self.current_rules())

    def stored_versions(self, grader: str) -> list[GraderRow]:
        with self.store.snapshot() as snapshot:
            return snapshot.read(GraderRow, grader=grader)

    def possible_examples(self, criterion: str) -> list[tuple[Example, str | None]]:
        # Earliest batch first, so that later labels change no judge's examples, and so no version.
        # Within a batch, fails and passes alternate.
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
