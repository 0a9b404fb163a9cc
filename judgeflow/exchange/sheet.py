"""A sheet of answers about traces, which is what label files and verdict files both are."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from judgeflow import sql
from judgeflow.errors import JudgeflowError, counted, shorten, suggest
from judgeflow.exchange.reading.files import File, name_of
from judgeflow.exchange.reading.mapping import annotator_column, map_columns, require
from judgeflow.exchange.reading.problems import BadRow, Problems, RowOf
from judgeflow.exchange.reading.table import Table, open_tables, reading
from judgeflow.progress import warn
from judgeflow.schemas.config import Criterion, Outcome, Winner
from judgeflow.schemas.rows import TraceContent
from judgeflow.sql import ids_table
from judgeflow.store.snapshot import Snapshot

Value = TypeVar("Value")
Cells = dict[str, str | None]

_OUTCOMES: dict[str, Outcome] = {
    **dict.fromkeys(("pass", "passed", "yes", "y", "true", "1", "1.0", "correct", "✓", "✔", "✅"), "pass"),
    **dict.fromkeys(("fail", "failed", "no", "n", "false", "0", "0.0", "incorrect", "✗", "✘", "❌"), "fail"),
}
_WINNERS: dict[str, Winner] = {
    **dict.fromkeys(("1", "1.0", "a", "output_1"), "1"),
    **dict.fromkeys(("2", "2.0", "b", "output_2"), "2"),
    **dict.fromkeys(("tie", "draw"), "tie"),
}
ROUNDED_ID = r"\d([.,]\d+)?[Ee]\+\d+"
_ROWS_WORTH_LISTING = 20
_NO_VALUE = ("nan", "<na>", "null")  # as pandas and databases spell an empty cell
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def guard_formula(cell: str) -> str:
    """Text that a spreadsheet will not run. Reading a sheet takes the guard off again."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _respelt(trace_id: str) -> str:
    """12 as 12.0, or the reverse. pandas writes an id so once its column has a gap, in either file."""
    return f"{trace_id}.0" if trace_id.isdecimal() else re.sub(r"^(\d+)\.0$", r"\1", trace_id)


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


@dataclass(frozen=True)
class Entry(Generic[Value]):
    place: RowOf
    trace_id: str
    content_hash: str
    value: Value


@dataclass(frozen=True)
class Answers:
    """Where answers come from. `values` gives the outcome for a user's own words or scale."""

    files: Sequence[File]
    columns: Mapping[str, str] = field(default_factory=dict)
    values: Mapping[str, str] = field(default_factory=dict)
    traces: Mapping[int, TraceContent] | None = None  # by row, when its one file is being ingested too

    @property
    def name(self) -> str:
        return name_of(self.files)


def read_cells(
    connection: sql.Connection, table: Table, mapped: Mapping[str, str], fields: Sequence[str]
) -> dict[RowOf, Cells]:
    """The mapped cells of each row, as trimmed text or None."""
    cells = ", ".join(f'{table.columns[column].text} AS "{name}"' for name, column in mapped.items())
    with reading(table):
        found = sql.rows(connection, f"SELECT part, row, {cells} FROM {table.rows(connection)} ORDER BY part, row")
    for name in (name for name, column in mapped.items() if column in table.nested):
        if not any(row[name] for row in found):
            raise JudgeflowError(f"{table.file}: no row has a value at {mapped[name]}. Check the path.")
    return {
        RowOf(table.files[row["part"]], row["row"]): {
            name: _unguard(row.get(name) or "").strip() or None for name in fields
        }
        for row in found
    }


def unless_missing(answer: str | None, values: Mapping[str, str]) -> str | None:
    is_missing = answer is not None and answer.lower() in _NO_VALUE
    return None if is_missing and str(answer).lower() not in map(str.lower, map(str, values)) else answer


def translated(text: str | None, values: Mapping[str, str]) -> str | None:
    """With a user's own values, the usual words no longer apply: on a scale from 1 to 5, 1 is no pass."""
    if text is None or not values or text.lower() in ("pass", "fail"):
        return text
    for given, outcome in values.items():
        if str(given).strip().lower() in (text.lower(), re.sub(r"[.,]0+$", "", text)):
            return outcome
    raise BadRow(f'outcome "{shorten(text)}" is in neither --pass nor --fail')


