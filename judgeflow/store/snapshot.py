"""The store at one moment: typed rows, and SQL over the public views."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import pyarrow as pa

from judgeflow import sql
from judgeflow.errors import Overtaken
from judgeflow.schemas.layout import TypedRow, as_typed
from judgeflow.schemas.rows import CurrentRule, CurrentTrust, CurrentVersion
from judgeflow.sql import Connection, Row
from judgeflow.store import views
from judgeflow.store.folder import Database, StoreFolder
from judgeflow.store.media import save_recording
from judgeflow.store.redaction import Privacy
from judgeflow.store.scope import Scope
from judgeflow.store.tables import TRACES, VERDICTS, StoredTable, table_of

if TYPE_CHECKING:
    from judgeflow.store.writer import Writer


@dataclass(frozen=True)
class Bookmark:
    """Which verdicts a plan knew of. It can be sent to another process."""

    files: frozenset[str]


class Snapshot:
    def __init__(self, folder: StoreFolder, privacy: Privacy, rules: Sequence[CurrentRule], closing: ExitStack) -> None:
        self._folder, self._privacy, self._rules, self._closing = folder, privacy, rules, closing
        self._files = views.present_files(folder)
        self._remembered: dict[object, Any] = {}

    @cached_property
    def connection(self) -> Connection:
        """With the views defined. Its temporary tables last as long as the snapshot."""
        return self._closing.enter_context(sql.session(self._database.connection))

    @cached_property
    def _database(self) -> Database:
        database = self._closing.enter_context(self._folder.database())
        views.define(database, views.source_views(self._folder, self._files, self._rules))
        return database

    def rows(self, query: str, **parameters: object) -> list[Row]:
        return sql.rows(self.connection, query, **parameters)

    def column(self, query: str, **parameters: object) -> list[Any]:
        """The values of the query's first column."""
        values: list[Any] = self.arrow(query, **parameters)[0].to_pylist()
        return values

    def arrow(self, query: str, **parameters: object) -> pa.Table:
        return self.connection.sql(query, params=parameters).to_arrow_table()

    def count(self, source: str, **parameters: object) -> int:
        return sql.count(self.connection, source, **parameters)

    def register(self, name: str, table: pa.Table) -> None:
        self.connection.register(name, table)

    def has(self, row_type: type[Any]) -> bool:
        """False only if there is no such row. It runs no query."""
        return bool(self._files[table_of(row_type)])

    def bytes_of(self, row_type: type[Any]) -> int:
        return sum(self._files[table_of(row_type)].values())

    @property
    def may_have_replacements(self) -> bool:
        return bool(views.replacing_files(self._files))

    def read(self, row_type: type[TypedRow], **equal: object) -> list[TypedRow]:
        """The rows that have these values, in the order that they were stored."""
        if not self.has(row_type):
            return []
        table = table_of(row_type)
        conditions = " AND ".join(["true", *(f'"{name}" = ${name}' for name in equal)])
        query = f'FROM stored.{table.name} WHERE {conditions} ORDER BY "{table.stored_at}", {table.key_sql}'
        return [as_typed(row_type, row) for row in self.rows(query, **equal)]

    def once(self, read: Callable[["Snapshot"], TypedRow], key: object = None) -> TypedRow:
        """For what many graders ask of the same snapshot. `key` names a function that is made anew each time."""
        if (key := key or read) not in self._remembered:
            self._remembered[key] = read(self)
        return cast(TypedRow, self._remembered[key])

    def add(self, rows: Sequence[object]) -> None:
        """Rows of one type that were decided from this snapshot. It raises `Overtaken` if that no longer holds."""
        if rows:
            self._writer(table_of(type(rows[0]))).add(rows)

    def add_traces(self, query: str) -> None:
        """The same for a query's rows, which must be redacted and give each trace once."""
        self._writer(TRACES).add_query(self.connection, query)

    def add_recording(self, name: str, content: bytes) -> None:
        save_recording(self._folder, name, content)

    def whole_labels(self) -> str:
        """A FROM clause with the rows of the `labels` view, and for each its `content_hash` and its `label_ids`."""
        views.keep_labels(self._database)
        return "resolved.standing_labels"

    def bookmark(self) -> Bookmark:
        return Bookmark(frozenset(self._files[VERDICTS]))

    @contextmanager
    def narrowed(self, scope: Scope) -> Iterator[None]:
        """Within it, the views leave out the files of traces and verdicts that the scope can do without."""
        narrow: dict[str, str] = {}
        for table in (TRACES, VERDICTS):
            names = scope.files(self._folder.log(table), self._files[table], self.connection)
            narrow |= views.table_view(self._folder, table, names)
        with self._redefined(narrow):
            yield

    def knowing(self, graders: Sequence[CurrentVersion | CurrentTrust]) -> AbstractContextManager[None]:
        """Within it, `is_current` and the `trust` view say what they do for a user's SQL."""
        return self._redefined(views.project_views([*self._rules, *graders]) if graders else {})

    @contextmanager
    def _redefined(self, sources: dict[str, str]) -> Iterator[None]:
        before = {name: self._database.sources[name] for name in sources}
        views.define(self._database, sources)
        try:
            yield
        finally:
            views.define(self._database, before)

    def connect(
        self,
        versions: Callable[[], Sequence[CurrentVersion]],
        trust: Callable[[], Sequence[CurrentTrust]],
        *,
        lazily: bool,
    ) -> Connection:
        """A DuckDB of its own, for a user's SQL. `lazily` calls the two functions only if a query needs their rows."""
        database = Database(self._folder.prepared(sql.open_duckdb()))
        current = [*self._rules] if lazily else [*self._rules, *versions(), *trust()]
        sources = views.source_views(self._folder, self._files, current)
        if lazily:
            sources |= views.worked_out_if_read(database.connection, CurrentVersion, versions)
            sources |= views.worked_out_if_read(database.connection, CurrentTrust, trust)
        views.define(database, sources)
        return database.connection

    def explain(self) -> None:
        """After a query failed: raise the cause, if it lies in the store's files."""
        from judgeflow.store.doctor import require_whole

        require_whole(self._folder)
        self._folder.check_copies()
        present = views.present_files(self._folder)
        gone = (
            self._folder.log(table).places(names.keys() - present[table].keys()) for table, names in self._files.items()
        )
        if not all(path.exists() for paths in gone for path in paths):
            raise Overtaken

    def _writer(self, table: StoredTable) -> "Writer":
        from judgeflow.store.writer import Writer

        return Writer(self._folder, self._privacy, table, set(self._files[table]), are_decided=True)
