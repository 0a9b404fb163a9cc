"""Opening DuckDB, and passing values in and rows out."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import gettempdir
from threading import Lock
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

import duckdb
import pyarrow as pa

Connection = duckdb.DuckDBPyConnection
Row = dict[str, Any]


_SETTINGS = "SET TimeZone = 'UTC'; SET enable_progress_bar = false"
_SQL_TYPES = {
    "string": "VARCHAR",
    "bool": "BOOLEAN",
    "int32": "INTEGER",
    "int64": "BIGINT",
    "double": "DOUBLE",
    "timestamp[us, tz=UTC]": "TIMESTAMPTZ",
}
_SHARING = Lock()
_ANSWERED: WeakKeyDictionary[Connection, dict[str, list[Row]]] = WeakKeyDictionary()


def open_duckdb() -> Connection:
    """An in-memory database that downloads nothing and keeps times in UTC."""
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": str(Path(gettempdir()) / f"judgeflow-{uuid4().hex}"),
        }
    )
    connection.execute(_SETTINGS)
    return connection


@cache
def _shared() -> Connection:
    # Either would hold whole files in memory.
    return open_duckdb().execute(
        "SET GLOBAL preserve_insertion_order = false; SET GLOBAL enable_external_file_cache = false"
    )


def new_database() -> str:
    """The name of one in the process's own DuckDB, which opens thirty times faster than another DuckDB."""
    name = f"db_{uuid4().hex}"
    _on_shared(f"ATTACH ':memory:' AS {name}")
    return name


def session(database: str) -> Connection:
    """Its temporary tables are its own."""
    with _SHARING:
        return _shared().cursor().execute(f"USE {database}; {_SETTINGS}")


def _on_shared(statement: str) -> None:
    with _SHARING:
        _shared().execute(statement)


@contextmanager
def joins_as_written() -> Iterator[None]:
    """Hash the right side of each join. DuckDB underrates the traces, and would hold them all in memory."""
    _on_shared("SET disabled_optimizers = 'join_order,build_side_probe_side'")
    try:
        yield
    finally:
        _on_shared("RESET disabled_optimizers")


def literal(text: str | Path) -> str:
    """Text as a SQL constant, for the places where a parameter cannot go."""
    return "'" + str(text).replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def sql_type(kind: pa.DataType) -> str:
    if isinstance(kind, pa.StructType):
        return "STRUCT(" + ", ".join(f'"{field.name}" {sql_type(field.type)}' for field in kind) + ")"
    return f"{sql_type(kind.value_type)}[]" if isinstance(kind, pa.ListType) else _SQL_TYPES[str(kind)]


def rows(connection: Connection, query: str, **parameters: object) -> list[Row]:
    found: list[Row] = connection.sql(query, params=parameters).to_arrow_table().to_pylist()
    return found


def snapshot_rows(connection: Connection, query: str) -> list[Row]:
    """For a query over stored rows alone, which one connection need not repeat."""
    known = _ANSWERED.setdefault(connection, {})
    if query not in known:
        known[query] = rows(connection, query)
    return known[query]


def stream(connection: Connection, query: str, **parameters: object) -> Iterator[Row]:
    """Rows in bounded memory. The connection can run nothing else until they are all read."""
    batches = connection.sql(query, params=parameters).to_arrow_reader(256)
    return (row for batch in batches for row in batch.to_pylist())


def count(connection: Connection, source: str, **parameters: object) -> int:
    return int(rows(connection, f"SELECT count(*) AS n FROM {source}", **parameters)[0]["n"])
