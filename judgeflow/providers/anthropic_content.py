"""A request's message as Claude takes it."""

from typing import Any

from judgeflow.providers.base import JudgeRequest
from judgeflow.schemas.records import Attachment


def content_blocks(request: JudgeRequest) -> str | list[dict[str, Any]]:
    return list(map(_block, request.parts)) if request.attachments else request.message


def _block(part: str | Attachment) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {
        "type": "document" if part.media_type == "application/pdf" else "image",
        "source": {"type": "base64", "media_type": part.media_type, "data": part.data},
    }
