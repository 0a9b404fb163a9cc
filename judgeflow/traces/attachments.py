"""The images, documents and recordings of a trace: in its messages, or listed beside them."""

import base64
import binascii
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any

from judgeflow.media.kinds import BYTES_THAT_TELL, is_of_a_recording, type_by_name, type_by_start
from judgeflow.schemas.records import Attachment, Trace
from judgeflow.traces.messages.media import from_address
from judgeflow.traces.messages.reader import read_messages
from judgeflow.traces.transcript import Turn, turns

_CAN_HOLD_FILES = ("attachment", "tool_result")
_ALL_BASE64 = re.compile(r"[A-Za-z0-9+/]{60,}=*")
_STANDS_FOR_A_FILE = re.compile(r"\[\w*(?:image|file|document|audio|video|screenshot|media|blob)\w*\]", re.I)


@dataclass(frozen=True)
class Placed:
    """One that is listed beside the messages has no `turn` or `line`. `recording` counts recordings from 1."""

    attachment: Attachment
    turn: Turn | None
    line: int | None
    recording: int | None

    @property
    def whose(self) -> str:
        """As a judge is told it."""
        return f"of line [{self.line}]" if self.line else "of the whole run"


def attachments_in(messages: Any, listed: Sequence[str] | None, opened: Mapping[str, Any]) -> list[Attachment]:
    inside = read_messages(messages).attachments if isinstance(messages, list) else []
    found = [*map(from_listed, listed or ()), *inside]
    return [
        Attachment(one.name, **opened[one.name]) if "media_type" in opened.get(one.name, ()) else one for one in found
    ]


def from_listed(entry: str) -> Attachment:
    """A path or a URL, or a recording's bytes: alone, or in the `{bytes, path}` of a Hugging Face dataset."""
    if entry.startswith(('{"bytes":', '{"path":')):
        with suppress(ValueError):
            held = json.loads(entry)
            entry = str(held.get("bytes") or held.get("path") or entry)
    if _ALL_BASE64.fullmatch(entry) and (media_type := _type_of_base64(entry)):
        return Attachment("an inline file", media_type, entry)
    return from_address(entry)


def placed_attachments(trace: Trace) -> list[Placed]:
    numbers = count(1)
    return [
        Placed(one, turn, line, next(numbers) if is_recording(one) else None)
        for one, (turn, line) in zip(trace.attachments, _positions(trace), strict=True)
    ]


def _positions(trace: Trace) -> list[tuple[Turn | None, int | None]]:
    has_some = trace.attachments and isinstance(trace.messages, list)
    pieces = read_messages(trace.messages or []).pieces if has_some else []
    counts = [piece.files for piece in pieces if piece.kind in _CAN_HOLD_FILES]
    holders = [turn for turn in turns(trace) if turn.kind in _CAN_HOLD_FILES] if any(counts) else []
    places: list[tuple[Turn | None, int | None]] = []
    # The two differ if an earlier release read the steps, and then no place is sure.
    if len(holders) == len(counts) and sum(piece.files for piece in pieces) <= len(trace.attachments):
        for turn, held in zip(holders, counts, strict=True):
            marks = [n for n, line in zip(turn.numbers, turn.lines, strict=True) if _STANDS_FOR_A_FILE.fullmatch(line)]
            places += [(turn, line) for line in (marks if len(marks) == held else [turn.numbers[-1]] * held)]
    return [*[(None, None)] * (len(trace.attachments) - len(places)), *places]


def is_recording(attachment: Attachment) -> bool:
    if attachment.stored_as or is_of_a_recording(attachment.media_type):
        return True
    if attachment.data is None:
        return type_by_name(attachment.name) is not None
    return _type_of_base64(attachment.data) is not None


def inline_content(attachment: Attachment) -> bytes:
    from judgeflow.media.wav import playable  # with NumPy

    return playable(from_base64(attachment.data or ""), attachment.media_type or "")


def from_base64(data: str) -> bytes:
    """Empty if it is not base64."""
    try:
        return base64.b64decode(f"{data}==")
    except (binascii.Error, ValueError):
        return b""


def _type_of_base64(data: str) -> str | None:
    return type_by_start(from_base64(data[: BYTES_THAT_TELL * 4 // 3]))
