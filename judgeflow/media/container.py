"""Opening a recording with PyAV, and what its header tells."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from judgeflow.errors import JudgeflowError, extra_needed
from judgeflow.media.kinds import LONGEST_SECONDS, check_length, damaged, type_by_start
from judgeflow.media.wav import plain_wav
from judgeflow.schemas.records import CannotGrade

# Not a playlist, which would make FFmpeg open the files and addresses that it names.
_FORMATS = "aac,aiff,amr,asf,au,avi,flac,matroska,webm,mov,mp4,mp3,mpeg,ogg,wav"
_IF_BARE = 'If it is bare samples, name their format beside them, such as "format": "pcm16"'
_SECONDS_THAT_MAY_LACK = 1.0
_GUESSES_ITS_LENGTH = ("aac", "amr", "mp3", "mpeg", "wav")


@dataclass(frozen=True)
class Contents:
    has_sound: bool
    has_pictures: bool


def contents_of(content: bytes) -> Contents:
    if plain_wav(content):
        return Contents(has_sound=True, has_pictures=False)
    with opened(content) as container:
        return Contents(bool(container.streams.audio), pictures_in(container) is not None)


def is_too_long(content: bytes) -> bool:
    """By its header. Where that cannot be read, the limit is kept when it is decoded."""
    with suppress(CannotGrade, JudgeflowError):
        if wav := plain_wav(content):
            return wav.seconds > LONGEST_SECONDS
        with opened(content) as container:
            return _declared_seconds(container) > LONGEST_SECONDS
    return False


@contextmanager
def opened(content: bytes) -> Iterator[Any]:
    with extra_needed("media", "A recording that is not a plain WAV"):
        import av

    try:
        options = {"format_whitelist": _FORMATS}
        with av.open(io.BytesIO(content), "r", options=options, metadata_errors="ignore") as container:
            yield container
    except (av.FFmpegError, ValueError, OSError) as error:
        why = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise damaged(why if type_by_start(content) else f"{why}. {_IF_BARE}") from error


def pictures_in(container: Any) -> Any:
    """Its video stream, or None. An album's cover is not one."""
    return next((one for one in container.streams.video if not one.disposition & one.disposition.attached_pic), None)


def decoded(container: Any, stream: Any) -> Iterator[Any]:
    """The stream's frames. A file that is cut short decodes with no error, so its end is checked."""
    declared, start, reached = _declared_seconds(container), start_of(container), 0.0
    check_length(declared)
    for packet in container.demux():
        if packet.pts is not None:
            reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base) - start)
            check_length(reached)
        if packet.stream.index == stream.index:
            yield from packet.decode()
    if declared - start - reached > _SECONDS_THAT_MAY_LACK and container.format.name not in _GUESSES_ITS_LENGTH:
        raise damaged(f"it is cut short, at {reached:.1f} s of {declared:.1f}")


def start_of(container: Any) -> float:
    return float(container.start_time or 0) / 1e6


def _declared_seconds(container: Any) -> float:
    return float(container.duration or 0) / 1e6
