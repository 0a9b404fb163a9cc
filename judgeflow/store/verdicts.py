"""Verdicts as stored rows."""

import json
from collections.abc import Sequence

from judgeflow.schemas.records import Answer, Call, NotApplicable, Verdict
from judgeflow.sql import Row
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
    row = {**keys, **columns, **_totals(verdict.calls), "reply": verdict.reply}
    # Half of a surrogate pair in one reply must not fail the commit of a whole paid batch.
    storable = {k: v.encode(errors="replace").decode() if isinstance(v, str) else v for k, v in row.items()}
    return {**storable, "graded_at": now()}


def _totals(calls: Sequence[Call]) -> Row:
    """A call that nobody answered adds nothing. One that was answered at an unknown price makes the cost unknown."""
    if not calls:
        return {}
    answered = [call for call in calls if call.answered_by]
    totals: Row = {"latency_ms": sum(call.latency_ms or 0 for call in calls), "calls": [vars(call) for call in calls]}
    for name in ("input_tokens", "output_tokens", "cost_usd"):
        amounts = [getattr(call, name) for call in answered]
        totals[name] = sum(amounts) if amounts and None not in amounts else None
    last = (answered or calls)[-1]
    return {**totals, "answered_by": last.answered_by, "request_id": last.request_id}
