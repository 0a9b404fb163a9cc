"""Defining the views of `views.sql` over the tables' files."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any
from uuid import uuid4

import duckdb
import pyarrow as pa
from pydantic_core import to_json

from judgeflow.schemas.layout import arrow_schema
from judgeflow.schemas.rows import CurrentRule, CurrentTrust, CurrentVersion
from judgeflow.sql import Connection, literal, sql_type
from judgeflow.store.folder import Database, StoreFolder
from judgeflow.store.parquet import no_rows
from judgeflow.store.summaries import summary_in
from judgeflow.store.tables import TABLES, TRACES, StoredTable

_VIEW_HEAD = re.compile(r"^CREATE VIEW [\w.]+", re.MULTILINE)
_FROM_THE_PROJECT: dict[type[Any], str] = {
    CurrentRule: "files.rules",
    CurrentVersion: "files.versions",
    CurrentTrust: "files.trust",
}

_BEHIND_LABELS = ("stored.labels", "stored.splits", "stored.replacing", "stored.forgotten", "files.rules")

TableFiles = Mapping[StoredTable, Mapping[str, int]]


def present_files(folder: StoreFolder) -> TableFiles:
    """The size of each, by its name."""
    # Last to first, so that no row is seen before the rows that it refers to.
    return {table: folder.log(table).head().files for table in reversed(TABLES)}


def table_view(folder: StoreFolder, table: StoredTable, names: Iterable[str]) -> dict[str, str]:
    return {f"stored.{table.name}": f"FROM {folder.source(table, list(names))}"}


def source_views(folder: StoreFolder, table_files: TableFiles, current: Sequence[object]) -> dict[str, str]:
    """The query behind each view that the others are built on. `current` is what the project's files say now."""
    sources = {"stored.replacing": f"FROM {folder.source(TRACES, replacing_files(table_files))}"}
    for table, names in table_files.items():
        sources |= table_view(folder, table, names)
    return sources | project_views(current)


def replacing_files(table_files: TableFiles) -> list[str]:
    return [name for name in table_files[TRACES] if not (summary := summary_in(name)) or summary.has_replacements]


def project_views(current: Sequence[object]) -> dict[str, str]:
    sources = {}
    for row_type, name in _FROM_THE_PROJECT.items():
        own = [row for row in current if type(row) is row_type]
        sources[name] = _from_json(row_type, literal(to_json(own).decode())) if own else no_rows(arrow_schema(row_type))
    return sources


def worked_out_if_read(
    connection: Connection, row_type: type[Any], work: Callable[[], Sequence[object]]
) -> dict[str, str]:
    """A source view whose rows cost nothing unless a query reads them."""
    as_text = cache(lambda: to_json(work()).decode())
    name = f"present_{uuid4().hex}"
    register: Any = connection.create_function
    register(name, lambda: as_text(), [], duckdb.sqltype("VARCHAR"), side_effects=True)
    return {_FROM_THE_PROJECT[row_type]: _from_json(row_type, f"{name}()")}


def define(database: Database, sources: Mapping[str, str]) -> None:
    """A command reads a few of the views, so each is bound only when it is read."""
    if not database.sources:
        database.connection.execute(_VIEW_HEAD.sub(r"\g<0> WITH (DEFER_BINDING)", script(sources)))
    else:
        for name, query in sources.items():
            if database.sources[name] == query:
                continue
            _redefine(database, name, query)
            if name in _BEHIND_LABELS and database.keeps_labels:
                _redefine(database, "resolved.standing_labels", "FROM resolved.worked_out_labels")
                database.keeps_labels = False
    database.sources.update(sources)


def keep_labels(database: Database) -> None:
    """Resolving labels is the slowest part of most queries, so the result is kept until its sources change."""
    if not database.keeps_labels:
        database.connection.execute("CREATE OR REPLACE TABLE resolved.kept_labels AS FROM resolved.worked_out_labels")
        _redefine(database, "resolved.standing_labels", "FROM resolved.kept_labels")
        database.keeps_labels = True


def script(sources: Mapping[str, str]) -> str:
    statements = [
        "BEGIN; CREATE SCHEMA stored; CREATE SCHEMA files; CREATE SCHEMA resolved",
        *(f"CREATE VIEW {name} AS {query}" for name, query in sources.items()),
        files("judgeflow.store").joinpath("views.sql").read_text(encoding="utf-8"),
        "COMMIT",
    ]
    return ";\n".join(statements)


def _redefine(database: Database, name: str, query: str) -> None:
    database.connection.execute(f"CREATE OR REPLACE VIEW {name} WITH (DEFER_BINDING) AS {query}")


def _from_json(row_type: type[Any], text: str) -> str:
    structure = to_json([sql_type(pa.struct(arrow_schema(row_type)))]).decode()
    return f"SELECT unnest(from_json({text}, {literal(structure)}), max_depth := 2)"
