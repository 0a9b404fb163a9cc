"""Verdicts as stored rows."""

import json
from dataclasses import asdict

from judgeflow.schemas.records import Answer, Verdict
from judgeflow.store.sql import Row
from judgeflow.store.tables import now


def verdict_row(verdict: Verdict, **keys: object) -> Row:
    """`keys` say whose verdict it is: trace_id, content_hash, grader, version, attempt and run_id."""
    if isinstance(verdict, Answer):
        columns = {
            "status": "ok",
            "outcome": verdict.outcome,
            "category": verdict.category,
            "evidence": verdict.evidence,
            "score": verdict.score,
            "details": json.dumps(verdict.details, default=str) if verdict.details else None,
        }
    else:
        columns = {
            "status": "error",
            "error": verdict.message,
            "error_cause": verdict.cause,
            "retryable": verdict.retryable,
        }
    row = {**keys, **columns, **(asdict(verdict.call) if verdict.call else {}), "reply": verdict.reply}
    # Half of a surrogate pair in one reply must not fail the commit of a whole paid batch.
    storable = {k: v.encode(errors="replace").decode() if isinstance(v, str) else v for k, v in row.items()}
    return {**storable, "graded_at": now()}
