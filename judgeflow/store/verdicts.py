"""Verdicts as stored rows."""

import json

from judgeflow.schemas.records import Answer, NotApplicable, Verdict
from judgeflow.store.sql import Row
from judgeflow.store.tables import now


def verdict_row(verdict: Verdict, **keys: object) -> Row:
    """`keys` say whose verdict it is: trace_id, content_hash, grader, version, attempt and run_id."""
    if isinstance(verdict, NotApplicable):
        return {**keys, "status": "not_applicable", "graded_at": now()}
    if isinstance(verdict, Answer):
        columns: Row = {
            "status": "ok",
            "outcome": verdict.outcome,
            "category": verdict.category,
            "evidence": verdict.evidence,
            "score": verdict.score,
        }
    else:
        columns = {
            "status": "error",
            "error": verdict.message,
            "error_cause": verdict.cause,
            "retryable": verdict.retryable,
        }
    columns["details"] = json.dumps(verdict.details, default=str) if verdict.details else None
    row = {**keys, **columns, **(vars(verdict.call) if verdict.call else {}), "reply": verdict.reply}
    # Half of a surrogate pair in one reply must not fail the commit of a whole paid batch.
    storable = {k: v.encode(errors="replace").decode() if isinstance(v, str) else v for k, v in row.items()}
    return {**storable, "graded_at": now()}
