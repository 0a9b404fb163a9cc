"""Which of a trace's images and PDFs a judge can be sent."""

from collections.abc import Sequence

from judgeflow.errors import shorten
from judgeflow.schemas.records import Attachment, CannotGrade

_MEDIA_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf")
_OR_IGNORE = "or set `attachments: ignore` to grade the text alone."


def sendable(attachments: Sequence[Attachment]) -> tuple[Attachment, ...]:
    """All of them. A verdict on part of a run would pass for a verdict on the whole."""
    for attachment in attachments:
        name = shorten(attachment.name)
        if attachment.data is None:
            raise CannotGrade(
                "file_not_opened",
                f"The trace refers to {name}, which was not opened. For a local file, ingest with "
                f"--allow-files DIR --replace; {_OR_IGNORE}",
            )
        if attachment.media_type not in _MEDIA_TYPES:
            message = f"A judge cannot read {name} ({attachment.media_type}). Make it an image or a PDF, {_OR_IGNORE}"
            raise CannotGrade("unsupported_attachment", message)
    return tuple(attachments)
