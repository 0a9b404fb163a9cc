"""When each side spoke, as the messages of a call say."""

import math
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from judgeflow.errors import shorten
from judgeflow.graders.speech.timeline import Timeline
from judgeflow.media.kinds import LONGEST_SECONDS
from judgeflow.media.loudness import Stretch
from judgeflow.schemas.records import CannotGrade
from judgeflow.traces.messages.pieces import Piece, first
from judgeflow.traces.messages.reader import read_messages

_STARTS, _ENDS = ("start", "start_time"), ("end", "end_time")


def timeline_of_messages(messages: list[Any]) -> Timeline | None:
    """None if no spoken message has a time. One that lacks its own would pass for a silence, so that is an error."""
    pieces = {number: _pieces(message) for number, message in enumerate(messages, 1)}
    spoken = [(n, message, speaker) for n, message in enumerate(messages, 1) if (speaker := _speaker(pieces[n]))]
    if all(first(message, *_STARTS, *_ENDS) is None for _, message, _ in spoken):
        return None
    if unread := [number for number, own in pieces.items() if {piece.kind for piece in own} == {"unread"}]:
        raise CannotGrade("not_understood", f"Message {unread[0]} was not understood, and may be speech.")
    times = [(speaker, _stretch(number, message)) for number, message, speaker in spoken]
    earliest, latest = min(start for _, (start, _) in times), max(end for _, (_, end) in times)
    if latest - earliest > LONGEST_SECONDS:
        raise CannotGrade("bad_times", "By its messages' times, the call lasts over an hour. Give them in seconds.")
    zero = earliest if latest > LONGEST_SECONDS else 0  # clock times count from the first message
    by_speaker: dict[str | None, list[Stretch]] = defaultdict(list)
    for speaker, (start, end) in times:
        by_speaker[speaker].append((round(start - zero, 3), round(end - zero, 3)))
    return Timeline(by_speaker)


def _pieces(message: Any) -> list[Piece]:
    """Without its times, and without what the system or a tool gave."""
    if not isinstance(message, dict):
        return []
    untimed = {key: value for key, value in message.items() if key not in (*_STARTS, *_ENDS)}
    return [piece for piece in read_messages([untimed]).pieces if piece.role not in ("system", "tool")]


def _speaker(pieces: list[Piece]) -> str | None:
    """None for a tool call, and for anything else that is not said aloud."""
    return next((piece.role for piece in pieces if piece.kind in ("text", "attachment") and piece.content), None)


def _stretch(number: int, message: dict[str, Any]) -> Stretch:
    start, end = (_seconds(first(message, *keys)) for keys in (_STARTS, _ENDS))
    if start is None or end is None or end < start:
        given = shorten(f"{first(message, *_STARTS)} to {first(message, *_ENDS)}")
        raise CannotGrade(
            "bad_times", f"Message {number} lasts from {given}. Give each a `start` and an `end`, in seconds."
        )
    return start, end


def _seconds(value: Any) -> float | None:
    with suppress(ValueError):
        return seconds if math.isfinite(seconds := float(str(value))) else None
    with suppress(ValueError):
        moment = datetime.fromisoformat(str(value))
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None
