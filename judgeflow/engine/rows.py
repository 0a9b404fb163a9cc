"""The rows that a Python grader is given, and the stored rows of its verdicts."""

from collections.abc import Iterator
from typing import Any

from judgeflow.graders.scan import Scan
from judgeflow.graders.base import Grade, RowGrader
from judgeflow.engine.plan import PENDING_TRACES
from judgeflow.schemas.records import Answer, CannotGrade, Failure, NotApplicable, Verdict
from judgeflow.sql import Connection, Row, joins_as_written, stream
from judgeflow.store.verdicts import verdict_row

_WHOSE = ("trace_id", "content_hash", "attempt")


def pending_rows(connection: Connection, grader: RowGrader[Any]) -> Iterator[Row]:
    scan = Scan(connection)
    probe = grader.probe(scan)
    columns = {**grader.reads(probe), **{f"early_{name}": sql for name, sql in vars(probe.finding()).items()}}
    selected = ", ".join(f"{sql} AS {name}" for name, sql in (columns | {name: name for name in _WHOSE}).items())
    with joins_as_written():
        return stream(connection, f"SELECT {selected} FROM {scan.over(PENDING_TRACES)}")


def graded_row(row: Row, grade: Grade, grader: RowGrader[Any], run_id: str) -> Row:
    whose = {name: row[name] for name in _WHOSE}
    return verdict_row(_verdict(row, grade), **whose, grader=grader.name, version=grader.version, run_id=run_id)


def _verdict(row: Row, grade: Grade) -> Verdict:
    match row["early_state"]:
        case "not_applicable":
            return NotApplicable()
        case "error":
            return Failure(row["early_cause"], row["early_said"])
        case "fail":
            return Answer("fail", row["early_said"])
    try:
        return grade(row)
    except CannotGrade as error:
        return error.failure
