"""A request's message as Claude takes it."""

from typing import Any

from judgeflow.providers.base import JudgeRequest


def content_blocks(request: JudgeRequest) -> str | list[dict[str, Any]]:
    blocks = [
        {
            "type": "document" if attachment.media_type == "application/pdf" else "image",
            "source": {"type": "base64", "media_type": attachment.media_type, "data": attachment.data},
        }
        for attachment in request.attachments
    ]
    return [*blocks, {"type": "text", "text": request.message}] if blocks else request.message
