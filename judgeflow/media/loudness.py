"""When someone speaks, going by loudness alone.

Transcripts and timing verdicts rest on every number here. Changing one takes a new `clips.METHOD`, and `is_corrected`
in `Timing`.
"""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from judgeflow.media.sound import RATE, Sound

Stretch = tuple[float, float]

_WINDOW = 0.02  # seconds
_SHORTEST_PAUSE, _SHORTEST_SOUND = 0.3, 0.1  # less is a gap between two words, or a click
# In decibels, of which 0 is the loudest that a recording can hold.
_SILENCE, _LOUD_FOR_A_HISS, _BELOW_THE_VOICE, _CLEAR_MARGIN, _SMALL_MARGIN = -60, -35, 30, 10, 5
_NO_SIGNAL = -100  # a recorder writes zeros before a line is connected, and they say nothing of its hiss
_SECONDS_TO_FIND_A_PAUSE, _LONGEST_ECHO, _LONGEST_WITH_NO_DIP = 30, 0.5, 5
_SHARE_ECHOED, _DIP_OF_SPEECH = 0.9, 12
_SECONDS_COMPARED, _LATEST_COPY, _SAMPLES_IN_A_STEP = 60, 2, 4
_LEAST_LIKENESS, _TIMES_CHANCE = 0.1, 7


def stretches_of_sound(sound: Sound, other_side: Sound | None = None) -> list[Stretch]:
    """The start and end of each, in seconds. An echo of the `other_side` is left out."""
    levels = _levels(sound)
    is_loud = _is_loud(levels)
    if other_side and is_loud.any():
        is_loud &= ~(_is_echo(levels, _levels(other_side)) | _is_copy(sound, other_side))
    edges = _WINDOW * np.flatnonzero(np.diff(is_loud, prepend=False, append=False))
    found = joined([(round(float(start), 2), round(float(end), 2)) for start, end in edges.reshape(-1, 2)])
    return [(start, end) for start, end in found if end - start >= _SHORTEST_SOUND]


def is_steady(sound: Sound, stretch: Stretch) -> bool:
    """As noise and music are. Speech dips between its words."""
    if stretch[1] - stretch[0] <= _LONGEST_WITH_NO_DIP:
        return False
    quiet, loud = np.percentile(_levels(sound.between(*stretch)), [2, 98])
    return bool(loud - quiet < _DIP_OF_SPEECH)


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


def _is_loud(levels: NDArray[np.float32]) -> NDArray[np.bool_]:
    signal = levels[levels > _NO_SIGNAL]
    if not signal.size:
        return np.zeros(levels.size, bool)
    background, voice = np.percentile(signal, [5, 99])
    # With no pause at all, the background is the voice itself.
    above_background = min(background + _CLEAR_MARGIN, max(voice - _CLEAR_MARGIN, _LOUD_FOR_A_HISS))
    return np.asarray(levels > max(voice - _BELOW_THE_VOICE, above_background, _SILENCE))


def _is_echo(own: NDArray[np.float32], other: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Soft sound that follows the other side's. Only where nearly all of that is followed so, or it may be a voice."""
    windows = round(_LONGEST_ECHO / _WINDOW)
    other_speaks = np.flatnonzero(_is_loud(other) & (other > other.max() - _CLEAR_MARGIN))
    sound_follows = np.asarray(sliding_window_view(np.pad(_is_loud(own), (0, windows)), windows + 1).any(axis=1))
    if not other_speaks.size or sound_follows[other_speaks].mean() < _SHARE_ECHOED:
        return np.zeros(own.size, bool)
    just_before = sliding_window_view(np.pad(other, (windows, 0), "edge"), windows + 1).max(axis=1)
    return np.asarray(own < np.minimum(just_before - _CLEAR_MARGIN, np.percentile(own, 99) - _SMALL_MARGIN))


def _is_copy(own: Sound, other: Sound) -> NDArray[np.bool_]:
    """An echo that keeps the shape of its wave. That proves it one, even if it is late, or all that this side has."""
    levels, theirs = _levels(own), _levels(other)
    is_clear = _is_loud(theirs) & (theirs > theirs.max() - _CLEAR_MARGIN)
    if not is_clear.any() or (delay := _delay_of_copy(own, other, is_clear)) is None:
        return np.zeros(levels.size, bool)
    delayed = np.pad(theirs, (delay, 0), constant_values=_NO_SIGNAL)[: levels.size]
    gain = np.percentile((levels - delayed)[delayed > delayed.max() - _CLEAR_MARGIN], 10)  # a voice only adds to it
    ringing, early = round(_SHORTEST_PAUSE / _WINDOW), round(_SHORTEST_SOUND / _WINDOW)
    nearby = sliding_window_view(np.pad(delayed, (ringing, early), "edge"), ringing + early + 1).max(axis=1)
    is_explained = levels < nearby + min(gain + _CLEAR_MARGIN, -_CLEAR_MARGIN)
    # A soft voice of this side's own may be hardly louder than the echo.
    voice = levels[~is_explained].max(initial=_NO_SIGNAL)
    has_a_voice = voice > delayed.max() + gain
    return np.asarray(is_explained & (levels < voice - _SMALL_MARGIN) if has_a_voice else is_explained)


def _delay_of_copy(own: Sound, other: Sound, is_clear: NDArray[np.bool_]) -> int | None:
    """In windows. Only the directions of the waves are compared, so that a loud voice does not drown a soft copy."""
    start = _WINDOW * int(is_clear.argmax())
    a_window, latest = round(_WINDOW * RATE / _SAMPLES_IN_A_STEP), _LATEST_COPY * RATE // _SAMPLES_IN_A_STEP
    compared = np.repeat(is_clear[is_clear.argmax() :][: round(_SECONDS_COMPARED / _WINDOW)], a_window)
    said, heard = (_rises(one.between(start, start + _SECONDS_COMPARED + _LATEST_COPY)) for one in (other, own))
    length, steps = 2 ** (compared.size + latest).bit_length(), int(compared.sum())
    spectrum = np.fft.rfft(heard, length) * np.fft.rfft(said[: compared.size] * compared, length).conj()
    likeness = np.abs(np.fft.irfft(spectrum))[:latest] / steps
    is_beyond_chance = likeness.max() > max(_LEAST_LIKENESS, _TIMES_CHANCE / steps**0.5)
    return round(int(likeness.argmax()) / a_window) if is_beyond_chance else None


def _rises(sound: Sound) -> NDArray[np.float32]:
    """For each step: 1 where the wave rises, and -1 where it falls. A step of several samples evens out hiss."""
    samples = sound.mixed
    steps = samples[: len(samples) // _SAMPLES_IN_A_STEP * _SAMPLES_IN_A_STEP].reshape(-1, _SAMPLES_IN_A_STEP)
    return np.asarray(np.sign(np.diff(steps.mean(axis=1), prepend=0)), np.float32)
