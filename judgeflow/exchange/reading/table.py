"""Any supported file as a DuckDB table, with no value's type guessed."""

import glob
import json
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import duckdb
import pyarrow as pa

from judgeflow.errors import JudgeflowError, is_out_of_room, shorten
from judgeflow.exchange.reading.files import MB, File
from judgeflow.exchange.reading.problems import Problems
from judgeflow.exchange.reading.records import Record, records
from judgeflow.sql import Connection, literal

_MOST_COLUMNS = 1000
_BATCH_ROWS, _BATCH_BYTES = 2048, 8 * MB


@dataclass(frozen=True)
class Column:
    """SQL for a column's value. `type` is a DuckDB type, or "CELL" for text from a sheet."""

    sql: str
    type: str

    @property
    def text(self) -> str:
        if self.type == "JSON":
            return f"({self.sql} ->> '$')"
        if self.type.endswith("]") or self.type.startswith(("STRUCT", "MAP")):
            return f"to_json({self.sql})::VARCHAR"
        return f"{self._value}::VARCHAR"

    @property
    def json(self) -> str:
        return self.sql if self.type == "JSON" else f"to_json({self._value})"

    @property
    def filled(self) -> "Column":
        """The column with a sheet's empty cells as nulls."""
        return Column(f"nullif({self.sql}, '')", self.type) if self.type == "CELL" else self

    @property
    def _value(self) -> str:
        # NaN is how pandas writes "no value".
        return f"nullif({self.sql}, 'NaN')" if self.type in ("FLOAT", "DOUBLE") else self.sql


@dataclass(frozen=True)
class Table:
    """`sql` is a FROM clause that can be read once. Its column `row` numbers the rows for messages."""

    file: File
    columns: dict[str, Column]
    sql: str
    nested: set[str] = field(default_factory=set)  # columns that are paths into others


def open_table(connection: Connection, file: File, expected: Collection[str], problems: Problems) -> Table:
    """`expected` column names help to find a header that is not on the first line."""
    if file.container == "parquet":
        return _parquet(connection, file)
    names = [*expected, *(re.split(r"[.\[]", name)[0] for name in expected), "id"]
    kind = "CELL" if file.container in ("csv", "xlsx") else "JSON"
    return _from_records(connection, file, kind, lambda found: records(file, found, names), problems)


@contextmanager
def reading(file: File) -> Iterator[None]:
    """A damaged page of a file shows only when its rows are read."""
    try:
        yield
    except (duckdb.Error, OSError, UnicodeError) as error:
        if is_out_of_room(error):
            raise  # not the file's fault
        raise JudgeflowError(f"{file} cannot be read: {shorten(str(error), 200)}\nNothing was imported.") from error


def _parquet(connection: Connection, file: File) -> Table:
    source = f"read_parquet({literal(glob.escape(str(file.path.resolve())))}, hive_partitioning = false)"
    try:
        relation = connection.sql(f"FROM {source}")
    except (duckdb.Error, UnicodeError) as error:
        raise JudgeflowError(f"{file} is not a Parquet file that can be read: {shorten(str(error), 200)}") from error
    typed = zip(relation.columns, relation.types, strict=True)
    columns = {name: Column(f"c{i}", str(kind)) for i, (name, kind) in enumerate(typed)}
    names = ", ".join(column.sql for column in columns.values())
    if "file_row_number" in map(str.lower, columns):  # it hides DuckDB's own, and this way reads on one thread
        return Table(file, columns, f"{source} WITH ORDINALITY t({names}, row)")
    return Table(file, columns, f"(SELECT file_row_number + 1 AS row, * FROM {source}) t(row, {names})")


def _from_records(
    connection: Connection,
    file: File,
    kind: str,
    read: Callable[[Problems], Iterator[Record]],
    problems: Problems,
) -> Table:
    # A first pass finds every column, and reports the rows that cannot be read at all.
    names = list({name: None for _, record in read(problems) for name in record})
    if not names:
        problems.raise_any()
        raise JudgeflowError(f"{file} has no rows. Check that it is the right file.")
    if len(names) > _MOST_COLUMNS:
        raise JudgeflowError(
            f"{file} has {len(names):,} columns, and the limit is {_MOST_COLUMNS:,}. Nest some in one."
        )
    schema = pa.schema({"row": pa.int64(), **{f"c{i}": pa.string() for i in range(len(names))}})

    def cell(value: object) -> bytes | None:
        if value is None:
            return None
        text = value if kind == "CELL" else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return str(text).encode(errors="replace")  # logs cut mid-emoji hold halves of surrogate pairs

    def batches() -> Iterator[pa.RecordBatch]:
        batch, size = [], 0
        for number, record in read(Problems()):
            cells = [cell(record.get(name)) for name in names]
            batch.append((number, *cells))
            size += sum(map(len, filter(None, cells)))
            if len(batch) == _BATCH_ROWS or size > _BATCH_BYTES:
                yield pa.record_batch(list(zip(*batch, strict=True)), schema=schema)
                batch, size = [], 0
        if batch:
            yield pa.record_batch(list(zip(*batch, strict=True)), schema=schema)

    connection.register("records", pa.RecordBatchReader.from_batches(schema, batches()))
    cast = "::JSON" if kind == "JSON" else ""
    columns = {name.encode(errors="replace").decode(): Column(f"c{i}{cast}", kind) for i, name in enumerate(names)}
    return Table(file, columns, "records")
