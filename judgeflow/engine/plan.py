"""What a run still has to grade."""

import json
from typing import Any

from judgeflow.graders.base import AnyGrader
from judgeflow.graders.judges.judge import Judge
from judgeflow.sql import Connection, count, literal, rows

PENDING_TRACES = "(FROM resolved.traces JOIN pending USING (trace_id, content_hash))"


def verdicts_of(grader: AnyGrader) -> str:
    """A FROM clause of a version's standing verdicts."""
    return f"(FROM resolved.attempts WHERE grader = {literal(grader.name)} AND version = {literal(grader.version)})"


def plan(connection: Connection, grader: AnyGrader, *, retry_errors: bool) -> int:
    """Put the `selected` traces that need a verdict in `pending`, and count them.

    An error that is made of members' errors is always worked out again, since they may have been mended.
    """
    connection.execute(
        f"""
        CREATE OR REPLACE TEMP TABLE missing AS
        SELECT s.trace_id, s.content_hash, coalesce(v.attempt + 1, 0) AS attempt, v.details AS old_details
        FROM selected s LEFT JOIN {verdicts_of(grader)} v USING (trace_id, content_hash)
        WHERE v.status IS NULL OR (v.status = 'error' AND (v.retryable OR {retry_errors or bool(grader.members)}))
        """
    )
    pending = _with_paid_replies(connection, grader) if isinstance(grader, Judge) else "FROM missing"
    connection.execute(f"CREATE OR REPLACE TEMP VIEW pending AS {pending}")
    return count(connection, "pending")


def versions_asking_alike(connection: Connection, judge: Judge[Any]) -> list[str]:
    """Those that send the very same requests, and differ only in how they decide."""

    def asking(parts: dict[str, str]) -> dict[str, str]:
        return {part: value for part, value in parts.items() if part not in ("decision", "when")}

    stored = rows(connection, "SELECT DISTINCT version, parts FROM stored.graders")
    return [
        judge.version,
        *(row["version"] for row in stored if asking(json.loads(row["parts"])) == asking(judge.parts)),
    ]


def _with_paid_replies(connection: Connection, judge: Judge[Any]) -> str:
    alike = versions_asking_alike(connection, judge)
    replies = "coalesce(details ->> 'replies', to_json([reply])::VARCHAR)"
    return f"""
        SELECT m.*, coalesce(paid.replies, m.old_details ->> 'replies') AS paid_replies FROM missing m
        LEFT JOIN (
            SELECT trace_id, content_hash, arg_max({replies}, graded_at) AS replies FROM resolved.attempts
            WHERE (status = 'ok' OR error_cause = 'unsure')
                AND version IN ({", ".join(map(literal, alike))}) GROUP BY ALL
        ) paid USING (trace_id, content_hash)
    """
