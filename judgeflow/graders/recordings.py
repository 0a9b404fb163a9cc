"""A trace's recordings, with their bytes, wherever those are kept."""

import base64
import mimetypes
from collections.abc import Iterator
from dataclasses import dataclass, replace

from judgeflow.errors import shorten
from judgeflow.project.folder import ProjectFolder
from judgeflow.schemas.records import Attachment, CannotGrade, Trace
from judgeflow.schemas.speech import SPEAKERS
from judgeflow.traces.attachments import inline_content, placed_attachments


@dataclass(frozen=True)
class Recording:
    """`number` counts the trace's recordings from 1. One that is a message has the `speaker` of that message."""

    number: int
    content: bytes
    speaker: str | None


def recordings_of(trace: Trace, project: ProjectFolder) -> Iterator[Recording]:
    for one in placed_attachments(trace):
        if one.recording:
            speaker = one.turn.role if one.turn and one.turn.role in SPEAKERS else None
            yield Recording(one.recording, content_of(one.attachment, project), speaker)
        elif not (one.turn or one.attachment.media_type or mimetypes.guess_type(one.attachment.name)[0]):
            raise not_opened(one.attachment)  # it may be one


def content_of(recording: Attachment, project: ProjectFolder) -> bytes:
    if recording.data is not None:
        return inline_content(recording)
    if recording.stored_as is None:
        raise not_opened(recording)
    return project.recording(recording.stored_as)


def with_data(trace: Trace, project: ProjectFolder) -> Trace:
    """For a user's function, which cannot read the store."""
    if not any(one.stored_as for one in trace.attachments):
        return trace
    attachments = [
        replace(one, data=base64.b64encode(content_of(one, project)).decode()) if one.stored_as else one
        for one in trace.attachments
    ]
    return replace(trace, attachments=attachments)


def as_attachment(name: str, media_type: str, content: bytes) -> Attachment:
    return Attachment(name, media_type, base64.b64encode(content).decode())


def not_opened(attachment: Attachment, otherwise: str = "") -> CannotGrade:
    return CannotGrade(
        "file_not_opened",
        f"The trace refers to {shorten(attachment.name)}, which was not opened. For a local file, ingest with "
        f"--allow-files DIR --replace{otherwise}.",
    )
