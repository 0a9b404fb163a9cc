"""Measuring a judge from one table, with no project."""

import shlex
from pathlib import Path

from judgeflow.clock import now
from judgeflow.errors import JudgeflowError
from judgeflow.exchange.reading.mapping import column_named, likely, map_columns
from judgeflow.exchange.reading.problems import BadRow, Problems
from judgeflow.exchange.reading.table import Table, open_table
from judgeflow.exchange.sheet import Answers, parse_outcome, read_cells, translated
from judgeflow.exchange.staging import TRACE_FIELDS
from judgeflow.render.wording import sentences
from judgeflow.schemas.config import Criterion, TrustPolicy
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.results import Calibration, Disagreement
from judgeflow.schemas.rows import Item
from judgeflow.sql import open_duckdb
from judgeflow.trust.gate import compare
from judgeflow.trust.measure import measure


def check(answers: Answers, *, pairwise: bool) -> Calibration:
    """The columns are `human` and `judge`."""
    file, problems, criterion = answers.file, Problems(), Criterion(rule="As labelled.", pairwise=pairwise)
    with open_duckdb() as connection:
        table = open_table(connection, file, list(answers.columns.values()), problems)
        mapped = {name: column_named(table, column) for name, column in answers.columns.items()}
        if mapped["human"] == mapped["judge"]:
            raise JudgeflowError(f"--human and --judge are both {mapped['human']}. Name two columns.")
        ids = map_columns(table, ["trace_id"], {})
        found = read_cells(connection, table, mapped | ids, ["trace_id", *mapped])
    items, first_row = [], dict[str, int]()
    for row, cells in found.items():
        try:
            human, judge = (parse_outcome(translated(cells[name], answers.values), criterion) for name in mapped)
        except BadRow as error:
            problems.add(file, row, str(error), "Correct the file, and check it again.")
            continue
        name = cells["trace_id"] or f"row {row}"
        if human and (first := first_row.setdefault(name, row)) != row:
            problems.add(file, row, f"trace {name} is also in row {first}", "Keep one row for each trace.")
        elif human:
            items.append(
                Item(label_outcome=human, outcome=judge, error_cause=None if judge else "no_outcome", trace_id=name)
            )
    problems.raise_any()
    unlabelled = len(found) - len(items)
    notes = [Reason(Why.ROWS_UNLABELLED, rows=unlabelled)] if unlabelled else []
    wrong = sorted(
        (item for item in items if item.outcome not in (None, item.label_outcome)),
        key=lambda item: item.outcome == "fail",
    )
    return Calibration(
        **dict(measure(compare(items, criterion, TrustPolicy()))),
        calibration_id="",
        grader=mapped["judge"],
        version="",
        criterion=mapped["human"],
        split="all",
        created_at=now(),
        max_looks=0,
        notes=sentences([*notes, Reason(Why.MAY_BE_TUNED)]),
        disagreements=[Disagreement(**vars(item), note=None, evidence=None) for item in wrong],
        next=_as_a_project(table, answers),
    )


def _as_a_project(table: Table, answers: Answers) -> str:
    known = map_columns(table, TRACE_FIELDS, {})
    guesses = {
        field: likely(table, field) for field in ("trace_id", "input", "output", "reference") if field not in known
    }
    guesses = {field: name for field, name in guesses.items() if name and name not in answers.columns.values()}
    if not {*known, *guesses} & {"input", "output", "messages", "output_1"}:
        guesses["output"] = "COLUMN"
    typed = ["ingest", str(Path(answers.file.name))]
    typed += [word for field, name in guesses.items() for word in ("--map", f"{field}={name}")]
    typed += [word for name, column in answers.columns.items() for word in (f"--{name}", column)]
    for outcome in sorted(set(answers.values.values())):
        typed += [f"--{outcome}", ",".join(str(given) for given, said in answers.values.items() if said == outcome)]
    return f"judgeflow init && judgeflow {shlex.join(typed)}"
