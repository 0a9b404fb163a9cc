"""The images, documents and recordings of a trace: in its messages, or listed beside them."""

import base64
import binascii
import re
from collections.abc import Mapping, Sequence
from typing import Any

from judgeflow.media.kinds import BYTES_THAT_TELL, is_of_a_recording, type_by_name, type_by_start
from judgeflow.schemas.records import Attachment, Trace
from judgeflow.traces.messages.media import from_address
from judgeflow.traces.messages.reader import read_messages
from judgeflow.traces.transcript import Turn, turns

_CAN_HOLD_FILES = ("attachment", "tool_result")
_STANDS_FOR_A_FILE = re.compile(r"\[\w*(?:image|file|document|audio|video|screenshot|media|blob)\w*\]", re.I)


def attachments_in(messages: Any, listed: Sequence[str] | None, opened: Mapping[str, Any]) -> list[Attachment]:
    inside = read_messages(messages).attachments if isinstance(messages, list) else []
    found = [*map(from_address, listed or ()), *inside]
    return [
        Attachment(one.name, **opened[one.name]) if "media_type" in opened.get(one.name, ()) else one for one in found
    ]


def places_of_attachments(trace: Trace) -> list[tuple[Turn, int] | None]:
    """The turn that each is in, and its line. None for one that is listed beside the messages."""
    has_some = trace.attachments and isinstance(trace.messages, list)
    pieces = read_messages(trace.messages or []).pieces if has_some else []
    counts = [piece.files for piece in pieces if piece.kind in _CAN_HOLD_FILES]
    holders = [turn for turn in turns(trace) if turn.kind in _CAN_HOLD_FILES] if any(counts) else []
    places: list[tuple[Turn, int] | None] = []
    # The two differ if an earlier release read the steps, and then no place is sure.
    if len(holders) == len(counts) and sum(piece.files for piece in pieces) <= len(trace.attachments):
        for turn, count in zip(holders, counts, strict=True):
            marks = [n for n, line in zip(turn.numbers, turn.lines, strict=True) if _STANDS_FOR_A_FILE.fullmatch(line)]
            places += [(turn, line) for line in (marks if len(marks) == count else [turn.numbers[-1]] * count)]
    return [*[None] * (len(trace.attachments) - len(places)), *places]


def is_recording(attachment: Attachment) -> bool:
    if attachment.stored_as or is_of_a_recording(attachment.media_type):
        return True
    if attachment.data is None:
        return type_by_name(attachment.name) is not None
    return type_by_start(from_base64(attachment.data[: BYTES_THAT_TELL * 4 // 3])) is not None


def inline_content(attachment: Attachment) -> bytes:
    from judgeflow.media.wav import playable  # with NumPy

    return playable(from_base64(attachment.data or ""), attachment.media_type or "")


def from_base64(data: str) -> bytes:
    """Empty if it is not base64."""
    try:
        return base64.b64decode(f"{data}==")
    except (binascii.Error, ValueError):
        return b""
