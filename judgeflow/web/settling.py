"""Disagreements on train and dev, and ties between people."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from judgeflow.errors import JudgeflowError
from judgeflow.graders.base import AnyGrader
from judgeflow.labels.giving import Given
from judgeflow.schemas.rows import SettlementRow
from judgeflow.sql import Row
from judgeflow.store.labels import ties
from judgeflow.store.snapshot import Snapshot
from judgeflow.trust.calibrate import disagreements
from judgeflow.web.desk import Desk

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


def unsettled(snapshot: Snapshot, grader: AnyGrader) -> list[Row]:
    settled = set(snapshot.column("SELECT trace_id FROM settlements WHERE version = $version", version=grader.version))
    return [row for row in disagreements(snapshot, grader) if row["trace_id"] not in settled]


def settle(desk: Desk, grader: AnyGrader, annotator: str, choice: str, given: Given) -> None:
    workspace, criterion = desk.workspace, grader.config.criterion
    with workspace.snapshot() as snapshot:
        found = next((row for row in unsettled(snapshot, grader) if row["trace_id"] == given.trace_id), None)
    if choice not in CHOICES or found is None:
        raise JudgeflowError("This is settled already, or the grader has changed. Reload the page.")
    if choice == "label_wrong":
        category = found["category"] if workspace.criterion(criterion).categories else None
        columns = desk.entry_of(given.trace_id) | {"adjudicated": True, "saw_verdict": True}
        desk.store(criterion, annotator, replace(given, outcome=found["outcome"], category=category), columns)
    row = SettlementRow(
        trace_id=given.trace_id,
        criterion=criterion,
        grader=grader.name,
        version=grader.version,
        choice=choice,
        note=given.note or None,
        annotator=annotator,
    )
    workspace.store.add([row])
    desk.publish_soon()


def break_tie(desk: Desk, criterion: str, annotator: str, given: Given) -> None:
    with desk.workspace.snapshot() as snapshot:
        if not given.outcome or given.trace_id not in ties(snapshot, criterion):
            raise JudgeflowError("This tie is settled already. Reload the page.")
    desk.store(criterion, annotator, given, desk.entry_of(given.trace_id) | {"adjudicated": True})
