"""The labels and verdicts of the one table that `check` is given."""

from collections import defaultdict

from judgeflow.exchange.reading.mapping import annotator_column, answer_columns, likely, map_columns
from judgeflow.exchange.reading.problems import BadRow, Problems, RowOf
from judgeflow.exchange.reading.table import Table, open_tables
from judgeflow.exchange.sheet import Answers, Cells, parse_outcome, read_cells, translated, unless_missing
from judgeflow.schemas.config import Criterion
from judgeflow.schemas.options import CheckOptions
from judgeflow.sql import open_duckdb

_ONE_ROW_EACH = "Keep one row for each trace or, with a row for each person, add a column `annotator`."


class LabelledTable:
    """`by_person` has each person's outcome for each trace, and `verdicts` each judge's."""

    def __init__(self, answers: Answers, options: CheckOptions, criterion: Criterion) -> None:
        self._answers, self._options, self._criterion, self._problems = answers, options, criterion, Problems()
        self.by_person: dict[str, dict[str, str]] = defaultdict(dict)
        self.verdicts: dict[str, dict[str, str | None]] = defaultdict(dict)
        self.unlabelled = 0
        self._places: dict[tuple[str, str | None], RowOf] = {}
        self._fields = [f"answer_{number}" for number, _ in enumerate(options.answer_columns)]
        with open_duckdb() as connection:
            tables = open_tables(
                connection,
                answers.files,
                options.answer_columns,
                self._problems,
                lambda one: (*self._mapped(one).items(),),
            )
            for table in tables:
                rows = read_cells(connection, table, self._mapped(table), ["trace_id", "annotator", *self._fields])
                for place, cells in rows.items():
                    self._add(place, cells)
        self._problems.raise_any()
        self.first_table = tables[0]

    @property
    def traces(self) -> list[str]:
        """Those with a label, in the order of the rows."""
        return list(dict.fromkeys(name for name, _ in self._places))

    def _mapped(self, table: Table) -> dict[str, str]:
        named = answer_columns(table, self._options.answer_columns)
        mapped = dict(zip(self._fields, named, strict=True)) | map_columns(table, ["trace_id"], {})
        if len(self._options.humans) == 1 and (who := annotator_column(table, {}, named)):
            mapped["annotator"] = who
            if trace_id := mapped.get("trace_id") or likely(table, "trace_id"):
                mapped["trace_id"] = trace_id
        return mapped

    def _add(self, place: RowOf, cells: Cells) -> None:
        options, problems, values = self._options, self._problems, self._answers.values
        try:
            said = {
                column: parse_outcome(translated(unless_missing(cells[field], values), values), self._criterion)
                for column, field in zip(options.answer_columns, self._fields, strict=True)
            }
        except BadRow as error:
            problems.add(*place, str(error), "Correct the file, and check it again.")
            return
        row = f"{place.file}, row {place.row}" if self._answers.files[1:] else f"row {place.row}"
        name = cells["trace_id"] or row
        labels = {cells["annotator"] or human: label for human in options.humans if (label := said[human])}
        if not labels:
            self.unlabelled += 1
        elif (first := self._places.setdefault((name, cells["annotator"]), place)) != place:
            problems.add(*place, f"trace {name} is also in {first.seen_from(place)}", _ONE_ROW_EACH)
        elif any(self.verdicts[judge].setdefault(name, said[judge]) != said[judge] for judge in options.judges):
            problems.add(*place, f"the judge has another verdict on trace {name} in an earlier row", "Give it one.")
        for person, label in labels.items():
            self.by_person[person][name] = label
