"""Opening DuckDB, and passing values in and rows out."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import gettempdir
from threading import Lock
from typing import Any
from uuid import uuid4

import duckdb

Connection = duckdb.DuckDBPyConnection
Row = dict[str, Any]


_SETTINGS = "SET TimeZone = 'UTC'; SET enable_progress_bar = false"
_SHARING = Lock()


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
    # Keeping rows in order means holding them in memory, and no query here relies on it.
    return open_duckdb().execute("SET GLOBAL preserve_insertion_order = false")


@contextmanager
def empty_database() -> Iterator[Connection]:
    """A catalog of its own in the process's one DuckDB, which opens thirty times faster than another DuckDB."""
    name = f"db_{uuid4().hex}"
    with _SHARING:
        connection = _shared().cursor()
    try:
        connection.execute(f"ATTACH ':memory:' AS {name}; USE {name}; {_SETTINGS}")
        yield connection
    finally:
        connection.close()
        with _SHARING:
            _shared().execute(f"DETACH DATABASE IF EXISTS {name}")


def literal(text: str | Path) -> str:
    """Text as a SQL constant, for the places where a parameter cannot go."""
    return "'" + str(text).replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def rows(connection: Connection, query: str, **parameters: object) -> list[Row]:
    found: list[Row] = connection.sql(query, params=parameters).to_arrow_table().to_pylist()
    return found


def stream(connection: Connection, query: str, **parameters: object) -> Iterator[Row]:
    """Rows in bounded memory. The connection can run nothing else until they are all read."""
    for batch in connection.sql(query, params=parameters).to_arrow_reader(256):
        yield from batch.to_pylist()


def count(connection: Connection, source: str, **parameters: object) -> int:
    return int(rows(connection, f"SELECT count(*) AS n FROM {source}", **parameters)[0]["n"])
