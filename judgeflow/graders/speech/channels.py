"""A stereo call, with one speaker on each channel."""

from collections.abc import Sequence

import numpy as np

from judgeflow.errors import counted
from judgeflow.media.sound import Sound
from judgeflow.schemas.records import CannotGrade

_ALIKE = 0.9  # the correlation of two channels that carry one sound
_SAMPLES_COMPARED = 2_000_000


def by_speaker(sound: Sound, speakers: Sequence[str]) -> dict[str, Sound]:
    if len(sound.channels) != len(speakers):
        raise CannotGrade(
            "no_speakers",
            f"`channels` names two speakers, and a recording has {counted(len(sound.channels), 'channel')}.",
        )
    some = sound.channels[:, :: 1 + sound.channels.shape[1] // _SAMPLES_COMPARED]
    if some.std(axis=1).all() and abs(np.asarray(np.corrcoef(some))[0, 1]) > _ALIKE:
        raise CannotGrade("no_speakers", "Both channels of a recording carry the same sound, so they tell no speaker.")
    return {speaker: sound.channel(number) for number, speaker in enumerate(speakers)}
