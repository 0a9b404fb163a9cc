"""Verdicts that are worked out in DuckDB, and go to the store with no Python for each row."""

from dataclasses import dataclass
from typing import Any

from judgeflow.graders.scan import Finding, Scan
from judgeflow.graders.base import AnyGrader, SqlGrader
from judgeflow.graders.judges.rubric_item import RubricItemGrader
from judgeflow.engine.plan import PENDING_TRACES, verdicts_of
from judgeflow.sql import Connection, literal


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


def check_verdicts(connection: Connection, check: SqlGrader[Any]) -> str:
    scan = Scan(connection)
    finding = check.finding(check.probe(scan))
    return f"SELECT {verdict_columns(check, finding)} FROM {scan.over(PENDING_TRACES)}"


def item_verdicts(grader: RubricItemGrader) -> str:
    """One item's part of its rubric's verdicts."""
    items = """from_json(v.details -> 'items', '[{"name": "VARCHAR", "outcome": "VARCHAR", "evidence": "VARCHAR"}]')"""
    finding = Finding(
        "coalesce(item.outcome, status)", "coalesce(item.evidence, error)", "if(item IS NULL, error_cause, 'unsure')"
    )
    return f"""
        SELECT {verdict_columns(grader, finding, Extras(retryable="retryable"))} FROM (
            SELECT p.*, v.status, v.error, v.error_cause, v.retryable,
                list_filter({items}, lambda i: i.name = {literal(grader.item)})[1] AS item
            FROM pending p JOIN {verdicts_of(grader.rubric)} v USING (trace_id, content_hash)
        )
        WHERE attempt = 0 OR {finding.state} <> 'error'
    """
