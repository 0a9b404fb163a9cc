"""The SQL views over the tables' present files: in memory, and in the catalog file."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from weakref import WeakKeyDictionary

import pyarrow as pa
from pydantic_core import to_json

from judgeflow.schemas.tables import CURRENT_RULES, CURRENT_TRUST, TABLES
from judgeflow.sql import Connection, Row, literal, new_database, open_duckdb, rows, session, sql_type
from judgeflow.store.tables import Store

CATALOG = "judgeflow.duckdb"
_VIEW_HEAD = re.compile(r"^CREATE VIEW [\w.]+", re.MULTILINE)
# Each with the query behind each of its source views.
_DEFINED: WeakKeyDictionary[Connection, dict[str, str]] = WeakKeyDictionary()
_IDLE: list[tuple[str, dict[str, str]]] = []
_LAST_CATALOG: list[tuple[bytes, dict[str, str]]] = []


@contextmanager
def snapshot(store: Store, rules: Sequence[Row]) -> Iterator[Connection]:
    """`rules` are the criteria as the project's files have them now.

    A command takes many snapshots, so a database whose views are defined is used again, with what differs replaced.
    """
    try:
        database, defined = _IDLE.pop()
    except IndexError:
        database, defined = new_database(), {}
    with session(database) as connection:
        _DEFINED[connection] = defined
        define(connection, store, rules)
        try:
            yield connection
        finally:
            connection.close()
            _IDLE.append((database, defined))


def define(connection: Connection, store: Store, rules: Sequence[Row]) -> None:
    sources = _sources(store, rules, trust=())
    if _DEFINED.get(connection):
        _replace(connection, sources)
    else:
        # A command reads a few of the views, and binding them all would double the cost.
        connection.execute(_VIEW_HEAD.sub(r"\g<0> WITH (DEFER_BINDING)", _script(sources)))
        _DEFINED.setdefault(connection, {}).update(sources)


def set_trust(connection: Connection, trust: Sequence[Row]) -> None:
    """Fill the `trust` view and `is_current`, which are themselves worked out from the other views."""
    _replace(connection, {"files.trust": _constant(CURRENT_TRUST, trust)})


def point_at(connection: Connection, table: str, paths: Sequence[str]) -> None:
    """Let a connection see these files of a table, in place of its snapshot."""
    _replace(connection, {f"stored.{table}": from_files(table, paths)})


def _replace(connection: Connection, sources: dict[str, str], option: str = "WITH (DEFER_BINDING)") -> None:
    defined = _DEFINED.setdefault(connection, {})
    for name, query in sources.items():
        if defined.pop(name, None) != query:
            connection.execute(f"CREATE OR REPLACE VIEW {name} {option} AS {query}")
        defined[name] = query


def narrow_traces(connection: Connection, store: Store, wanted: str) -> None:
    """Leave out the files that hold none of the `wanted` trace ids, so that a few new traces cost a short scan."""
    if len(paths := store.files("traces")) > 1:
        query = (
            f"SELECT DISTINCT filename {from_files('traces', paths)} WHERE trace_id IN (SELECT trace_id FROM {wanted})"
        )
        point_at(connection, "traces", [row["filename"] for row in rows(connection, query)])


def write_catalog(store: Store, rules: Sequence[Row], trust: Sequence[Row]) -> None:
    """Replace the catalog by renaming, which works while a client holds the old one open."""
    with store.scratch() as scratch, store.lock("catalog"):
        draft, sources = scratch / CATALOG, _sources(store, rules, trust)
        content, defined = _LAST_CATALOG[-1] if _LAST_CATALOG else (b"", {})
        if content:
            draft.write_bytes(content)
        with open_duckdb() as connection:
            # This storage version is the one that DuckDB 1.x clients can open too.
            connection.execute(f"ATTACH {literal(draft)} (STORAGE_VERSION 'v1.0.0'); USE judgeflow")
            if content:
                _DEFINED[connection] = dict(defined)
                _replace(connection, sources, option="")
            else:
                connection.execute(_script(sources))
        _LAST_CATALOG[:] = [(draft.read_bytes(), sources)]
        draft.replace(store.folder / CATALOG)


def _sources(store: Store, rules: Sequence[Row], trust: Sequence[Row]) -> dict[str, str]:
    sources = {"files.rules": _constant(CURRENT_RULES, rules), "files.trust": _constant(CURRENT_TRUST, trust)}
    # Listed last to first, so that no row is seen before the rows that it refers to.
    return sources | {f"stored.{table}": from_files(table, store.files(table)) for table in reversed(TABLES)}


def _script(sources: dict[str, str]) -> str:
    statements = [
        "BEGIN; CREATE SCHEMA stored; CREATE SCHEMA files; CREATE SCHEMA resolved",
        *(f"CREATE VIEW {name} AS {query}" for name, query in sources.items()),
        files("judgeflow.schemas").joinpath("views.sql").read_text(encoding="utf-8"),
        "COMMIT",
    ]
    return ";\n".join(statements)


def from_files(table: str, paths: Sequence[str]) -> str:
    if paths:
        return f"FROM read_parquet([{', '.join(map(literal, paths))}], hive_partitioning = false)"
    return _constant(TABLES[table], [])


def _constant(schema: pa.Schema, rows: Sequence[Row]) -> str:
    """A query that gives these rows with the schema's types, from no table."""
    structure = to_json([sql_type(pa.struct(schema))]).decode()
    return f"SELECT unnest(from_json({literal(to_json(rows).decode())}, {literal(structure)}), max_depth := 2)"
