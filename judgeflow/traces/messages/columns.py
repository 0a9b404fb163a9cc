"""The reader as a function in DuckDB."""

import re
from collections.abc import Sequence
from itertools import accumulate
from operator import attrgetter
from typing import Any, NamedTuple

import pyarrow as pa
from pydantic_core import from_json

from judgeflow.json_text import parse_json
from judgeflow.schemas.layout import arrow_schema
from judgeflow.schemas.rows import TraceRow
from judgeflow.sql import Connection, in_python_batches
from judgeflow.traces.messages.hashed import hashed_text
from judgeflow.traces.messages.missing_calls import COLUMN_OF_CALLS, keep_signs_of_calls
from judgeflow.traces.messages.pieces import Piece
from judgeflow.traces.messages.reader import read_messages

# Stored with each trace. A release that reads the same messages differently takes the next number.
READER = 1
# Over `content`, of an unread step: the type of a block, the role of a speaker, or else the key.
UNREAD_NAME = """coalesce(
    ({content} ->> 'type'), ({content} ->> 'part_kind'), 'role:' || ({content} ->> 'role'),
    array_to_string(json_keys({content}), ', ')
)"""
# A row's output and its metadata, each null unless it may hold calls.
MAY_HOLD_CALLS = (
    "CASE WHEN left(output, 1) IN ('{', '[') THEN output END",
    f"""CASE WHEN regexp_matches(metadata::VARCHAR, '"{COLUMN_OF_CALLS}"') THEN metadata::VARCHAR END""",
)

_NAMES_CALLS = re.compile(f'"{COLUMN_OF_CALLS}"')
_STEPS = arrow_schema(TraceRow).field("steps").type


class _BesideSteps(NamedTuple):
    """What one trace's messages tell, beside its steps."""

    input: str | None
    output: str | None
    hashed_input: str | None
    hashed_output: str | None
    is_list: bool
    is_partly_unread: bool


_READ = pa.struct(
    {"steps": _STEPS, **{name: pa.bool_() if name.startswith("is_") else pa.string() for name in _BesideSteps._fields}}
)


def read_in_sql(connection: Connection, messages: str, system: str = "NULL", *, padded: bool = False) -> str:
    """SQL for a struct: the `steps`, and the fields of `_BesideSteps`.

    The row must have an `output` and `metadata`. `padded` messages come from a typed column, which gives every object
    every key that any has.
    """

    def read(texts: Sequence[list[str | None]]) -> pa.Array:
        return _as_arrow([_read(*row, padded=padded) for row in zip(*texts, strict=True)])

    call = in_python_batches(connection, read, _READ, messages, system, *MAY_HOLD_CALLS)
    return f"CASE WHEN {messages} IS NOT NULL OR {system} IS NOT NULL THEN {call} END"


def read_in_python(
    messages: str | None, system: str | None, output: str | None, metadata: str
) -> tuple[list[Piece], _BesideSteps]:
    """The same for one trace."""
    with_calls = output if output and output[0] in "{[" else None
    return _read(messages, system, with_calls, metadata if _NAMES_CALLS.search(metadata) else None, padded=False)


def parse_messages(text: str | None) -> list[Any] | None:
    """None for anything but a list that is within the limit on nesting."""
    try:
        messages = from_json(text or "null", cache_strings="keys")
    except ValueError:
        return None
    return messages if isinstance(messages, list) else None


def _read(
    text: str | None, system: str | None, output: str | None, metadata: str | None, *, padded: bool
) -> tuple[list[Piece], _BesideSteps]:
    parsed = parse_messages(text)
    messages = parsed or []
    has_nulls = padded and ":null" in (text or "")
    reading = read_messages(_without_nulls(messages) if has_nulls else messages, system and parse_json(system))
    if messages:
        keep_signs_of_calls(reading, output, metadata)
    return reading.pieces, _BesideSteps(
        reading.first_said_by("user"),
        reading.last_said_by("assistant"),
        hashed_text(messages, "user"),
        hashed_text(reversed(messages), "assistant"),
        parsed is not None,
        reading.is_partly_unread,
    )


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(child) for key, child in value.items() if child is not None}
    return [_without_nulls(child) for child in value] if isinstance(value, list) else value


def _as_arrow(rows: Sequence[tuple[list[Piece], _BesideSteps]]) -> pa.Array:
    """A column at a time, which is several times as fast as a row at a time."""
    pieces = [piece for own, _ in rows for piece in own]
    of_a_step, (_, *beside) = list(_STEPS.value_type), _READ
    columns = [pa.array(list(map(attrgetter(field.name), pieces)), field.type) for field in of_a_step]
    offsets = pa.array(accumulate((len(own) for own, _ in rows), initial=0), pa.int32())
    steps = pa.ListArray.from_arrays(offsets, pa.StructArray.from_arrays(columns, fields=of_a_step), _STEPS)
    others = [pa.array([one[number] for _, one in rows], field.type) for number, field in enumerate(beside)]
    return pa.StructArray.from_arrays([steps, *others], fields=list(_READ))
