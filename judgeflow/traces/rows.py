"""A trace as a row of columns, and back."""

import json
from collections.abc import Iterable
from numbers import Number
from typing import Any

from judgeflow.json_text import compact_text, python_json
from judgeflow.schemas.layout import storable
from judgeflow.schemas.records import Step, Trace, Utterance
from judgeflow.schemas.rows import TraceRow
from judgeflow.sql import Row
from judgeflow.traces.attachments import attachments_in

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
        speech=[Utterance(**one) for one in row.get("speech") or ()],
    )


def is_pair(trace: Trace) -> bool:
    return trace.output_1 is not None or trace.output_2 is not None


def as_trace_row(trace: Trace) -> TraceRow:
    in_messages = attachments_in(trace.messages, None, {})
    listed = trace.attachments[: max(0, len(trace.attachments) - len(in_messages))]
    addresses = [one.name if one.data is None else f"data:{one.media_type};base64,{one.data}" for one in listed]
    unopened = {one.name for one in in_messages if one.data is None}
    files = {
        one.name: {"media_type": one.media_type, "data": one.data}
        for one in trace.attachments
        if one.name in unopened and one.data is not None
    }
    files |= {
        one.name: {"media_type": one.media_type, "stored_as": one.stored_as}
        for one in trace.attachments
        if one.stored_as and one.data is None
    }
    return TraceRow(
        trace_id=str(trace.trace_id),
        content_hash=trace.content_hash,
        input=_text(trace.input),
        output=_text(trace.output),
        reference=_references(trace.reference, _text(trace.output)),
        messages=_json(trace.messages),
        steps=trace.steps,
        state=_json(trace.state),
        metadata=_json(trace.metadata) or "{}",
        output_1=_text(trace.output_1),
        output_2=_text(trace.output_2),
        attachments=addresses or None,
        files=_json(files or None),
    )


def _references(given: object, output: str | None) -> list[str] | None:
    """As in a file, a list is several references, and 4.0 keeps its point if the output has it too."""
    each = given if isinstance(given, Iterable) and not isinstance(given, str | bytes | dict) else [given]
    texts = [output if isinstance(one, float) and str(one) == output else _text(one) for one in each]
    return [text for text in texts if text is not None] or None


def _text(value: Any) -> str | None:
    """pandas writes NaN for "no value", and 4.0 for the 4 in a column that has a gap."""
    if isinstance(value, Number) and not isinstance(value, bool):
        return None if value != value else str(value).removesuffix(".0")
    text: str | None = storable(value.decode() if isinstance(value, bytes) else compact_text(value))
    return text


def _json(value: object) -> str | None:
    return None if value is None else python_json(value).decode()
