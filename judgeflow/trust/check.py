"""Measuring judges from one table, with no project."""

import shlex
from collections import Counter, defaultdict
from os import PathLike

from judgeflow.clock import now
from judgeflow.errors import JudgeflowError
from judgeflow.exchange.reading.mapping import column_named, likely, map_columns
from judgeflow.exchange.reading.problems import BadRow, Problems, RowOf
from judgeflow.exchange.reading.table import Table, open_tables
from judgeflow.exchange.sheet import Answers, Cells, parse_outcome, read_cells, translated, unless_missing
from judgeflow.exchange.staging import TRACE_FIELDS
from judgeflow.labels.annotators import agreement_among
from judgeflow.render.wording import sentences
from judgeflow.schemas.config import Criterion, TrustPolicy
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.options import CheckOptions
from judgeflow.schemas.results import Calibration, CheckedJudges, Disagreement
from judgeflow.schemas.rows import Item
from judgeflow.sql import open_duckdb
from judgeflow.trust.gate import compare
from judgeflow.trust.measure import measure

_ONE_ROW_EACH = "Keep one row for each trace or, with a row for each person, add a column `annotator`."


def check(answers: Answers, options: CheckOptions) -> CheckedJudges:
    criterion = Criterion(rule="As labelled.", pairwise=options.pairwise)
    found, problems = _Found(answers, options, criterion), Problems()
    with open_duckdb() as connection:
        tables = open_tables(
            connection, answers.files, found.columns, problems, lambda one: (*found.mapped(one).items(),)
        )
        for table in tables:
            mapped = found.mapped(table)
            for place, cells in read_cells(connection, table, mapped, ["trace_id", "annotator", *mapped]).items():
                found.add(place, cells, problems)
    problems.raise_any()
    first, *others = (_measured(found, judge, found.mapped(tables[0])) for judge in options.judges)
    return CheckedJudges(**dict(first) | {"next": _as_a_project(tables[0], options), "other_judges": others})


class _Found:
    """`by_person` has each person's outcome for each trace, and `verdicts` each judge's."""

    def __init__(self, answers: Answers, options: CheckOptions, criterion: Criterion) -> None:
        self.options, self.criterion, self._answers = options, criterion, answers
        self.columns = [*options.humans, *options.judges]
        self.by_person: dict[str, dict[str, str]] = defaultdict(dict)
        self.verdicts: dict[str, dict[str, str | None]] = defaultdict(dict)
        self.unlabelled = 0
        self._places: dict[tuple[str, str | None], RowOf] = {}

    def mapped(self, table: Table) -> dict[str, str]:
        named = [column_named(table, column) for column in self.columns]
        if twice := [name for name in named if named.count(name) > 1]:
            raise JudgeflowError(f"--human and --judge are both {twice[0]}. Name two columns.")
        mapped = {self.key(number): name for number, name in enumerate(named)} | map_columns(table, ["trace_id"], {})
        if len(self.options.humans) == 1 and (who := likely(table, "annotator")) and who not in named:
            trace_id = mapped.get("trace_id") or likely(table, "trace_id")
            mapped |= {"annotator": who} | ({"trace_id": trace_id} if trace_id else {})
        return mapped

    def key(self, number: int) -> str:
        return f"answer_{number}"

    def add(self, place: RowOf, cells: Cells, problems: Problems) -> None:
        values = self._answers.values
        try:
            said = {
                column: parse_outcome(
                    translated(unless_missing(cells[self.key(number)], values), values), self.criterion
                )
                for number, column in enumerate(self.columns)
            }
        except BadRow as error:
            problems.add(*place, str(error), "Correct the file, and check it again.")
            return
        name = cells["trace_id"] or (
            f"{place.file}, row {place.row}" if self._answers.files[1:] else f"row {place.row}"
        )
        labels = {cells["annotator"] or human: label for human in self.options.humans if (label := said[human])}
        if not labels:
            self.unlabelled += 1
        elif (first := self._places.setdefault((name, cells["annotator"]), place)) != place:
            problems.add(*place, f"trace {name} is also in {first.seen_from(place)}", _ONE_ROW_EACH)
        elif any(self.verdicts[judge].setdefault(name, said[judge]) != said[judge] for judge in self.options.judges):
            problems.add(*place, f"the judge has another verdict on trace {name} in an earlier row", "Give it one.")
        for person, label in labels.items():
            self.by_person[person][name] = label

    def majorities(self) -> dict[str, str | None]:
        """None where no outcome has more than half of the votes."""
        votes: dict[str, Counter[str]] = {name: Counter() for name, _ in self._places}
        for answers in self.by_person.values():
            for name, outcome in answers.items():
                votes[name][outcome] += 1
        return {
            name: next((outcome for outcome, times in tally.items() if 2 * times > tally.total()), None)
            for name, tally in votes.items()
        }


def _measured(found: _Found, judge: str, mapped: dict[str, str]) -> Calibration:
    labels, verdicts = found.majorities(), found.verdicts[judge]
    named = {column: mapped[found.key(number)] for number, column in enumerate(found.columns)}
    criterion = ", ".join(named[human] for human in found.options.humans)
    items = [
        Item(
            label_outcome=label,
            outcome=verdicts[name],
            error_cause=None if verdicts[name] else "no_outcome",
            trace_id=name,
        )
        for name, label in labels.items()
        if label
    ]
    ties = [name for name, label in labels.items() if not label]
    notes = [Reason(Why.ROWS_UNLABELLED, rows=found.unlabelled)] if found.unlabelled else []
    notes += [Reason(Why.TRACES_TIED, traces=len(ties))] if ties else []
    wrong = sorted(
        (item for item in items if item.outcome not in (None, item.label_outcome)),
        key=lambda item: item.outcome == "fail",
    )
    people = agreement_among(found.by_person, criterion, TrustPolicy(), named[judge], items)
    return Calibration(
        **dict(measure(compare(items, found.criterion, TrustPolicy()))),
        calibration_id="",
        grader=named[judge],
        version="",
        criterion=criterion,
        split="all",
        created_at=now(),
        max_looks=0,
        notes=sentences([*notes, Reason(Why.MAY_BE_TUNED)]),
        disagreements=[Disagreement(**vars(item), note=None, evidence=None) for item in wrong],
        annotators=people.model_copy(update={"ties": ties}) if people.traces else None,
    )


def _as_a_project(table: Table, options: CheckOptions) -> str:
    known, answers = map_columns(table, TRACE_FIELDS, {}), [*options.humans, *options.judges]
    guesses = {
        field: likely(table, field) for field in ("trace_id", "input", "output", "reference") if field not in known
    }
    guesses = {field: name for field, name in guesses.items() if name and name not in answers}
    if not {*known, *guesses} & {"input", "output", "messages", "output_1"}:
        guesses["output"] = "COLUMN"
    typed = ["ingest", str(options.file) if isinstance(options.file, str | PathLike) else "FILE"]
    typed += ["--query", options.query] if options.query else []
    typed += [word for field, name in guesses.items() for word in ("--map", f"{field}={name}")]
    typed += [word for column in options.humans for word in ("--human", column)]
    typed += [word for column in options.judges for word in ("--judge", column)]
    values = options.values or {}
    for outcome in sorted(set(values.values())):
        typed += [f"--{outcome}", ",".join(str(given) for given, said in values.items() if said == outcome)]
    return f"judgeflow init && judgeflow {shlex.join(typed)}"
