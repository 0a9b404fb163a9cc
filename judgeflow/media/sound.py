"""A recording's sound as samples, at the one rate that speech models take."""

from dataclasses import dataclass

import numpy as np

from judgeflow.media.container import decoded, opened
from judgeflow.media.kinds import check_length, damaged
from judgeflow.media.wav import Samples, as_wav, plain_wav

RATE = 16_000
_SMALLEST_SWING = 100  # of 65,536. No voice is so quiet


@dataclass(frozen=True)
class Sound:
    """A row of samples for each channel."""

    channels: Samples

    @property
    def seconds(self) -> float:
        return float(self.channels.shape[1] / RATE)

    @property
    def mixed(self) -> Samples:
        return np.asarray(self.channels.mean(axis=0, dtype=np.float32), np.int16)

    @property
    def is_silent(self) -> bool:
        return not self.channels.size or int(self.channels.max()) - int(self.channels.min()) < _SMALLEST_SWING

    def channel(self, number: int) -> "Sound":
        return Sound(self.channels[number : number + 1])

    def between(self, start: float, end: float) -> "Sound":
        return Sound(self.channels[:, round(start * RATE) : round(end * RATE)])

    def as_wav(self) -> bytes:
        return as_wav(self.mixed, RATE)


def sound_of(content: bytes) -> Sound | None:
    """None for a video with no sound. It raises `CannotGrade` for a recording that is damaged or too long."""
    if wav := plain_wav(content):
        check_length(wav.seconds)
        sound: Sound | None = Sound(np.stack([_resampled(channel, wav.rate) for channel in wav.samples()]))
    else:
        sound = _with_pyav(content)
    if sound and not sound.seconds:
        raise damaged("it is empty")
    return sound


def _resampled(samples: Samples, rate: int) -> Samples:
    if rate == RATE or not samples.size:
        return samples
    from scipy.signal import resample_poly

    return np.asarray(resample_poly(samples.astype(np.float32), RATE, rate).clip(-(2**15), 2**15 - 1), np.int16)


def _with_pyav(content: bytes) -> Sound | None:
    with opened(content) as container:
        from av import AudioResampler

        if not container.streams.audio:
            return None
        resampler, parts, length = AudioResampler("s16p", rate=RATE), [], 0
        for frame in decoded(container, container.streams.audio[0]):
            for part in resampler.resample(frame):
                parts.append(part.to_ndarray())
                length += part.samples
                check_length(length / RATE)
        parts += [part.to_ndarray() for part in resampler.resample(None)]
        return Sound(np.concatenate(parts, axis=1, dtype=np.int16) if parts else np.zeros((1, 0), np.int16))
