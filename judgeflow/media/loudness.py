"""When someone speaks, going by loudness alone.

Transcripts and timing verdicts rest on every number here. Changing one takes a new `clips.METHOD`, and `is_corrected`
in `Timing`.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from judgeflow.media.sound import RATE, Sound

Stretch = tuple[float, float]

_WINDOW = 0.02  # seconds
_SHORTEST_PAUSE, _SHORTEST_SOUND = 0.3, 0.1  # less is a gap between two words, or a click
# In decibels, of which 0 is the loudest that a recording can hold.
_SILENCE, _LOUD_FOR_A_HISS, _BELOW_THE_VOICE, _CLEAR_MARGIN = -60, -35, 30, 10
_SECONDS_TO_FIND_A_PAUSE = 30


def stretches_of_sound(sound: Sound) -> list[Stretch]:
    """The start and end of each, in seconds."""
    levels = _levels(sound)
    if not levels.size:
        return []
    background, voice = np.percentile(levels, [5, 99])
    # With no pause at all, the background is the voice itself.
    above_background = min(background + _CLEAR_MARGIN, max(voice - _CLEAR_MARGIN, _LOUD_FOR_A_HISS))
    is_loud = levels > max(voice - _BELOW_THE_VOICE, above_background, _SILENCE)
    edges = _WINDOW * np.flatnonzero(np.diff(is_loud, prepend=False, append=False))
    found = joined([(round(float(start), 2), round(float(end), 2)) for start, end in edges.reshape(-1, 2)])
    return [(start, end) for start, end in found if end - start >= _SHORTEST_SOUND]


def joined(stretches: list[Stretch], pause: float = _SHORTEST_PAUSE) -> list[Stretch]:
    """Those with less than this pause between them become one."""
    found: list[Stretch] = []
    for start, end in sorted(stretches):
        if found and start - found[-1][1] < pause:
            found[-1] = found[-1][0], max(end, found[-1][1])
        else:
            found.append((start, end))
    return found


def cut_at_pauses(sound: Sound, whole: Stretch, longest: float) -> list[Stretch]:
    """Parts of at most `longest` seconds. Each ends at the quietest moment near its limit."""
    cuts = [whole[0]]
    while whole[1] - cuts[-1] > longest:
        earliest = cuts[-1] + longest - _SECONDS_TO_FIND_A_PAUSE
        quietest = _levels(sound.between(earliest, cuts[-1] + longest)).argmin()
        cuts.append(round(earliest + _WINDOW * int(quietest), 2))
    return list(pairwise([*cuts, whole[1]]))


def _levels(sound: Sound) -> NDArray[np.float32]:
    samples, size = sound.mixed, round(_WINDOW * RATE)
    windows = samples[: len(samples) // size * size].reshape(-1, size)
    return np.asarray(20 * np.log10(windows.std(axis=1, dtype=np.float32) / 2**15 + 1e-6), np.float32)
