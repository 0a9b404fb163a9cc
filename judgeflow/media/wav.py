"""Plain WAV, which needs no extra. Every other format is PyAV's."""

import io
import re
import struct
import wave
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from judgeflow.media.kinds import damaged

Samples = NDArray[np.int16]

_UNKNOWN_SIZE = 0x7FFF0000  # and above. A program that streams a WAV cannot go back to write its size
_PCM, _A_LAW, _MU_LAW = 1, 6, 7
_RATES = range(1000, 384_001)
_MOST_CHANNELS = 8


@dataclass(frozen=True)
class Wav:
    """`width` is the bytes in a sample, and `declared` the bytes that its header promises."""

    channels: int
    width: int
    rate: int
    data: memoryview
    declared: int

    @property
    def seconds(self) -> float:
        return len(self.data) / (self.channels * self.width * self.rate)

    def samples(self) -> Samples:
        """A row for each channel."""
        step = self.channels * self.width
        if len(self.data) < self.declared < _UNKNOWN_SIZE:
            raise damaged(f"it is cut short, at {self.seconds:.1f} s of {self.declared / step / self.rate:.1f}")
        each = np.frombuffer(self.data[: len(self.data) // step * step], np.uint8).reshape(-1, self.width)
        if self.width == 1:
            samples = (each.astype(np.int16) - 128) << 8
        else:
            samples = np.ascontiguousarray(each[:, -2:]).view(np.int16)
        return samples.reshape(-1, self.channels).T


def plain_wav(content: bytes) -> Wav | None:
    file = io.BytesIO(content)
    try:
        with wave.open(file) as header:
            channels, width, rate, frames, *_ = header.getparams()
    except (wave.Error, EOFError, RuntimeError):
        return None
    if rate not in _RATES or channels > _MOST_CHANNELS:
        raise damaged(f"its header claims {channels} channels of {rate} samples a second")
    declared, rest = frames * channels * width, memoryview(content)[file.tell() :]
    return Wav(channels, width, rate, rest[: declared or None], declared)


def as_wav(samples: Samples, rate: int) -> bytes:
    """Of one channel."""
    return _with_header(samples.astype("<i2").tobytes(), _PCM, rate, 2)


def playable(content: bytes, media_type: str) -> bytes:
    """Speech APIs give bare samples, and say what they are in the type alone. Those get a header."""
    kind = media_type.lower()
    given = re.search(r"rate=(\d{4,6})", kind)
    channels = int(several[1]) if (several := re.search(r"channels=([1-8])\b", kind)) else 1
    if content.startswith(b"RIFF"):
        return content
    if law := re.search(r"(u|mu|a)-?law|pcm(u|a)\b", kind):
        encoding = _A_LAW if "a" in law.groups() else _MU_LAW
        return _with_header(content, encoding, int(given[1]) if given else 8000, 1, channels)
    if "pcm16" in kind or (given and re.match("audio/(pcm|l16)", kind)):
        return _with_header(content, _PCM, int(given[1]) if given else 24_000, 2, channels)  # OpenAI's rate
    return content


def _with_header(data: bytes, encoding: int, rate: int, width: int, channels: int = 1) -> bytes:
    step = width * channels
    described = struct.pack("<4sIHHIIHH", b"fmt ", 16, encoding, channels, rate, rate * step, step, 8 * width)
    return (
        struct.pack("<4sI4s", b"RIFF", 36 + len(data), b"WAVE")
        + described
        + struct.pack("<4sI", b"data", len(data))
        + data
    )
