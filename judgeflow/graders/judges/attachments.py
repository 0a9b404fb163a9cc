"""What a judge is sent of a trace's images, PDFs and recordings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from judgeflow.errors import counted, shorten
from judgeflow.graders.recordings import as_attachment, content_of, not_opened
from judgeflow.media.kinds import MP3, WAV, clock, damaged, type_by_start
from judgeflow.project.folder import ProjectFolder
from judgeflow.providers.base import AttachmentPlace, JudgeRequest
from judgeflow.schemas.judges import JudgeConfig
from judgeflow.schemas.records import Attachment, CannotGrade, Trace
from judgeflow.traces.attachments import placed_attachments

_MEDIA_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf")
_SET_FRAMES = "Set `frames`, such as `frames: 12`, to show it the scenes"
_SET_HEARING = "Set a `transcriber` to give it the words, or `listen: true` if its model can"
_OR_IGNORE = "or set `attachments: ignore` to grade the text alone"


@dataclass(frozen=True)
class _Sent:
    attachment: Attachment
    caption: str
    seconds: float = 0


def with_attachments(
    request: JudgeRequest, trace: Trace, config: JudgeConfig, project: ProjectFolder, line_ends: dict[int, int]
) -> JudgeRequest:
    """All of them. A verdict on part of a run would pass for a verdict on the whole.

    `line_ends` says where in the message each line of the transcript ends. Every caption reaches the model.
    """
    if config.attachments == "ignore":
        return request
    placed = []
    for one in placed_attachments(trace):
        if one.attachment.data is None and one.attachment.stored_as is None:
            raise not_opened(one.attachment, f"; {_OR_IGNORE}")
        if one.recording:
            each = list(_of_recording(one.attachment, f"Recording {one.recording}, {one.whose}", config, project))
        else:
            each = [_Sent(_readable(one.attachment), f"Attachment {one.whose}:")]
        placed += [(line_ends.get(one.line, 0) if one.line else 0, sent) for sent in each]
    places = tuple(AttachmentPlace(offset, sent.caption) for offset, sent in placed)
    return replace(
        request,
        attachments=tuple(sent.attachment for _, sent in placed),
        places=places if config.keeps_attachments_in_place else (),
        audio_seconds=sum(sent.seconds for _, sent in placed),
    )


def _readable(attachment: Attachment) -> Attachment:
    if attachment.media_type not in _MEDIA_TYPES:
        raise _unsupported(attachment, "Make it an image or a PDF")
    return attachment


def _of_recording(recording: Attachment, title: str, config: JudgeConfig, project: ProjectFolder) -> Iterator[_Sent]:
    from judgeflow.media.container import contents_of  # with NumPy

    if not (config.frames or config.listen or config.transcriber):  # before it is decoded, which may need an extra
        raise _unsupported(recording, _SET_FRAMES if str(recording.media_type).startswith("video") else _SET_HEARING)
    content = content_of(recording, project)
    contents = contents_of(content)
    if contents.has_pictures:
        if config.frames is None:
            raise _unsupported(recording, _SET_FRAMES)
        yield from _frames(content, title, config.frames, config.scene_change)
    elif not contents.has_sound:
        raise damaged("it has neither sound nor pictures")
    elif not (config.listen or config.transcriber):
        raise _unsupported(recording, _SET_HEARING)
    if contents.has_sound and config.listen:
        yield _sound(content, title)


def _frames(content: bytes, title: str, most: int, change: float) -> Iterator[_Sent]:
    from judgeflow.media.frames import choose_frames

    frames = choose_frames(content, most, change)
    shown = f"{title}: a video of {counted(frames.scenes, 'scene')}, shown in {counted(len(frames.chosen), 'frame')}.\n"
    for frame in frames.chosen:
        caption = f"{'The last frame, at' if frame is frames.chosen[-1] else 'Frame at'} [{clock(frame.seconds)}]:"
        image = as_attachment(f"frame at {clock(frame.seconds)}", "image/jpeg", frame.jpeg)
        yield _Sent(image, shown + caption if frame is frames.chosen[0] else caption)


def _sound(content: bytes, title: str) -> _Sent:
    """Chat Completions takes WAV and MP3 alone."""
    from judgeflow.media.sound import sound_of
    from judgeflow.media.wav import plain_wav

    sound = sound_of(content)
    assert sound
    if type_by_start(content) == MP3:
        file = as_attachment(title, MP3, content)
    else:
        file = as_attachment(title, WAV, content if plain_wav(content) else sound.as_wav())
    return _Sent(file, f"{title}:", sound.seconds)


def _unsupported(attachment: Attachment, remedy: str) -> CannotGrade:
    name = "an inline recording" if attachment.name == attachment.stored_as else shorten(attachment.name)
    return CannotGrade(
        "unsupported_attachment", f"This judge cannot read {name} ({attachment.media_type}). {remedy}, {_OR_IGNORE}."
    )
