"""A short cut past `staging.py` for one record of plain values. It must give the same row, hash and all."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from judgeflow.exchange.importers.base import Record
from judgeflow.exchange.reading.problems import BadRow
from judgeflow.exchange.reading.records import spelling
from judgeflow.exchange.reading.times import parse_time
from judgeflow.exchange.staging import CONTENT_FIELDS, PAIR_FIELDS
from judgeflow.json_text import DEEPEST_NESTING, compact_json, python_json
from judgeflow.schemas.records import Step
from judgeflow.schemas.rows import TraceRow
from judgeflow.store.redaction import Redactor
from judgeflow.traces.messages.columns import READER, read_in_python

_WITH_AN_EXPONENT = re.compile(r"e[+-]\d+[,\]}]")
_CONTROL_ESCAPE = re.compile(r"\\(?:\\|u(00..))")
_UNSAID: tuple[str | None, str | None] = (None, None)  # an input and an output
_BLANKS = " \t\n\r\xa0"


class NotPlain(Exception):
    """The record needs the full reading, which also says what is wrong with a bad one."""


def plain_row(
    record: Record, mapped: Mapping[str, str], metadata: Sequence[str], dataset: str, redactor: Redactor
) -> TraceRow:
    """`mapped` has the key of each field, and `metadata` the other keys."""
    given = {field: record[key] for field, key in mapped.items()}
    if not isinstance(given.get("state"), dict | list | None):
        raise NotPlain
    texts: dict[str, Any] = {
        field: _text(given.get(field)) for field in ("input", "output", "messages", "state", *PAIR_FIELDS)
    }
    if not any(texts[field] for field in CONTENT_FIELDS):
        raise NotPlain
    row = TraceRow(
        trace_id=_name(given.get("trace_id")) or "",
        content_hash="",
        time=_time(_name(given.get("time"))),
        group=_name(given.get("group")),
        reference=_several(given.get("reference")),
        attachments=_several(given.get("attachments")),
        metadata=_metadata({key: record[key] for key in metadata if record[key] is not None}),
        **texts,
    )
    if any(text.count("{") + text.count("[") > DEEPEST_NESTING for text in (row.state or "", row.metadata)):
        raise NotPlain  # it may be nested too deep
    system = None if given.get("system") is None else python_json(given["system"]).decode()
    return completed(redactor.row(row), dataset, redactor.text(system))


def random_id() -> str:
    return f"live-{uuid4().hex}"  # not hexadecimal alone, which a push would take for a tracing tool's


def completed(row: TraceRow, dataset: str, system: str | None = None) -> TraceRow:
    """With an id, what its messages tell, and its hash."""
    steps = row.steps
    said = hashed = _UNSAID
    if row.messages is not None or system is not None:
        pieces, read = read_in_python(row.messages, system, row.output, row.metadata)
        if row.messages is not None and not read.is_list:
            raise NotPlain
        steps = steps or [
            Step(p.role, p.kind, p.content, p.tool_name, p.tool_arguments, p.tool_call_id, p.is_error) for p in pieces
        ]
        said, hashed = (read.input, read.output), (read.hashed_input, read.hashed_output)
    return replace(
        row,
        trace_id=row.trace_id or random_id(),
        dataset=dataset,
        steps=steps,
        input=_either(row.input, said[0]),
        output=_either(row.output, said[1]),
        content_hash=_hash(row, _either(row.input, hashed[0]), _either(row.output, hashed[1])),
        reader=READER,
    )


def _hash(row: TraceRow, hashed_input: str | None, hashed_output: str | None) -> str:
    parts = [_as_duckdb_spells([hashed_input, row.reference, row.state, row.metadata])]
    parts += [":" if text is None else f"{len(text.encode())}:{text}" for text in (hashed_output, row.messages)]
    rarer = [*(getattr(row, field) for field in PAIR_FIELDS), row.attachments, row.files]
    if any(one is not None for one in rarer):
        parts.append(_as_duckdb_spells(rarer))
    return hashlib.md5("".join(parts).encode()).hexdigest()


def _either(own: str | None, from_messages: str | None) -> str | None:
    return from_messages if own is None else own


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    text = _as_duckdb_spells(value)
    has_an_exponent = ("e-" in text or "e+" in text) and _WITH_AN_EXPONENT.search(f"{text},")
    if has_an_exponent or (isinstance(value, float) and value.is_integer()):
        raise NotPlain
    return text


def _name(value: Any) -> str | None:
    if isinstance(value, dict | list):
        raise NotPlain
    return (_text(value) or "").strip(_BLANKS) or None


def _several(value: Any) -> list[str] | None:
    texts = map(_text, value if isinstance(value, list) else [value])
    return [text for text in texts if text is not None] or None


def _time(text: str | None) -> datetime | None:
    if text and text.isdecimal() and len(text) > 10:  # which a float would round
        raise NotPlain
    try:
        return parse_time(text).astimezone(UTC) if text else None
    except (BadRow, ValueError, OverflowError):
        raise NotPlain from None


def _metadata(values: dict[str, Any]) -> str:
    keys = [key for key in values if spelling(key) == "metadata"]
    if not keys:
        return "{" + ",".join(f"{json.dumps(key)}:{python_json(one).decode()}" for key, one in values.items()) + "}"
    nested = values.pop(keys[0])
    if not isinstance(nested, dict) or any(key in nested or isinstance(one, dict) for key, one in values.items()):
        raise NotPlain
    return _text(nested | values) or ""


def _as_duckdb_spells(value: Any) -> str:
    text = compact_json(value).decode()
    if "\\u00" not in text:
        return text
    return _CONTROL_ESCAPE.sub(lambda found: f"\\u{found[1].upper()}" if found[1] else found[0], text)