class Sheet:
    """With `guess_annotator`, a column such as `rater` says who answered."""

    def __init__(
        self,
        snapshot: Snapshot,
        answers: Answers,
        fields: Sequence[str],
        command: str,
        *,
        guess_annotator: bool = False,
    ) -> None:
        self.has_guessed_annotator = False
        self._values, self.problems, self._remedy_for_repeats = answers.values, Problems(), ""
        self.mapped: dict[str, str] = {}
        self.rows: dict[RowOf, Cells] = {}

        def columns(table: Table) -> dict[str, str]:
            mapped = map_columns(table, fields, answers.columns)
            if answers.traces is None:
                require(table, mapped, command, "trace_id")
            require(table, mapped, command, "outcome", "category")
            if "annotator" in fields and "annotator" not in {*mapped, *answers.columns}:
                self._remedy_for_repeats = "If each row is one person's answer, pass --map annotator=COLUMN."
                if guess_annotator and (who := annotator_column(table, {}, mapped.values())):
                    mapped["annotator"], self.has_guessed_annotator = who, True
            return mapped

        connection, expected = snapshot.connection, [*fields, *answers.columns.values()]
        for table in open_tables(
            connection, answers.files, expected, self.problems, lambda one: (*columns(one).items(),)
        ):
            self.mapped |= (mapped := columns(table))
            self.rows |= read_cells(connection, table, mapped, fields)
        for place, cells in self.rows.items():
            cells |= {name: unless_missing(cells[name], answers.values) for name in ("outcome", "category")}
            if answers.traces is not None:
                cells["trace_id"] = answers.traces[place.row].trace_id if place.row in answers.traces else None
        given = {name for cells in self.rows.values() if (name := cells["trace_id"])}
        snapshot.register("sheet_ids", ids_table([*given, *map(_respelt, given)]))
        known = snapshot.rows("SELECT trace_id, content_hash FROM traces SEMI JOIN sheet_ids USING (trace_id)")
        self._content = {row["trace_id"]: row["content_hash"] for row in known}
        self._content |= {one.trace_id: one.content_hash for one in (answers.traces or {}).values()}
        self.forgotten = set(snapshot.column("SELECT trace_id FROM forgotten SEMI JOIN sheet_ids USING (trace_id)"))
        self._content |= dict.fromkeys(self.forgotten, "")

    @property
    def blank_rows(self) -> int:
        return len(self._blank())

    @property
    def blank_traces(self) -> set[str]:
        """The stored traces that have a row with no answer."""
        return {trace_id for trace_id in self._blank() if trace_id and trace_id in self._content}

    def blank_but_for(self, *fields: str) -> set[str]:
        """The stored traces that have a row with no answer, and with something in one of these."""
        rows = (cells for cells in self.rows.values() if not (cells["outcome"] or cells["category"]))
        filled = (self._trace_of(cells) for cells in rows if any(unless_missing(cells[name], {}) for name in fields))
        return self.blank_traces.intersection(filled)

    def _blank(self) -> list[str | None]:
        blank = (self._trace_of(cells) for cells in self.rows.values() if not (cells["outcome"] or cells["category"]))
        return [trace_id for trace_id in blank if trace_id not in self.forgotten]

    def warn_of_forgotten(self) -> None:
        if gone := self.forgotten & set(map(self._trace_of, self.rows.values())):
            warn(f"left out: the rows of {counted(len(gone), 'forgotten trace')}.")

    def _trace_of(self, cells: Cells) -> str | None:
        trace_id = cells["trace_id"]
        is_respelt = trace_id not in self._content and _respelt(trace_id or "") in self._content
        return _respelt(trace_id) if trace_id and is_respelt else trace_id

    def entries(
        self, parse: Callable[[Cells], Value | None], speaker: Callable[[Value], Hashable] = lambda _: None
    ) -> list[Entry[Value]]:
        """One entry for each trace and speaker. `parse` raises `BadRow`, or returns None to skip a row.

        Forgotten traces have entries too, which are not to be stored, and their rows raise no problem.
        """
        found: dict[tuple[str, Hashable], Entry[Value]] = {}
        for place, cells in self.rows.items():
            trace_id = self._trace_of(cells)
            try:
                value = parse(cells | {"outcome": translated(cells["outcome"], self._values)})
            except BadRow as error:
                if trace_id not in self.forgotten:
                    self.problems.add(*place, str(error))
                continue
            if value is None:
                continue
            if trace_id is None:
                self.problems.add(*place, "it has no trace_id")
            elif trace_id not in self._content and re.fullmatch(ROUNDED_ID, trace_id):
                remedy = "Format the id column as text, and fill it in again from the original."
                self.problems.add(*place, f"the id {trace_id} is a number that a spreadsheet rounded", remedy)
            elif trace_id not in self._content:
                remedy = "Ingest the traces first. Ids are text, so check that a spreadsheet has not made 007 into 7."
                self.problems.add(*place, f'there is no trace "{shorten(trace_id)}"', remedy)
                if not self._content and len(self.rows) > _ROWS_WORTH_LISTING:
                    self.problems.advise(f"None of the file's {len(self.rows):,} rows names a stored trace.")
                    self.problems.raise_any()
            else:
                entry = Entry(place, trace_id, self._content[trace_id], value)
                first = found.setdefault((trace_id, speaker(value)), entry)
                if first.value != value and trace_id not in self.forgotten:
                    problem = f"trace {trace_id} has a different answer in {first.place.seen_from(place)}"
                    self.problems.add(*place, problem, self._remedy_for_repeats)
        return list(found.values())


def parse_outcome(text: str | None, criterion: Criterion) -> Outcome | Winner | None:
    if text is None:
        return None
    if outcome := (_WINNERS if criterion.pairwise else _OUTCOMES).get(text.lower()):
        return outcome
    if criterion.pairwise:
        raise BadRow(f'outcome "{shorten(text)}" is not 1, 2 or tie')
    if text[0].isdecimal():
        hint = "for a scale, give --pass 4,5 --fail 1,2,3"
    elif text.lower() in _WINNERS:
        hint = "for pairs, give the criterion `pairwise: true`"
    else:
        hint = "correct it, or list it in --pass or --fail"
    raise BadRow(f'outcome "{shorten(text)}" is neither pass nor fail; {hint}')


def parse_category(text: str | None, criterion: Criterion) -> str | None:
    """A criterion with no categories takes any text as one."""
    if text is None or not criterion.categories:
        return text
    if (category := criterion.category_named(text)) is None:
        raise BadRow(f'category "{shorten(text)}" is not in the criterion. {suggest(text, criterion.categories)}')
    return category
