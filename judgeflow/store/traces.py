"""Stored rows as `Trace` values."""

import json

from judgeflow.schemas.records import Step, Trace
from judgeflow.store.sql import Row

TRACE_COLUMNS = "trace_id, content_hash, input, output, reference, steps, messages, state, metadata"


def as_trace(row: Row) -> Trace:
    return Trace(
        trace_id=row["trace_id"],
        content_hash=row["content_hash"],
        input=row["input"],
        output=row["output"],
        reference=row["reference"],
        steps=[Step(**step) for step in row["steps"] or ()],
        messages=json.loads(row["messages"] or "null"),
        state=json.loads(row["state"] or "null"),
        metadata=json.loads(row["metadata"]),
    )
