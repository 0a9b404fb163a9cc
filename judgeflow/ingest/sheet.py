"""A sheet of answers about traces, which is what label files and verdict files both are."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import pyarrow as pa

from judgeflow.errors import shorten, suggest
from judgeflow.ingest.mapping import map_columns, require
from judgeflow.ingest.problems import BadRow, Problems
from judgeflow.ingest.table import open_table, reading
from judgeflow.schemas.config import Criterion, Outcome, Winner
from judgeflow.store.sql import Connection, rows

Value = TypeVar("Value")
Cells = dict[str, str | None]

_OUTCOMES: dict[str, Outcome] = {
    **dict.fromkeys(("pass", "passed", "yes", "y", "true", "1", "1.0", "correct"), "pass"),
    **dict.fromkeys(("fail", "failed", "no", "n", "false", "0", "0.0", "incorrect"), "fail"),
}
_WINNERS: dict[str, Winner] = {
    **dict.fromkeys(("1", "1.0", "a", "output_1"), "1"),
    **dict.fromkeys(("2", "2.0", "b", "output_2"), "2"),
    **dict.fromkeys(("tie", "draw"), "tie"),
}
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def guard_formula(cell: str) -> str:
    """Text that a spreadsheet will not run. Reading a sheet takes the guard off again."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


@dataclass(frozen=True)
class Entry(Generic[Value]):
    row: int
    trace_id: str
    content_hash: str
    value: Value


class Sheet:
    """The mapped cells of each row, as trimmed text or None."""

    def __init__(self, connection: Connection, path: Path, fields: Sequence[str], columns: Mapping[str, str]):
        self.path = path
        self.problems = Problems()
        table = open_table(connection, path, [*fields, *columns.values()], self.problems)
        self.mapped = map_columns(table, fields, columns)
        require(table, self.mapped, "trace_id")
        require(table, self.mapped, "outcome", "category")
        cells = ", ".join(f'{table.columns[column].text} AS "{field}"' for field, column in self.mapped.items())
        self.rows: dict[int, Cells] = {}
        with reading(path):
            found = rows(connection, f"SELECT row, {cells} FROM {table.sql} ORDER BY row")
        for row in found:
            self.rows[row["row"]] = {field: _unguard(row.get(field) or "").strip() or None for field in fields}
        ids = pa.array([cells["trace_id"] for cells in self.rows.values()], pa.string())
        connection.register("sheet_ids", pa.table({"trace_id": ids}))
        known = rows(connection, "SELECT trace_id, content_hash FROM traces SEMI JOIN sheet_ids USING (trace_id)")
        self._content = {row["trace_id"]: row["content_hash"] for row in known}

    def entries(
        self, parse: Callable[[Cells], Value | None], speaker: Callable[[Value], Hashable] = lambda _: None
    ) -> list[Entry[Value]]:
        """One entry for each trace and speaker. `parse` raises `BadRow`, or returns None to skip a row."""
        found: dict[tuple[str, Hashable], Entry[Value]] = {}
        for row, cells in self.rows.items():
            try:
                value = parse(cells)
            except BadRow as error:
                self.problems.add(self.path, row, str(error))
                continue
            if value is None:
                continue
            trace_id = cells["trace_id"]
            if trace_id is None:
                self.problems.add(self.path, row, "it has no trace_id")
            elif trace_id not in self._content:
                remedy = "Ingest the traces first. Ids are text, so check that a spreadsheet has not made 007 into 7."
                self.problems.add(self.path, row, f'there is no trace "{shorten(trace_id)}"', remedy)
            else:
                entry = Entry(row, trace_id, self._content[trace_id], value)
                first = found.setdefault((trace_id, speaker(value)), entry)
                if first.value != value:
                    self.problems.add(self.path, row, f"trace {trace_id} has a different answer in row {first.row}")
        return list(found.values())


def parse_outcome(text: str | None, criterion: Criterion) -> Outcome | Winner | None:
    if text is None:
        return None
    if outcome := (_WINNERS if criterion.pairwise else _OUTCOMES).get(text.lower()):
        return outcome
    if criterion.pairwise:
        raise BadRow(f'outcome "{shorten(text)}" is not 1, 2 or tie')
    hint = "; for pairs, give the criterion `pairwise: true`" if text.lower() in _WINNERS else ""
    raise BadRow(f'outcome "{shorten(text)}" is neither pass nor fail{hint}')


def parse_category(text: str | None, criterion: Criterion) -> str | None:
    """A criterion with no categories takes any text as one."""
    if text is None or not criterion.categories:
        return text
    if (category := criterion.category_named(text)) is None:
        raise BadRow(f'category "{shorten(text)}" is not in the criterion. {suggest(text, criterion.categories)}')
    return category
