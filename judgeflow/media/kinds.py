"""Telling a recording from any other file, and the limits on one."""

import re
from pathlib import PurePosixPath

from judgeflow.schemas.records import CannotGrade

LARGEST_RECORDING = 200 * 2**20
LONGEST_SECONDS = 3600
TOO_LARGE_A_RECORDING = "is over the limit of 200 MB for a recording; compress it or cut it"
TOO_LONG_A_RECORDING = "is over the limit of one hour for a recording; cut it"
BYTES_THAT_TELL = 12
FRAMES_METHOD = 1  # judges' versions hash it. It is here because frames.py imports NumPy

WAV, MP3, MP4, WEBM = "audio/wav", "audio/mpeg", "video/mp4", "video/webm"
_BY_SUFFIX = {
    ".wav": WAV, ".mp3": MP3, ".mpga": MP3, ".flac": "audio/flac", ".ogg": "audio/ogg", ".oga": "audio/ogg",
    ".opus": "audio/ogg", ".m4a": "audio/mp4", ".aac": "audio/aac", ".aif": "audio/aiff", ".aiff": "audio/aiff",
    ".amr": "audio/amr", ".au": "audio/basic", ".weba": "audio/webm", ".wma": "audio/x-ms-wma", ".mp4": MP4,
    ".m4v": MP4, ".mov": "video/quicktime", ".webm": WEBM, ".mkv": "video/x-matroska", ".avi": "video/x-msvideo",
    ".ogv": "video/ogg", ".mpeg": "video/mpeg", ".mpg": "video/mpeg", ".wmv": "video/x-ms-wmv",
}  # fmt: skip
_BY_START = {
    rb"RIFF....WAVE": WAV,
    rb"ID3[\x02-\x04]|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]": MP3,
    rb"fLaC": "audio/flac",
    rb"OggS": "audio/ogg",
    rb"....ftyp(?:M4A|M4V|iso|mp4|qt|avc1|dash)": MP4,
    rb"\x1a\x45\xdf\xa3": WEBM,
}


def type_by_name(name: str) -> str | None:
    return _BY_SUFFIX.get(PurePosixPath(name.partition("?")[0]).suffix.lower())


def type_by_start(start: bytes) -> str | None:
    """Of the recordings that browsers and model APIs take. MP4 and WebM may hold sound alone."""
    return next((kind for mark, kind in _BY_START.items() if re.match(mark, start, re.DOTALL)), None)


def suffix_of(media_type: str) -> str:
    return next(suffix for suffix, kind in _BY_SUFFIX.items() if kind == media_type)


def is_of_a_recording(media_type: str | None) -> bool:
    return str(media_type).lower().startswith(("audio/", "video/"))


def damaged(why: str) -> CannotGrade:
    return CannotGrade("damaged_media", f"A recording of this trace cannot be read: {why}.")


def check_length(seconds: float) -> None:
    if seconds > LONGEST_SECONDS:
        raise CannotGrade("too_long", f"A recording of this trace {TOO_LONG_A_RECORDING}.")


def clock(seconds: float) -> str:
    """As evidence cites a moment.

    >>> clock(65.24)
    '1:05.2'
    """
    minutes, tenths = divmod(round(10 * seconds), 600)
    return f"{minutes}:{tenths / 10:04.1f}"
