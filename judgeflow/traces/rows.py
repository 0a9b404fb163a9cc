"""Stored rows as `Trace` values."""

import json
from collections.abc import Sequence

from judgeflow.schemas.records import Step, Trace
from judgeflow.traces.attachments import attachments_in
from judgeflow.sql import Connection, Row, rows

TRACE_COLUMNS = (
    "trace_id, content_hash, input, output, reference, steps, messages, state, metadata, "
    "output_1, output_2, attachments, files"
)


def as_trace(row: Row) -> Trace:
    messages, state, files = (json.loads(row[name] or "null") for name in ("messages", "state", "files"))
    opened = files or {}
    return Trace(
        trace_id=row["trace_id"],
        content_hash=row["content_hash"],
        input=row["input"],
        output=row["output"],
        reference=row["reference"],
        steps=[Step(**step) for step in row["steps"] or ()],
        messages=messages,
        state=opened.get(state, {}).get("tables", state) if isinstance(state, str) else state,
        metadata=json.loads(row["metadata"]),
        output_1=row["output_1"],
        output_2=row["output_2"],
        attachments=attachments_in(messages, row["attachments"], opened),
    )


def read_traces(connection: Connection, trace_ids: Sequence[str]) -> dict[str, Trace]:
    query = f"SELECT {TRACE_COLUMNS} FROM resolved.traces WHERE trace_id IN (SELECT unnest($ids::VARCHAR[]))"
    return {row["trace_id"]: as_trace(row) for row in rows(connection, query, ids=trace_ids)}
