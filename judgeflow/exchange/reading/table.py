"""Any supported files as a DuckDB table, with no value's type guessed."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from uuid import uuid4

import duckdb
import pyarrow as pa

from judgeflow.errors import JudgeflowError, is_out_of_room, shorten
from judgeflow.exchange.reading.column import Column
from judgeflow.exchange.reading.files import MB, File
from judgeflow.exchange.reading.json_cells import as_given, parse_top_level, respelt
from judgeflow.exchange.reading.parquet import class_names, parquet_columns, parquet_rows
from judgeflow.exchange.reading.problems import Problems
from judgeflow.exchange.reading.records import NumberedRecord, records, spelling
from judgeflow.sql import Connection, literal

_MOST_COLUMNS = 1000
_BATCH_ROWS, _BATCH_BYTES = 2048, 8 * MB


@dataclass(frozen=True)
class Table:
    """`keys` are those of its records, and None for Parquet. `expected` names help to find a header."""

    files: Sequence[File]
    columns: dict[str, Column]
    keys: Sequence[str] | None
    expected: Collection[str]
    nested: set[str] = field(default_factory=set)  # columns that are paths into others

    @property
    def file(self) -> File:
        """The one to name in a message about them all."""
        return self.files[0]

    def rows(self, connection: Connection, unhashed: str | None = None) -> str:
        """A FROM clause that can be read once. `part` is the place of a row's file, and `row` its number there.

        `unhashed` is a column whose own spelling of JSON reaches no hash, so that it can be passed on as it is.
        """
        if self.keys is None:
            return parquet_rows(connection, self.files)
        name = f"records_{uuid4().hex}"
        connection.register(name, _batches(self, self.keys, unhashed))
        return name


def open_tables(
    connection: Connection,
    files: Sequence[File],
    expected: Collection[str],
    problems: Problems,
    use: Callable[[Table], Hashable],
) -> list[Table]:
    """Files are read together where `use` gives the same for them, since a query costs more than a small file."""
    names = [*expected, *(re.split(r"[.\[]", name)[0] for name in expected), "id"]
    groups = defaultdict(list)
    for file in files:
        table = _opened(connection, file, names, problems)
        shape = tuple(table.columns.items()) if table.keys is None else _kind(file)
        groups[shape, tuple(dict(file.partitions)), use(_with_partitions(connection, table))].append(table)
    return [_with_partitions(connection, _joined(tables)) for tables in groups.values()]


@contextmanager
def reading(table: Table) -> Iterator[None]:
    """A damaged page of a file shows only when its rows are read."""
    try:
        yield
    except (duckdb.Error, OSError, UnicodeError) as error:
        if is_out_of_room(error):
            raise  # not the file's fault
        which = f"{table.file}, or a file beside it," if table.files[1:] else table.file
        raise JudgeflowError(f"{which} cannot be read: {shorten(str(error), 200)}\nNothing was imported.") from error


def _kind(file: File) -> str:
    return "CELL" if file.container in ("csv", "xlsx") else "JSON"


def _opened(connection: Connection, file: File, expected: Collection[str], problems: Problems) -> Table:
    if file.container == "parquet":
        return Table([file], parquet_columns(connection, file), None, expected)
    # A first pass finds every column, and reports the rows that cannot be read at all.
    keys = list(
        dict.fromkeys(chain.from_iterable(record for _, record in records(file, problems, expected, parse_top_level)))
    )
    if not keys:
        problems.raise_any()
        raise JudgeflowError(f"{file} has no rows. Check that it is the right file.")
    if len(keys) > _MOST_COLUMNS:
        raise JudgeflowError(f"{file} has {len(keys):,} columns, and the limit is {_MOST_COLUMNS:,}. Nest some in one.")
    return _of_records([file], keys, expected)


def _of_records(files: Sequence[File], keys: Sequence[str], expected: Collection[str]) -> Table:
    kind = _kind(files[0])
    columns = {key.encode(errors="replace").decode(): Column(f"c{i}", kind) for i, key in enumerate(keys)}
    return Table(files, columns, keys, expected)


def _joined(tables: Sequence[Table]) -> Table:
    files, first = [table.file for table in tables], tables[0]
    if first.keys is None:
        return Table(files, first.columns, None, first.expected)
    return _of_records(files, list(dict.fromkeys(key for one in tables for key in one.keys or ())), first.expected)


def _with_partitions(connection: Connection, table: Table) -> Table:
    """A column of the files themselves comes before a folder's name."""
    columns, own = dict(table.columns), set(map(spelling, table.columns))
    for name in (name for name, _ in table.file.partitions if spelling(name) not in own):
        values = (_partition(connection, file, name) for file in table.files)
        listed = ", ".join("NULL" if value is None else literal(value) for value in values)
        columns[name] = Column(f"([{listed}]::VARCHAR[])[part + 1]", "VARCHAR")
    return Table(table.files, columns, table.keys, table.expected)


def _partition(connection: Connection, file: File, name: str) -> str | None:
    value = dict(file.partitions)[name]
    may_be_a_class = file.container == "parquet" and str(value).removeprefix("-").isdecimal()
    return class_names(connection, file, name).get(value, value) if may_be_a_class else value


def _cell(text: str) -> bytes:
    return text.encode(errors="replace")


def _batches(table: Table, keys: Sequence[str], unhashed: str | None) -> pa.RecordBatchReader:
    has_cells = _kind(table.file) == "CELL"
    kind = pa.string() if has_cells else pa.json_()  # which spares DuckDB checking it
    schema = pa.schema({"part": pa.int64(), "row": pa.int64(), **{f"c{i}": kind for i in range(len(keys))}})
    writers = {key: _cell if has_cells else as_given if key == unhashed else respelt for key in keys}

    def numbered() -> Iterator[tuple[int, NumberedRecord]]:
        for part, file in enumerate(table.files):
            yield from ((part, record) for record in records(file, Problems(), table.expected, parse_top_level))

    def batches() -> Iterator[pa.RecordBatch]:
        batch, size = [], 0
        for part, (number, record) in numbered():
            cells = [None if (value := record.get(key)) is None else write(value) for key, write in writers.items()]
            batch.append((part, number, *cells))
            size += sum(map(len, filter(None, cells)))
            if len(batch) == _BATCH_ROWS or size > _BATCH_BYTES:
                yield pa.record_batch(list(zip(*batch, strict=True)), schema=schema)
                batch, size = [], 0
        if batch:
            yield pa.record_batch(list(zip(*batch, strict=True)), schema=schema)

    return pa.RecordBatchReader.from_batches(schema, batches())
