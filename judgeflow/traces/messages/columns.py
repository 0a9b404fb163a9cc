"""The reader as a function in DuckDB."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import pyarrow as pa
from pydantic_core import from_json

from judgeflow.json_text import parse_json, unpacked
from judgeflow.schemas.layout import arrow_schema
from judgeflow.schemas.rows import TraceRow
from judgeflow.sql import Connection, in_python_batches
from judgeflow.traces.messages.leftovers import tools_named
from judgeflow.traces.messages.pieces import Reading
from judgeflow.traces.messages.reader import read_messages

# Stored with each trace. A release that reads the same messages differently takes the next number.
READER = 1
# Over `content`, of an unread step: the type of a block, or else the key.
UNREAD_NAME = """coalesce(
    ({content} ->> 'type'), ({content} ->> 'part_kind'), array_to_string(json_keys({content}), ', ')
)"""

_STEPS = arrow_schema(TraceRow).field("steps").type
_READ = pa.struct(
    {
        "steps": _STEPS,
        "input": pa.string(),
        "output": pa.string(),
        "is_list": pa.bool_(),
        "is_partly_unread": pa.bool_(),
    }
)


def read_in_sql(
    connection: Connection, messages: str, system: str = "NULL", output: str = "NULL", *, padded: bool = False
) -> str:
    """SQL for a struct: `steps`, the `input` and `output` that they imply, `is_list` and `is_partly_unread`.

    `padded` messages come from a typed column, which gives every object every key that any has.
    """

    def read(texts: Sequence[list[str | None]]) -> pa.Array:
        return _as_arrow([_read(*row, padded=padded) for row in zip(*texts, strict=True)])

    structured = f"CASE WHEN left({output}, 1) IN ('{{', '[') THEN {output} END"
    call = in_python_batches(connection, read, _READ, messages, system, structured)
    return f"CASE WHEN {messages} IS NOT NULL OR {system} IS NOT NULL THEN {call} END"


def parse_messages(text: str | None) -> list[Any] | None:
    """None for anything but a list that is within the limit on nesting."""
    try:
        messages = from_json(text or "null", cache_strings="keys")
    except ValueError:
        return None
    return messages if isinstance(messages, list) else None


def _read(text: str | None, system: str | None, output: str | None, *, padded: bool) -> tuple[Reading, bool]:
    messages = parse_messages(text)
    given = _without_nulls(messages or []) if padded else messages or []
    reading = read_messages(given, system and parse_json(system))
    # A table may keep the model's last reply, with its calls, apart from the messages.
    if (
        messages
        and output
        and not set(tools_named(reply := unpacked(output), only_marked=True)) <= reading.tools_called()
    ):
        reading.role = "assistant"
        reading.unread({"output": reply})
    return reading, messages is not None


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(child) for key, child in value.items() if child is not None}
    return [_without_nulls(child) for child in value] if isinstance(value, list) else value


def _as_arrow(rows: Sequence[tuple[Reading, bool]]) -> pa.Array:
    readings = [reading for reading, _ in rows]
    pieces = [piece for reading in readings for piece in reading.pieces]
    fields = list(_STEPS.value_type)
    columns = [pa.array([getattr(piece, field.name) for piece in pieces], field.type) for field in fields]
    offsets = pa.array(accumulate((len(reading.pieces) for reading in readings), initial=0), pa.int32())
    return pa.StructArray.from_arrays(
        [
            pa.ListArray.from_arrays(offsets, pa.StructArray.from_arrays(columns, fields=fields), _STEPS),
            pa.array([reading.first_said_by("user") for reading in readings], pa.string()),
            pa.array([reading.last_said_by("assistant") for reading in readings], pa.string()),
            pa.array([is_list for _, is_list in rows], pa.bool_()),
            pa.array([reading.is_partly_unread for reading in readings], pa.bool_()),
        ],
        fields=list(_READ),
    )
