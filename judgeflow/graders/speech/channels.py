"""A stereo call, with one speaker on each channel."""

from collections.abc import Sequence

import numpy as np

from judgeflow.errors import counted
from judgeflow.media.loudness import Stretch, stretches_of_sound
from judgeflow.media.sound import Sound
from judgeflow.schemas.records import CannotGrade

_ALIKE = 0.9  # the correlation of two channels that carry one sound
_SAMPLES_COMPARED = 2_000_000


def by_speaker(sound: Sound, speakers: Sequence[str]) -> dict[str, tuple[Sound, list[Stretch]]]:
    """Each one's channel, and when they speak on it."""
    if len(sound.channels) != len(speakers):
        raise CannotGrade(
            "no_speakers",
            f"`channels` names two speakers, and a recording has {counted(len(sound.channels), 'channel')}.",
        )
    some = sound.channels[:, :: 1 + sound.channels.shape[1] // _SAMPLES_COMPARED]
    if some.std(axis=1).all() and abs(np.asarray(np.corrcoef(some))[0, 1]) > _ALIKE:
        raise CannotGrade("no_speakers", "Both channels of a recording carry the same sound, so they tell no speaker.")
    left, right = sound.channel(0), sound.channel(1)
    return {speakers[0]: (left, stretches_of_sound(left, right)), speakers[1]: (right, stretches_of_sound(right, left))}
