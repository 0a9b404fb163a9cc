"""What an importer is, and what importers share."""

import json
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from typing import Any, ClassVar

from judgeflow.exchange.reading.files import File
from judgeflow.exchange.reading.problems import Problems
from judgeflow.exchange.reading.records import records

Record = dict[str, Any]

# On every verdict that judgeflow pushes, so that it does not come back as another tool's score.
PUSHED_VERSION = "judgeflow.version"


@dataclass(frozen=True)
class Score:
    """A grader's score or, with an `annotator`, a person's. A `value` of None is a grader's error.

    `part` is the span that it is about, and a `trace_id` of None means a whole session or experiment.
    """

    trace_id: str | None
    name: str
    value: bool | float | str | None
    evidence: str | None = None
    number: float | None = None
    annotator: str | None = None
    part: str | None = None


class Importer(ABC):
    joins_files: ClassVar[bool] = False  # whether one trace can be spread over several files
    names_fields: ClassVar[bool] = True  # false if its traces keep the user's own column names, as a table's do

    @abstractmethod
    def recognises(self, first: Sequence[Record]) -> bool:
        """From a file's first records. A zip has one, whose `members` are the names in it."""

    @abstractmethod
    def read(self, files: Sequence[File]) -> Iterator[Record | Score]:
        """Traces, keyed by the names of their fields, and scores."""

    def keeps(self, columns: Collection[str]) -> bool:
        """Whether the traces that it gives have these columns of the file."""
        return set(columns) <= {"trace_id", "input", "output", "messages", "metadata", "model", "name"}

    def sheet(self, file: File, *, names_answers: bool) -> Iterator[Record] | None:
        """An annotation tool's file as a row for each label, with `outcome` and `note` if it `names_answers`."""
        return None


def each_record(files: Sequence[File], expected: Collection[str] = ()) -> Iterator[Record]:
    problems = Problems()
    for file in files:
        yield from (record for _, record in records(file, problems, expected))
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


def as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def tool_call(call_id: object, name: object, arguments: object) -> Record:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": as_text(arguments)}}


def without_gaps(**fields: Any) -> Record:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}
