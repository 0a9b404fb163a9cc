"""Traces that a program hands over, read as `ingest` would read them, with no store."""

import inspect
import json
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from pydantic_core import PydanticSerializationError, to_json

from judgeflow.errors import JudgeflowError, counted, shorten
from judgeflow.exchange.importers.registry import TABLE, Formats
from judgeflow.exchange.logs import as_tables
from judgeflow.exchange.plain_record import NotPlain, completed, plain_row, random_id
from judgeflow.exchange.reading.column import Column
from judgeflow.exchange.reading.files import LARGEST_TRACE, File
from judgeflow.exchange.reading.finding import find_files
from judgeflow.exchange.reading.mapping import likely
from judgeflow.exchange.reading.problems import Problems
from judgeflow.exchange.reading.records import TOO_DEEP, TOO_LARGE
from judgeflow.exchange.reading.table import Table, open_tables, reading
from judgeflow.exchange.scores import Scores
from judgeflow.exchange.staging import (
    CONTENT_FIELDS,
    TRACE_FIELDS,
    fields_in,
    has_content,
    metadata_columns,
    staging_query,
)
from judgeflow.json_text import parse_json
from judgeflow.schemas.layout import as_typed, columns_of
from judgeflow.schemas.options import IngestOptions
from judgeflow.schemas.records import Trace
from judgeflow.schemas.rows import TraceRow
from judgeflow.sql import Row, open_streaming_duckdb, rows
from judgeflow.store.redaction import Redactor
from judgeflow.traces.messages.columns import READER
from judgeflow.traces.rows import as_trace_row

_STORED = {column.name for column in columns_of(TraceRow)}
_OUR_KEYS = {*TRACE_FIELDS, "metadata"}  # no tool's log has only these
_NO_FILES = "NULL::VARCHAR"


class _Keys(NamedTuple):
    mapped: dict[str, str]
    metadata: list[str]
    has_paths: bool


class TraceReader:
    """`named` is as `ingest`'s map. A trace with no id gets a random one."""

    def __init__(self, named: Mapping[str, str], dataset: str, redactor: Redactor) -> None:
        self._named, self._dataset, self._redactor = dict(named), dataset, redactor
        self._formats = Formats()
        self._keys_of = lru_cache(256)(self._read_keys)

    def records(self, given: Iterable[Any]) -> list[TraceRow]:
        """A row for each, in order. Each is a record, a list of messages, a `Trace` or another tool's log of a run."""
        found: dict[int, TraceRow] = {}
        by_keys: dict[object, dict[int, bytes]] = defaultdict(dict)
        for place, one in enumerate(listed := list(given)):
            name = _name(place, listed)
            if isinstance(one, Trace):
                found[place] = self._from_trace(one, name)
                continue
            line = _as_line(one, name)
            record = parse_json(line)
            if not record.keys() <= _OUR_KEYS and self._formats.of_records([record], self._named.values()) != TABLE:
                found[place] = self._from_log(line, name)
                continue
            try:
                found[place] = self._from_plain(record)
            except NotPlain:
                by_keys[tuple(record)][place] = line
        for lines in by_keys.values():
            with _saved(lines.values()) as file:
                for place, row in zip(lines, self._staged([file]), strict=True):
                    found[place] = self._as_row(row, _name(place, listed))
        return [found[place] for place in range(len(listed))]

    def table(self, given: Any) -> list[TraceRow]:
        """The traces of a file, a folder or a data frame."""
        with TemporaryDirectory(prefix="judgeflow-") as folder:
            files = self._as_tables(find_files([given], Path(folder), None), Path(folder))
            return [self._as_row(row, f"Row {row['row']}") for row in self._staged(files)]

    def _from_plain(self, record: Row) -> TraceRow:
        keys = self._keys_of(tuple(record))
        if keys.has_paths:
            raise NotPlain
        return plain_row(record, keys.mapped, keys.metadata, self._dataset, self._redactor)

    def _from_trace(self, trace: Trace, name: str) -> TraceRow:
        try:
            return completed(self._redactor.row(as_trace_row(trace)), self._dataset)
        except NotPlain:
            raise JudgeflowError(f"{name} cannot be read: messages is not a list.") from None

    def _from_log(self, line: bytes, name: str) -> TraceRow:
        with _saved([line]) as file:
            found = list(self._staged(self._as_tables([file], file.folder)))
        if len(found) != 1:
            raise JudgeflowError(f"{name} is a log of {counted(len(found), 'trace')}. Give its file to `many`.")
        return self._as_row(found[0], name)

    def _as_tables(self, files: Sequence[File], scratch: Path) -> list[File]:
        tables = as_tables(files, IngestOptions(map=self._named), Scores(scratch, {}, {}), scratch)
        return [file for own in tables.values() for file in own]

    def _staged(self, files: Sequence[File]) -> Iterator[Row]:
        problems, expected = Problems(), [*TRACE_FIELDS, *self._named.values()]
        with open_streaming_duckdb() as connection:
            for table in open_tables(
                connection, files, expected, problems, lambda one: tuple(self._fields(one).items())
            ):
                problems.raise_any()
                mapped = self._fields(table)
                metadata = metadata_columns(table, mapped, ())
                query = staging_query(table, mapped, metadata, _NO_FILES, connection, self._redactor, needs_ids=False)
                with reading(table):
                    yield from rows(connection, f"FROM ({query}) ORDER BY part, row")

    def _read_keys(self, keys: tuple[str, ...]) -> _Keys:
        table = Table([File(Path(), "The trace")], dict.fromkeys(keys, Column("", "JSON")), keys, ())
        mapped = self._fields(table)
        return _Keys(mapped, metadata_columns(table, mapped, ()), bool(table.nested))

    def _fields(self, table: Table) -> dict[str, str]:
        mapped = fields_in(table, self._named)
        if not has_content(table, mapped, self._named):
            guesses = {field: key for field in ("input", "output", "messages") if (key := likely(table, field))}
            raise JudgeflowError(
                f"{table.file} has no output, input or messages. It has: {shorten(', '.join(table.columns), 300)}.\n"
                f"Rename its keys, or say which holds what, as in map={guesses or {'output': 'KEY'}}."
            )
        return mapped

    def _as_row(self, staged: Row, name: str) -> TraceRow:
        if staged["problem"]:
            raise JudgeflowError(f"{name} cannot be graded: {staged['problem']}.")
        placed = {"trace_id": staged["trace_id"] or random_id(), "dataset": self._dataset, "reader": READER}
        return as_typed(TraceRow, {key: value for key, value in staged.items() if key in _STORED} | placed)


