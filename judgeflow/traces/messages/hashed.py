"""The input and output that a trace's hash takes from its messages.

These are the first release's rules, and they must not learn new shapes: hashes, and the ids that are derived from them,
would change. The messages are hashed whole in any case.
"""

from collections.abc import Iterable
from typing import Any

from judgeflow.json_text import compact_text
from judgeflow.traces.messages.pieces import first

_ATTACHMENTS = ("image", "image_url", "input_image", "document", "file", "input_file", "input_audio")


def hashed_text(messages: Iterable[Any], role: str) -> str | None:
    """Of the first of these messages that has this role and any text."""
    for message in messages:
        if isinstance(message, dict) and str(message.get("role")).lower() == role:
            content = first(message, "content", "parts", "text")
            if isinstance(content, list):
                text = "\n".join(str(_text(block)) for block in content if block is not None and _is_text(block))
            elif content is None:
                text = (
                    "" if first(message, "tool_calls", "toolCalls", "function_call") else message.get("refusal") or ""
                )
            else:
                text = content
            if text != "":
                return compact_text(text)
    return None


def _is_text(block: Any) -> bool:
    if not isinstance(block, dict):
        return True
    kind, source = str(block.get("type")), block.get("source")
    is_attachment = kind in _ATTACHMENTS and not (isinstance(source, dict) and source.get("type") == "text")
    return (
        not is_attachment
        and not kind.endswith(("tool_use", "tool_result"))
        and kind not in ("thinking", "redacted_thinking")
    )


def _text(block: Any) -> str | None:
    has_text = isinstance(block, dict) and str(block.get("type")).endswith("text") and block.get("text") is not None
    return compact_text(block["text"] if has_text else block)
