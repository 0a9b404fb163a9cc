"""Adding rows to one table."""

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from judgeflow.errors import Overtaken, Swept
from judgeflow.schemas.layout import columns_of
from judgeflow.sql import Connection
from judgeflow.store import commits
from judgeflow.store.folder import StoreFolder
from judgeflow.store.keys import less_what_is_stored, share_a_key
from judgeflow.store.migrations import migrate
from judgeflow.store.parquet import draft_query, draft_rows, from_files
from judgeflow.store.redaction import Privacy, Redactor
from judgeflow.store.scope import Scope
from judgeflow.store.summaries import is_summarised
from judgeflow.store.tables import RESETS, TRACES, VERDICTS, StoredTable


@dataclass(frozen=True)
class Writer:
    """`seen` are the files that the rows were worked out from.

    A row whose key is stored already is left out. If the rows `are_decided` from what was seen, a change that could
    have altered them raises `Overtaken` instead.
    """

    folder: StoreFolder
    privacy: Privacy
    table: StoredTable
    seen: Collection[str] = ()
    are_decided: bool = False

    def check_log(self) -> None:
        """Before anything is paid for: a log can rot in a way that shows only when it is opened."""
        self.folder.log(self.table).head(afresh=True)

    def add(self, rows: Sequence[Any]) -> None:
        while rows:
            with suppress(Swept), self.folder.scratch() as scratch:
                self._commit(self.draft(rows, scratch))
                return

    def draft(self, rows: Sequence[Any], scratch: Path) -> list[Path]:
        by_key: dict[tuple[object, ...], Any] = {}
        for row in rows:
            by_key.setdefault(tuple(getattr(row, name) for name in self.table.key), row)
        redactor = Redactor(self.privacy)
        return draft_rows(self.table, [redactor.row(row) for row in by_key.values()], scratch)

    def add_drafts(self, drafts: Sequence[Path]) -> None:
        """As one file. They must have no key in common."""
        with self.folder.connection() as connection:
            self.add_query(connection, f"FROM {from_files(self.table, drafts)}")

    def add_unredacted_query(self, connection: Connection, query: str) -> None:
        if redactor := Redactor(self.privacy):
            given = connection.sql(query).columns
            columns = [column for column in columns_of(self.table.row_type) if column.name in given]
            clean = [f'{redactor.sql(connection, one, json.dumps(one.name))} AS "{one.name}"' for one in columns]
            query = f"SELECT {', '.join(clean)} FROM ({query})"
        self.add_query(connection, query)

    def add_query(self, connection: Connection, query: str) -> None:
        """The query must give each key once, and its text must be redacted."""
        with self.folder.scratch() as scratch:
            self._commit(draft_query(self.table, connection, query, scratch))

    def _commit(self, drafts: list[Path]) -> None:
        migrate(self.folder)
        commits.append(self.folder, self.table, drafts, self.seen, self._reconcile, self.privacy)

    def _reconcile(self, drafts: list[Path], unseen: dict[str, int]) -> list[Path]:
        table, log = self.table, self.folder.log(self.table)
        # Traces and verdicts are decided one by one. A split, a draw or a look depends on all the others.
        if self.are_decided and table not in (TRACES, VERDICTS):
            raise Overtaken
        with self.folder.connection() as connection:
            ours = from_files(table, drafts)
            names = (
                _scope_of(table, connection, ours).files(log, unseen, connection) if is_summarised(table) else unseen
            )
            theirs = from_files(table, log.paths(names))
            if not names or not share_a_key(connection, table, ours, theirs):
                return drafts
            if self.are_decided:
                raise Overtaken
            resets = from_files(RESETS, self.folder.files(RESETS))
            return draft_query(table, connection, less_what_is_stored(table, ours, theirs, resets), drafts[0].parent)


def _scope_of(table: StoredTable, connection: Connection, ours: str) -> Scope:
    """Where a row with the key of one of ours could be."""
    versions = None
    if table is VERDICTS:
        versions = connection.sql(f"SELECT DISTINCT version FROM {ours}").to_arrow_table()[0].to_pylist()
    return Scope(versions=versions, trace_ids=connection.sql(f"SELECT trace_id FROM {ours}").to_arrow_table)
