"""Any supported file as a DuckDB table, with no value's type guessed."""

import glob
import json
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import duckdb
import pyarrow as pa

from judgeflow.errors import JudgeflowError, shorten
from judgeflow.ingest.problems import Problems
from judgeflow.ingest.records import Record, csv_records, json_lines_records, json_records
from judgeflow.store.sql import Connection, literal

_BATCH_ROWS = 2048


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

    path: Path
    columns: dict[str, Column]
    sql: str


def open_table(connection: Connection, path: Path, expected: Collection[str], problems: Problems) -> Table:
    """`expected` column names help to find a header that is not on the first line."""
    if not path.is_file():
        found = "is a folder; name the files in it" if path.is_dir() else "does not exist; check the name"
        raise JudgeflowError(f"{path} {found}.")
    match path.suffix.lower():
        case ".parquet" | ".pq":
            return _parquet(connection, path)
        case ".csv" | ".tsv" | ".txt":
            return _from_records(connection, path, "CELL", lambda p: csv_records(path, expected, p), problems)
        case ".jsonl" | ".ndjson":
            return _from_records(connection, path, "JSON", lambda p: json_lines_records(path, p), problems)
        case ".json":
            return _from_records(connection, path, "JSON", lambda p: json_records(path, expected, p), problems)
    raise JudgeflowError(f"{path}: judgeflow reads .parquet, .jsonl, .json, .csv and .tsv. Save it as one of them.")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """A damaged page of a file shows only when its rows are read."""
    try:
        yield
    except (duckdb.Error, OSError) as error:
        raise JudgeflowError(f"{path} cannot be read: {shorten(str(error), 200)}\nNothing was imported.") from error


def _parquet(connection: Connection, path: Path) -> Table:
    source = f"read_parquet({literal(glob.escape(str(path.resolve())))}, hive_partitioning = false)"
    try:
        relation = connection.sql(f"FROM {source}")
    except duckdb.Error as error:
        raise JudgeflowError(f"{path} is not a Parquet file that can be read: {shorten(str(error), 200)}") from error
    typed = zip(relation.columns, relation.types, strict=True)
    columns = {name: Column(f"c{i}", str(kind)) for i, (name, kind) in enumerate(typed)}
    names = ", ".join(column.sql for column in columns.values())
    return Table(path, columns, f"{source} WITH ORDINALITY t({names}, row)")


def _from_records(
    connection: Connection,
    path: Path,
    kind: str,
    read: Callable[[Problems], Iterator[Record]],
    problems: Problems,
) -> Table:
    # A first pass finds every column, and reports the rows that cannot be read at all.
    names = list({name: None for _, record in read(problems) for name in record})
    if not names:
        problems.raise_any()
        raise JudgeflowError(f"{path} has no rows. Check that it is the right file.")
    schema = pa.schema({"row": pa.int64(), **{f"c{i}": pa.string() for i in range(len(names))}})

    def cell(value: object) -> bytes | None:
        if value is None:
            return None
        text = value if kind == "CELL" else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return str(text).encode(errors="replace")  # logs cut mid-emoji hold halves of surrogate pairs

    def batches() -> Iterator[pa.RecordBatch]:
        records = read(Problems())
        while batch := list(islice(records, _BATCH_ROWS)):
            cells = ([cell(record.get(name)) for _, record in batch] for name in names)
            yield pa.record_batch([[number for number, _ in batch], *cells], schema=schema)

    connection.register("records", pa.RecordBatchReader.from_batches(schema, batches()))
    cast = "::JSON" if kind == "JSON" else ""
    columns = {name.encode(errors="replace").decode(): Column(f"c{i}{cast}", kind) for i, name in enumerate(names)}
    return Table(path, columns, "records")
