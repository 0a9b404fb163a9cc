"""A trace's images, documents and recordings, and the message that each belongs to."""

from dataclasses import dataclass

from judgeflow.media.kinds import type_by_name
from judgeflow.schemas.records import Attachment, Trace, Utterance
from judgeflow.traces.attachments import from_base64, placed_attachments

# Not SVG, which can hold a script.
_IMAGES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif", b"WEBP": "image/webp"}


@dataclass(frozen=True)
class Player:
    """`recording` counts the trace's recordings from 1, as evidence does."""

    recording: int
    address: str
    is_video: bool
    speech: list[Utterance]


@dataclass(frozen=True)
class Media:
    """`image` is a data URL, and `pdf` an address in the app. With neither and no `player`, it can only be named."""

    number: int
    name: str
    was_opened: bool
    image: str | None = None
    pdf: str | None = None
    player: Player | None = None


def media_by_turn(trace: Trace, files: str) -> dict[int | None, list[Media]]:
    """By the first line of its turn. Those listed beside the messages, or whose place is not sure, are under None."""
    by_turn: dict[int | None, list[Media]] = {}
    for number, placed in enumerate(placed_attachments(trace), 1):
        one, address = placed.attachment, f"{files}&number={number}"
        if placed.recording and (one.data or one.stored_as):
            speech = [said for said in trace.speech if said.recording == placed.recording]
            is_video = not (one.media_type or type_by_name(one.name) or "").startswith("audio/")
            media = Media(number, one.name, True, player=Player(placed.recording, address, is_video, speech))
        else:
            media = _as_media(number, one, address)
        by_turn.setdefault(placed.turn.start if placed.turn else None, []).append(media)
    return by_turn


def pdf_bytes(attachment: Attachment) -> bytes | None:
    content = from_base64(attachment.data or "")
    return content if content.startswith(b"%PDF") else None


def _as_media(number: int, attachment: Attachment, address: str) -> Media:
    """By its first bytes, since its type is often missing or wrong."""
    start = from_base64((attachment.data or "")[:16])
    kind = next((kind for mark, kind in _IMAGES.items() if mark in start), None)
    image = f"data:{kind};base64,{attachment.data}" if kind else None
    return Media(
        number, attachment.name, attachment.data is not None, image, address if start.startswith(b"%PDF") else None
    )
