"""The few frames that stand for a screen recording.

Judges' versions hash `FRAMES_METHOD`. Any change here that could choose or draw another frame takes a new number.
"""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from judgeflow.media.container import decoded, opened, pictures_in, start_of
from judgeflow.media.kinds import damaged

_THUMBNAIL = (320, 180)
_VISIBLE_DIFFERENCE = 24  # of 255, in any colour. Compression makes smaller ones
_SECONDS_BETWEEN_LOOKS = 0.1
_SECONDS_TO_SETTLE = 0.5  # an encoder sharpens a new scene over its first frames
_LONGEST_SIDE, _JPEG_QUALITY = 1568, 85
_MOST_PIXELS = 7680 * 4320
_SCENES_HELD = 200


@dataclass(frozen=True)
class Still:
    seconds: float
    jpeg: bytes


@dataclass(frozen=True)
class Frames:
    """`scenes` counts all that were found, of which some may have no frame."""

    chosen: list[Still]
    scenes: int


@dataclass
class _Scene:
    """`place` counts frames from the start, and is that of the one that shows it."""

    start: float
    place: int
    thumbnail: NDArray[np.uint8]


def choose_frames(content: bytes, most: int, change: float) -> Frames:
    """A new scene starts when this share of the picture has changed. The last frame is always among them."""
    with opened(content) as container:
        scenes, found = _find_scenes(container, change)
    places = {scene.place for scene in _most_distinct(scenes, most)}
    with opened(content) as container:
        start = start_of(container)
        frames = enumerate(decoded(container, pictures_in(container)))
        chosen = [Still(_seconds(frame, start), _as_jpeg(frame)) for place, frame in frames if place in places]
    return Frames(chosen, found)


def _find_scenes(container: Any, change: float) -> tuple[list[_Scene], int]:
    from av.video.reformatter import VideoReformatter

    stream, start, scaler = pictures_in(container), start_of(container), VideoReformatter()
    if stream.codec_context is None or stream.width * stream.height > _MOST_PIXELS:
        raise damaged("its pictures are of an unknown kind, or larger than 8K")
    scenes: list[_Scene] = []
    found, looked_at = 0, -np.inf

    def look(place: int, frame: Any) -> None:
        nonlocal scenes, found
        thumbnail = np.array(scaler.reformat(frame, *_THUMBNAIL, "rgb24", interpolation="AREA").to_ndarray(), np.uint8)
        seconds = _seconds(frame, start)
        if not scenes or _changed(scenes[-1].thumbnail, thumbnail) >= change:
            scenes.append(_Scene(seconds, place, thumbnail))
            found += 1
        elif seconds - scenes[-1].start <= _SECONDS_TO_SETTLE:
            scenes[-1].place = place
        if len(scenes) >= 2 * _SCENES_HELD:
            scenes = _most_distinct(scenes, _SCENES_HELD)

    # A frame is looked at once the next has come, since a recorder may write no frame while nothing moves.
    last = None
    for place, frame in enumerate(decoded(container, stream)):
        if last and _seconds(frame, start) - looked_at > _SECONDS_BETWEEN_LOOKS:
            look(*last)
            looked_at = _seconds(frame, start)
        last = place, frame
    if last is None:
        raise damaged("it has no frame")
    look(*last)
    scenes[-1].place = last[0]
    return scenes, found


def _most_distinct(scenes: list[_Scene], most: int) -> list[_Scene]:
    """Start from the last, and keep adding the scene that adds most: one that lasts, and is unlike all so far.

    So a spinner, or a page that comes back, takes no second place before a message that showed once.
    """
    if len(scenes) <= most:
        return scenes
    starts = np.array([scene.start for scene in scenes])
    lasting = np.diff(starts, append=np.inf).clip(_SECONDS_BETWEEN_LOOKS, _SECONDS_TO_SETTLE) ** 2
    coarse = np.stack([scene.thumbnail[::2, ::2] for scene in scenes])
    kept, unlike = [len(scenes) - 1], np.ones(len(scenes))
    while len(kept) < most:
        unlike = np.minimum(unlike, [_changed(one, coarse[kept[-1]]) for one in coarse])
        unlike[kept] = -1
        kept.append(int(np.argmax(unlike * lasting)))
    return [scenes[number] for number in sorted(kept)]


def _changed(before: NDArray[np.uint8], after: NDArray[np.uint8]) -> float:
    differs = np.maximum(before, after) - np.minimum(before, after) > _VISIBLE_DIFFERENCE
    return float((differs[..., 0] | differs[..., 1] | differs[..., 2]).mean())


def _seconds(frame: Any, start: float) -> float:
    return max(0.0, float(frame.time or 0) - start)


def _as_jpeg(frame: Any) -> bytes:
    image, file = frame.to_image().rotate(frame.rotation, expand=True), io.BytesIO()
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    image.save(file, "JPEG", quality=_JPEG_QUALITY)
    return file.getvalue()
