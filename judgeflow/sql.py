"""Opening DuckDB, and passing values in and rows out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir
from typing import Any
from uuid import uuid4

import duckdb
import pyarrow as pa

Connection = duckdb.DuckDBPyConnection
Row = dict[str, Any]

AMONG_IDS = "trace_id IN (SELECT unnest($ids::VARCHAR[]))"  # for a query that is given `ids`

_SQL_TYPES = {
    "string": "VARCHAR",
    "bool": "BOOLEAN",
    "int32": "INTEGER",
    "int64": "BIGINT",
    "double": "DOUBLE",
    "timestamp[us, tz=UTC]": "TIMESTAMPTZ",
}


def open_duckdb() -> Connection:
    """An in-memory database that downloads nothing and keeps times in UTC."""
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": str(Path(gettempdir()) / f"judgeflow-{uuid4().hex}"),
        }
    )
    return _set_up(connection)


def _set_up(connection: Connection) -> Connection:
    with suppress(duckdb.InvalidInputException):  # in Jupyter with no widgets, where it is off already
        connection.execute("SET enable_progress_bar = false")
    return connection.execute("SET TimeZone = 'UTC'")


def open_streaming_duckdb() -> Connection:
    """One that holds no whole file in memory, and so keeps no order of rows that it is not asked for."""
    return open_duckdb().execute(
        "SET GLOBAL preserve_insertion_order = false; SET GLOBAL enable_external_file_cache = false"
    )


def session(database: Connection) -> Connection:
    """Its temporary tables are its own."""
    return _set_up(database.cursor())


@contextmanager
def joins_as_written(connection: Connection) -> Iterator[None]:
    """Hash the right side of each join. DuckDB underrates the traces, and would hold them all in memory."""
    # Through a cursor, since a statement on the connection itself would end the stream that it is giving.
    with connection.cursor() as settings:
        settings.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")
        try:
            yield
        finally:
            settings.execute("RESET disabled_optimizers")


def in_python(connection: Connection, function: Callable[..., Any], returns: pa.DataType, *texts: str) -> str:
    """SQL that calls `function` on these text values, a batch at a time, for what SQL cannot express."""

    def each(columns: Sequence[list[str | None]]) -> pa.Array:
        return pa.array(list(map(function, *columns)), returns)

    return in_python_batches(connection, each, returns, *texts)


def in_python_batches(
    connection: Connection,
    function: Callable[[Sequence[list[str | None]]], pa.Array],
    returns: pa.DataType,
    *texts: str,
) -> str:
    """The same for a function that takes a batch, as one list for each of the texts."""

    def batch(arguments: pa.ChunkedArray) -> pa.Array:
        return function([column.to_pylist() for column in arguments.flatten()])

    name = f"python_{uuid4().hex}"
    register: Any = connection.create_function
    given = sql_type(pa.struct({f"text_{number}": pa.string() for number in range(len(texts))}))
    register(
        name, batch, [duckdb.sqltype(given)], duckdb.sqltype(sql_type(returns)), type="arrow", null_handling="special"
    )
    return f"{name}(row({', '.join(texts)})::{given})"


def ids_table(trace_ids: Iterable[str]) -> pa.Table:
    return pa.table({"trace_id": pa.array(trace_ids, pa.string())})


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


def stream(connection: Connection, query: str, **parameters: object) -> Iterator[Row]:
    """Rows in bounded memory. The connection can run nothing else until they are all read."""
    batches = connection.sql(query, params=parameters).to_arrow_reader(256)
    return (row for batch in batches for row in batch.to_pylist())


def count(connection: Connection, source: str, **parameters: object) -> int:
    return int(rows(connection, f"SELECT count(*) AS n FROM {source}", **parameters)[0]["n"])
