"""A verdict as a row."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from judgeflow.graders.base import AnyGrader, Grade
from judgeflow.providers.base import JudgeRequest
from judgeflow.schemas.records import Answer, Call, CannotGrade, Failure, NotApplicable, Verdict
from judgeflow.schemas.rows import VerdictRow
from judgeflow.sql import Row

if TYPE_CHECKING:
    from judgeflow.graders.judges.judge import Judge


def requests_for(
    judge: "Judge[Any]", row: Row, on_error: Callable[[Failure], None] = lambda failure: None
) -> dict[int, JudgeRequest]:
    """The calls that grading this row would make."""
    try:
        return {} if row["early_state"] else judge.unpaid(row)
    except CannotGrade as error:
        on_error(error.failure)
        return {}


def verdict_row(verdict: Verdict, grader: AnyGrader, trace_id: str, content_hash: str, attempt: int) -> VerdictRow:
    row = VerdictRow(
        trace_id=trace_id,
        content_hash=content_hash,
        grader=grader.name,
        version=grader.version,
        attempt=attempt,
        status="not_applicable",
    )
    if isinstance(verdict, NotApplicable):
        return row
    details = json.dumps(verdict.details, default=str) if verdict.details else None
    row = _with_calls(replace(row, details=details, reply=verdict.reply), verdict.calls)
    if isinstance(verdict, Failure):
        return replace(
            row, status="error", error=verdict.message, error_cause=verdict.cause, retryable=verdict.retryable
        )
    return replace(
        row,
        status="ok",
        outcome=verdict.outcome,
        category=verdict.category,
        evidence=verdict.evidence,
        score=verdict.score,
    )


def _with_calls(row: VerdictRow, calls: Sequence[Call]) -> VerdictRow:
    """A call that nobody answered adds nothing. One that was answered at an unknown price makes the cost unknown."""
    if not calls:
        return row
    answered = [call for call in calls if call.answered_by]
    last = (answered or calls)[-1]
    return replace(
        row,
        calls=list(calls),
        answered_by=last.answered_by,
        request_id=last.request_id,
        latency_ms=sum(call.latency_ms or 0 for call in calls),
        input_tokens=_total([call.input_tokens for call in answered]),
        output_tokens=_total([call.output_tokens for call in answered]),
        cost_usd=_total([call.cost_usd for call in answered]),
    )


def _total(amounts: list[Any]) -> Any:
    return sum(amounts) if amounts and None not in amounts else None


def verdict_of(row: Row, grade: Grade) -> Verdict:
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
