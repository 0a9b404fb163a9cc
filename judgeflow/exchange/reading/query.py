"""`--query`: a user's SQL over their files, for a table that needs another shape."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import uuid4

import duckdb
from pydantic_core import to_json

from judgeflow.errors import JudgeflowError, is_out_of_room, shorten
from judgeflow.exchange.reading.column import Column
from judgeflow.exchange.reading.files import File, name_of
from judgeflow.exchange.reading.problems import Problems
from judgeflow.exchange.reading.records import records
from judgeflow.exchange.reading.table import Table, open_tables, reading
from judgeflow.sql import Connection, literal, open_duckdb
from judgeflow.traces.messages.reader import are_messages

_MOST_FIELDS, _DEEPEST = 200, 20
_TYPES = {bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE", str: "VARCHAR"}
_ONE_QUERY = (["SELECT"], ["MULTI"])  # a PIVOT is the second
_CELLS_ARE_TEXT = " A sheet's cells are text, so write score::DOUBLE for a number."


def queried(
    files: Sequence[File], query: str, expected: Collection[str], scratch: Path, log: str | None = None
) -> File:
    """The query reads them all as the table `file`. `log` is the format that they were converted from."""
    result, problems = scratch / uuid4().hex, Problems()
    name = name_of(files)
    with open_duckdb() as connection:
        tables = open_tables(connection, files, expected, problems, lambda _: None)
        problems.raise_any()
        for number, table in enumerate(tables):
            with reading(table):
                connection.execute(f"CREATE TABLE part{number} AS {_typed(connection, table)}")
        has_cells = all(table.file.container in ("csv", "xlsx") for table in tables)
        columns = ", ".join(dict.fromkeys(name for table in tables for name in table.columns))
        try:
            parts = " UNION ALL BY NAME ".join(f"FROM part{number}" for number in range(len(tables)))
            connection.execute(f"CREATE VIEW file AS {parts}")
            if [one.type.name for one in connection.extract_statements(query)] not in _ONE_QUERY:
                raise JudgeflowError("--query must be one SELECT statement, such as: select * from file")
            names = [name.lower() for name in connection.sql(query).columns]
            if twice := next((name for name in names if names.count(name) > 1), None):
                raise JudgeflowError(
                    f"--query gives two columns named {twice}. To change one: select * replace (... as {twice})"
                )
            connection.execute(f"CREATE TABLE result AS {query}")
            [(count,)] = connection.execute(f"COPY result TO {literal(result)} (FORMAT parquet)").fetchall()
        except duckdb.Error as error:
            if is_out_of_room(error):
                raise
            raise JudgeflowError(
                f"--query failed: {shorten(str(error).partition(chr(10) + 'LINE')[0], 400)}\n"
                f"In it, {name} is the table `file`, with the columns {shorten(columns, 400)}."
                + (_CELLS_ARE_TEXT if has_cells else "")
                + (f" It was converted as a {log} log; for its own columns, pass --format table." if log else "")
            ) from error
    if not count:
        raise JudgeflowError(f"--query gives no rows of {name}. Check its conditions.")
    return replace(files[0], path=result, name=name, partitions=(), has_cells=has_cells, is_queried=True)


def _typed(connection: Connection, table: Table) -> str:
    """JSON gets the types that its values have, so that SQL can take it apart. Text stays text."""
    shapes: dict[str, Any] = {}
    if any(column.type == "JSON" for column in table.columns.values()) and table.keys:
        for file in table.files:
            for _, record in records(file, Problems(), table.expected):
                record.pop("state", None)  # as a struct, each state would get the keys of all the others
                shapes |= {key: _widened(shapes.get(key), value) for key, value in record.items()}
    selected = (f"{_as(column, shapes, name)} AS {_quoted(name)}" for name, column in table.columns.items())
    return f"SELECT {', '.join(selected)} FROM {table.rows(connection)} ORDER BY part, row"


def _as(column: Column, shapes: dict[str, Any], name: str) -> str:
    if column.type != "JSON" or name not in shapes or shapes[name] == "JSON":
        return column.filled.sql
    return f"from_json({column.sql}, {literal(to_json(_settled(shapes[name])).decode())})"


def _quoted(name: str) -> str:
    return '"' + (name or "unnamed").replace('"', '""') + '"'


def _widened(shape: Any, value: Any, depth: int = 0) -> Any:
    """The shape, as `from_json` takes it, that also holds this value. None is the shape of no value yet."""
    if value is None:
        return shape
    if depth > _DEEPEST:
        return "JSON"
    if isinstance(value, list) and isinstance(shape, list | None):
        # As structs, messages would each get the keys of all the others.
        item = "JSON" if are_messages(value) else shape[0] if shape else None
        for one in value:
            item = _widened(item, one, depth + 1)
        return [item]
    if isinstance(value, dict) and isinstance(shape, dict | None):
        known = shape or {}
        fields = known | {key: _widened(known.get(key), child, depth + 1) for key, child in value.items()}
        are_names = "" not in fields and len(set(map(str.lower, fields))) == len(fields) <= _MOST_FIELDS
        return fields if are_names else "JSON"
    kind = "JSON" if isinstance(value, int) and abs(value) >= 2**63 else _TYPES.get(type(value), "JSON")
    if shape in (None, kind):
        return kind
    if shape in ("BIGINT", "DOUBLE") and kind in ("BIGINT", "DOUBLE"):
        return "DOUBLE"
    is_mixed_column = not depth and shape in _TYPES.values() and kind in _TYPES.values()
    return "VARCHAR" if is_mixed_column else "JSON"


def _settled(shape: Any) -> Any:
    if isinstance(shape, dict):
        return {key: _settled(child) for key, child in shape.items()} or "JSON"
    return [_settled(shape[0])] if isinstance(shape, list) else shape or "VARCHAR"