def _name(place: int, among: Sequence[Any]) -> str:
    return "The trace" if len(among) == 1 else f"The trace at index {place}"


def _as_line(given: Any, name: str) -> bytes:
    if isinstance(given, list | tuple) and any(map(_is_a_trace, given)):
        raise JudgeflowError(f"{name} is a list of traces, and not of messages. Give it to `many`.")
    record = {"messages": given} if isinstance(given, list | tuple) else given
    try:
        line = _encoded(record)
    except RecursionError:
        raise JudgeflowError(f"{name} cannot be graded: {TOO_DEEP}.") from None
    except (TypeError, ValueError) as error:
        raise JudgeflowError(f"{name} cannot be written as JSON: {error}.") from error
    if not line.startswith(b"{"):
        raise JudgeflowError(
            f'{name} is {shorten(repr(given))}. Give a dict, such as {{"input": question, "output": answer}}.'
        )
    if len(line) > LARGEST_TRACE:
        raise JudgeflowError(f"{name} cannot be graded: {TOO_LARGE}.")
    return line


def _is_a_trace(one: Any) -> bool:
    is_a_record = (
        isinstance(one, dict) and one.keys() & {*CONTENT_FIELDS, "attachments"} and not one.keys() & {"role", "type"}
    )
    return bool(is_a_record) or isinstance(one, Trace)


def _as_json(value: Any) -> Any:
    """SDKs' messages, NumPy's values and pandas' rows."""
    if isinstance(value, Mapping):
        return dict(value)
    if is_dataclass(value) and not isinstance(value, type) and not hasattr(value, "to_dict"):
        return asdict(value)
    for method in ("model_dump", "to_dict", "tolist"):
        if callable(getattr(value, method, None)):
            return getattr(value, method)()
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if inspect.isawaitable(value) or " object at 0x" in repr(value):
        raise TypeError(f"it holds a {type(value).__name__}; await it, or give its text")
    return value.decode() if isinstance(value, bytes) else str(value)


def _encoded(record: Any) -> bytes:
    for value in record.values() if isinstance(record, dict) else ():
        if isinstance(value, Iterator | AsyncIterator):  # a reply that is still streaming
            raise TypeError(f"it holds a {type(value).__name__}; read it to its end, and give its text")
    try:
        return to_json(record, by_alias=False, inf_nan_mode="null", fallback=_as_json)
    except PydanticSerializationError:  # such as for half of a surrogate pair
        return json.dumps(record, ensure_ascii=False, default=_as_json).encode(errors="replace")


@contextmanager
def _saved(lines: Iterable[bytes]) -> Iterator[File]:
    with TemporaryDirectory(prefix="judgeflow-") as folder:
        path = Path(folder) / "traces.jsonl"
        path.write_bytes(b"\n".join(lines))
        yield File(path, "The trace", "utf-8", folder=path.parent)
