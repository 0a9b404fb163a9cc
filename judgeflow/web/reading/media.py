"""A trace's images and documents, and the message that each belongs to."""

import base64
import binascii
import re
from collections.abc import Sequence
from dataclasses import dataclass

from judgeflow.schemas.records import Attachment, Trace
from judgeflow.traces.attachments import attachments_in
from judgeflow.traces.transcript import Turn

# Not SVG, which can hold a script.
_IMAGES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif", b"WEBP": "image/webp"}
_STANDS_FOR_A_FILE = re.compile(r"\[\w*(?:image|file|document|audio|video|screenshot|media|blob)\w*\]", re.I)


@dataclass(frozen=True)
class Media:
    """`image` is a data URL, and `pdf` an address in the app. With neither, it can only be named."""

    number: int
    name: str
    image: str | None
    pdf: str | None
    was_opened: bool


def media_by_turn(trace: Trace, transcript: Sequence[Turn], files: str) -> dict[int | None, list[Media]]:
    """By the first line of its turn. Those listed beside the messages, or whose place is not sure, are under None."""
    found = [_as_media(number, one, files) for number, one in enumerate(trace.attachments, 1)]
    in_messages = len(attachments_in(trace.messages, None, {})) if found else 0
    places: list[int | None] = [turn.start for turn in transcript for _ in range(_files_in(turn))]
    if len(places) != in_messages:
        places = [None] * in_messages
    by_turn: dict[int | None, list[Media]] = {}
    for place, media in zip([*[None] * (len(found) - in_messages), *places], found, strict=True):
        by_turn.setdefault(place, []).append(media)
    return by_turn


def pdf_bytes(attachment: Attachment) -> bytes | None:
    content = _decoded(attachment.data or "")
    return content if content.startswith(b"%PDF") else None


def _files_in(turn: Turn) -> int:
    if turn.kind == "tool_result":
        return sum(bool(_STANDS_FOR_A_FILE.fullmatch(line)) for line in turn.lines)
    return int(turn.kind == "attachment")


def _as_media(number: int, attachment: Attachment, files: str) -> Media:
    """By its first bytes, since its type is often missing or wrong."""
    start = _decoded((attachment.data or "")[:16])
    kind = next((kind for mark, kind in _IMAGES.items() if mark in start), None)
    image = f"data:{kind};base64,{attachment.data}" if kind else None
    pdf = f"{files}&number={number}" if start.startswith(b"%PDF") else None
    return Media(number, attachment.name, image, pdf, was_opened=attachment.data is not None)


def _decoded(data: str) -> bytes:
    try:
        return base64.b64decode(f"{data}==")
    except (binascii.Error, ValueError):
        return b""
