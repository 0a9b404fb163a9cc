"""A query over one row, planned once and run many times."""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from threading import Lock
from typing import Any
from uuid import uuid4

from judgeflow.graders.scan import Scan
from judgeflow.sql import Connection

_QUOTED_TEXT = re.compile(r"'[^']*'")


class RowScan(Scan):
    """`types` has the SQL type of each column that the row has."""

    def __init__(self, connection: Connection, types: Mapping[str, str]) -> None:
        columns = ", ".join(f'NULL::{kind} AS "{name}"' for name, kind in types.items())
        super().__init__(connection, f"(SELECT {columns} WHERE false)")
        self._types = types

    def prepare(self, selected: Sequence[str], lock: Lock) -> "Prepared":
        """`lock` is shared by all that use the connection."""
        sql = _QUOTED_TEXT.sub("", " ".join([*self._steps, *selected]))
        used = [name for name in self._types if re.search(rf"\b{name}\b", sql, re.IGNORECASE)]
        # DuckDB plans a query again each time if it reads any table, so the row is made of parameters.
        columns = [
            f'decode(from_base64(${number}::VARCHAR))::{self._types[name]} AS "{name}"'
            for number, name in enumerate(used, start=1)
        ]
        self.traces, name = f"(SELECT {', '.join(columns) or 1})", f"row_{uuid4().hex}"
        self.connection.execute(f"PREPARE {name} AS SELECT {', '.join(selected)} FROM {self.with_steps()}")
        return Prepared(self.connection, name, used, lock)


class Prepared:
    def __init__(self, connection: Connection, name: str, columns: Sequence[str], lock: Lock) -> None:
        self._connection, self._name, self._columns, self._lock = connection, name, columns, lock

    def __call__(self, row: object) -> tuple[Any, ...]:
        """The row has an attribute for each column."""
        # EXECUTE takes no bound values. In base64, a trace's text cannot be read as SQL.
        values = ", ".join(_argument(getattr(row, name)) for name in self._columns)
        with self._lock:
            return self._connection.execute(f"EXECUTE {self._name}{values and f'({values})'}").fetchall()[0]


def _argument(value: Any) -> str:
    if value is None:
        return "NULL::VARCHAR"
    text = _nested(value) if isinstance(value, list) else str(value)
    return f"'{b64encode(text.encode(errors='replace')).decode()}'"


def _nested(value: Any) -> str:
    """As text that DuckDB casts to a list or a struct, which is ten times as fast as its reading of JSON."""
    if value is None:
        return "NULL"
    if isinstance(value, str):
        return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
    if isinstance(value, list):
        return f"[{','.join(map(_nested, value))}]"
    return f"({','.join(map(_nested, vars(value).values()))})" if hasattr(value, "__dict__") else str(value)
