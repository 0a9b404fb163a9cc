"""What an importer is, and what importers share."""

import json
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Any, ClassVar

from judgeflow.exchange.reading.files import File
from judgeflow.exchange.reading.problems import Problems
from judgeflow.exchange.reading.records import parse_json, records

Record = dict[str, Any]


@dataclass(frozen=True)
class Score:
    """A grader's score or, with an `annotator`, a person's. A `value` of None is a grader's error."""

    trace_id: str
    name: str
    value: bool | float | str | None
    evidence: str | None = None
    number: float | None = None
    annotator: str | None = None


class Importer(ABC):
    joins_files: ClassVar[bool] = False  # whether one trace can be spread over several files

    @abstractmethod
    def recognises(self, first: Sequence[Record]) -> bool:
        """From a file's first records. A zip has one, whose `members` are the names in it."""

    @abstractmethod
    def read(self, files: Sequence[File]) -> Iterator[Record | Score]:
        """Traces, keyed by the names of their fields, and scores."""


def each_record(files: Sequence[File]) -> Iterator[Record]:
    problems = Problems()
    for file in files:
        yield from (record for _, record in records(file, problems))
    problems.raise_any()


def grouped(keyed: Iterable[tuple[str, Record]]) -> Iterator[tuple[str, list[Record]]]:
    """Records with one key, in the order given. They wait on disk, so a file need not fit in memory."""
    with closing(sqlite3.connect("")) as waiting:
        waiting.execute("CREATE TABLE parts (key, record)")
        waiting.executemany(
            "INSERT INTO parts VALUES (?, ?)", ((json.dumps(key), json.dumps(one, default=str)) for key, one in keyed)
        )
        for key, parts in groupby(waiting.execute("SELECT * FROM parts ORDER BY key, rowid"), lambda row: row[0]):
            yield json.loads(key), [json.loads(record) for _, record in parts]


def unpacked(value: Any) -> Any:
    """Logs often hold JSON as text."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return parse_json(value)
    return value


def as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def are_messages(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(one, dict) and "role" in one for one in value)


def tool_call(call_id: object, name: object, arguments: object) -> Record:
    return {"id": call_id, "type": "function", "function": {"name": name or "tool", "arguments": as_text(arguments)}}


def tool_result(call_id: object, content: object, is_error: bool = False) -> Record:
    return {"role": "tool", "tool_call_id": call_id, "content": content, "is_error": is_error}


def without_gaps(**fields: Any) -> Record:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}
