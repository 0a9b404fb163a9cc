"""Verdicts that are worked out in DuckDB, with no Python for each row."""

from dataclasses import dataclass

from judgeflow.graders.base import AnyGrader
from judgeflow.graders.scan import Finding
from judgeflow.sql import literal


@dataclass(frozen=True)
class Extras:
    """SQL for the columns that a plain check leaves empty."""

    score: str = "NULL"
    category: str = "NULL"
    details: str = "NULL"
    retryable: str = "false"


def verdict_columns(grader: AnyGrader, finding: Finding, extras: Extras | None = None, attempt: str = "attempt") -> str:
    extras = extras or Extras()
    state = finding.state
    answered = f"{state} IN ('pass', 'fail')"
    return f"""
        trace_id, content_hash, {literal(grader.name)} AS grader, {literal(grader.version)} AS version,
        {attempt} AS attempt,
        CASE WHEN {answered} THEN 'ok' ELSE {state} END AS status,
        CASE WHEN {answered} THEN {state} END AS outcome,
        CASE WHEN {answered} THEN {extras.category} END::VARCHAR AS category,
        CASE WHEN {answered} THEN {finding.said} END AS evidence,
        CASE WHEN {answered} THEN {extras.score} END::DOUBLE AS score,
        ({extras.details})::VARCHAR AS details,
        CASE WHEN {state} = 'error' THEN {finding.said} END AS error,
        CASE WHEN {state} = 'error' THEN {finding.cause} END AS error_cause,
        CASE WHEN {state} = 'error' THEN {extras.retryable} END AS retryable
    """
