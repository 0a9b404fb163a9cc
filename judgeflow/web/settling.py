"""Disagreements on train and dev, and ties between people."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from judgeflow.errors import JudgeflowError
from judgeflow.graders.base import AnyGrader
from judgeflow.web.desk import Desk, Given
from judgeflow.store.labels import ties
from judgeflow.sql import Connection, Row, rows
from judgeflow.store.tables import now

CHOICES = ("judge_wrong", "label_wrong", "rule_unclear")
_CITATION = re.compile(r"\[\d{1,9}(?:\s*[-–,]\s*\d{1,9})*\]|\b[Ll]ines? \d{1,9}(?:[-–]\d{1,9})?")


@dataclass(frozen=True)
class Span:
    """A piece of evidence. A citation has the `line` that it leads to, or is `missing`."""

    text: str
    line: int | None = None
    missing: bool = False


def cited(evidence: str, lines: int) -> Iterator[Span]:
    end = 0
    for match in _CITATION.finditer(evidence):
        numbers = list(map(int, re.findall(r"\d+", match[0])))
        exists = all(1 <= number <= lines for number in numbers)
        yield Span(evidence[end : match.start()])
        yield Span(match[0], numbers[0] if exists else None, not exists)
        end = match.end()
    yield Span(evidence[end:])


def disagreements(connection: Connection, grader: AnyGrader) -> list[Row]:
    """Unsettled ones, missed failures first. The view holds no test trace."""
    query = """
        FROM disagreements d ANTI JOIN settlements USING (trace_id, version)
        WHERE grader = $name AND version = $version ORDER BY outcome = label_outcome, outcome = 'fail', trace_id
    """
    return rows(connection, query, name=grader.name, version=grader.version)


def votes_on(connection: Connection, criterion: str, trace_id: str) -> list[Row]:
    query = """
        FROM resolved.votes JOIN files.rules USING (criterion, rule_hash)
        WHERE criterion = $criterion AND trace_id = $id ORDER BY annotator
    """
    return rows(connection, query, criterion=criterion, id=trace_id)


def settle(desk: Desk, grader: AnyGrader, annotator: str, choice: str, given: Given) -> None:
    workspace, criterion = desk.workspace, grader.config.criterion
    with workspace.connect() as connection:
        found = next((row for row in disagreements(connection, grader) if row["trace_id"] == given.trace_id), None)
    if choice not in CHOICES or found is None:
        raise JudgeflowError("This is settled already, or the grader has changed. Reload the page.")
    if choice == "label_wrong":
        category = found["category"] if workspace.criterion(criterion).categories else None
        columns = desk.entry_of(given.trace_id) | {"adjudicated": True, "saw_verdict": True}
        desk.store(criterion, annotator, replace(given, outcome=found["outcome"], category=category), columns)
    row = {**found, "choice": choice, "note": given.note or None, "annotator": annotator, "recorded_at": now()}
    workspace.store.append("settlements", [row])
    desk.publish_soon()


def break_tie(desk: Desk, criterion: str, annotator: str, given: Given) -> None:
    with desk.workspace.connect() as connection:
        if not given.outcome or given.trace_id not in ties(connection, criterion):
            raise JudgeflowError("This tie is settled already. Reload the page.")
    desk.store(criterion, annotator, given, desk.entry_of(given.trace_id) | {"adjudicated": True})
