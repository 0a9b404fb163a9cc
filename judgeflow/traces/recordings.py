"""Taking a trace's sound and video out of its text. A name is left where each was."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from judgeflow.json_text import compact_json
from judgeflow.traces.attachments import attachments_in, from_listed, inline_content, is_recording
from judgeflow.traces.messages.columns import parse_messages
from judgeflow.traces.messages.media import from_address, in_standard_alphabet

_IN_EVERY_TYPE = ("audio", "video")
# Over a trace's row. Reading the messages of every trace again would be slow.
MAY_HOLD_RECORDINGS = " OR ".join(
    ["attachments NOT NULL", "files NOT NULL", *(f"contains(messages, '{word}')" for word in _IN_EVERY_TYPE)]
)


@dataclass(frozen=True)
class Holding:
    """The columns of a trace that can hold a recording."""

    messages: str | None
    attachments: list[str] | None
    files: str | None


def stored_name(content: bytes) -> str:
    return f"media:{hashlib.sha256(content).hexdigest()}"


def without_recordings(trace: Holding, keep: Callable[[bytes], str]) -> Holding:
    """`keep` is given each, and returns its stored name."""
    if not (trace.attachments or trace.files or any(word in (trace.messages or "") for word in _IN_EVERY_TYPE)):
        return trace
    messages, files = parse_messages(trace.messages), json.loads(trace.files or "{}")
    names: dict[str, str] = {}
    for one in attachments_in(messages, trace.attachments, files):
        if one.data and is_recording(one) and (content := inline_content(one)):
            name = names[one.data] = keep(content)
            files[one.name if one.name in files else name] = {"media_type": one.media_type, "stored_as": name}
    if not names:
        return trace

    def named(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: named(child) for key, child in value.items()}
        if isinstance(value, list):
            return list(map(named, value))
        if isinstance(value, str):
            return names.get(from_address(value).data or in_standard_alphabet(value), value)
        return value

    text = trace.messages if (renamed := named(messages)) == messages else compact_json(renamed).decode()
    listed = trace.attachments and [names.get(from_listed(one).data or "", one) for one in trace.attachments]
    return Holding(text, listed, json.dumps(files))
