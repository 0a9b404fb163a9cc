"""What a tool returned. It is text, a list of blocks, or data of the tool's own, which stays as it is."""

from typing import Any

from judgeflow.json_text import compact_text
from judgeflow.traces.messages.media import KEYS_OF_MEDIA, holds_a_file, is_media, read_media
from judgeflow.traces.messages.pieces import Block, Piece, Reading, first, keys, type_of

_IDS = ("call_id", "tool_use_id", "tool_call_id", "toolCallId", "toolUseId", "id")
_NAMES = ("name", "tool_name", "toolName")
_VALUES = ("content", "output", "result", "response")
_OF_A_RESULT = keys(
    "type part_kind is_error isError error outcome parts experimental_content input acknowledged_safety_checks "
    "execution tools"
) | {*_IDS, *_NAMES, *_VALUES}
_FAILED = ("error", "failed", "denied", "retried", "interrupted", "OUTCOME_FAILED", "OUTCOME_DEADLINE_EXCEEDED")
# The AI SDK's types of output, and whether each is an error.
_OUTPUTS = {"text": False, "json": False, "content": False, "error-text": True, "error-json": True}
_TEXT_TYPES = ("text", "input_text", "output_text")
_DATA_TYPES = ("search_result", "tool_reference", "document", "file", "resource", "resource_link", "browser_state")
_OF_TEXT = keys("type text")


def read_result(reading: Reading, block: Block) -> None:
    value = first(block, *_VALUES, "tools")
    is_error = has_failed(block) or type_of(block) == "retry_prompt"
    if "response" in block and isinstance(value, dict):
        value, is_error = _from_response(value, is_error)
    elif isinstance(value, dict):
        value, is_error = _from_output(reading, value, is_error)
    elif "toolUseId" in block and isinstance(value, list):  # Bedrock's are blocks, though they have no type
        value = [{"type": "text", **one} if isinstance(one, dict) and one.get("text") else one for one in value]
    if value is None:
        value = block.get("error")
    result = add_result(reading, value, first(block, *_IDS), first(block, *_NAMES), is_error=is_error)
    parts, attachments = block.get("parts") or [], len(reading.attachments)
    for part in parts if isinstance(parts, list) else [parts]:
        _text_of(reading, part)
    result.files += len(reading.attachments) - attachments
    reading.keep_others(block, _OF_A_RESULT - {"input"} if not first(block, *_NAMES) else _OF_A_RESULT)


def has_failed(block: Block) -> bool:
    flag = first(block, "is_error", "isError", "error")
    return flag not in (None, False, "false", "") or first(block, "outcome", "status") in _FAILED


def add_result(reading: Reading, value: Any, call_id: Any, tool: Any, *, is_error: bool) -> Piece:
    result = Piece(reading.message, "tool", "tool_result", None, None, None, compact_text(call_id) or None, is_error)
    result.result_of = tool if isinstance(tool, str) else None
    reading.pieces.append(result)
    attachments = len(reading.attachments)
    result.content = value if isinstance(value, str) else joined_text(reading, value)
    result.files = len(reading.attachments) - attachments
    if result.files:
        result.original = value
    return result


def joined_text(reading: Reading, value: Any) -> str | None:
    if isinstance(value, dict) and holds_a_file(value):
        return read_media(reading, value)
    if are_blocks(value):
        return "\n".join(text for block in value if (text := _text_of(reading, block)) is not None)
    return compact_text(value)


def are_blocks(value: Any) -> bool:
    return isinstance(value, list) and any(map(_is_block, value))


def _from_response(response: Block, is_error: bool) -> tuple[Any, bool]:
    """Gemini needs an object, so a plain value is wrapped in one."""
    filled = [key for key, value in response.items() if value is not None]
    if filled in (["output"], ["result"], ["content"], ["error"]):
        return response[filled[0]], is_error or filled == ["error"]
    return response, is_error or bool(response.get("error"))


def _from_output(reading: Reading, output: Block, is_error: bool) -> tuple[Any, bool]:
    kind = str(output.get("type"))
    if kind in _OUTPUTS and "value" in output:
        reading.keep_others(output, {"type", "value"})
        return output["value"], is_error or _OUTPUTS[kind]
    if kind == "execution-denied":
        return output.get("reason") or "The call was denied.", True
    return output, is_error or kind.endswith("_error") or output.get("isError") is True


def _only_key(block: Block) -> str | None:
    filled = [key for key, value in block.items() if value is not None]
    return filled[0] if len(filled) == 1 else None


def _is_block(block: Any) -> bool:
    if not isinstance(block, dict):
        return False
    key = _only_key(block)
    is_untyped = key in ("text", "json") or (key in KEYS_OF_MEDIA and isinstance(block[key], dict))
    return is_untyped or (type_of(block) in _TEXT_TYPES and "text" in block) or holds_a_file(block)


def _text_of(reading: Reading, block: Any) -> str | None:
    if isinstance(block, list):
        reading.unread({"block": block})
        return None
    if isinstance(block, dict) and holds_a_file(block):
        return read_media(reading, block)
    if not isinstance(block, dict) or type_of(block) in _DATA_TYPES or is_media(block):
        return compact_text(block)
    key = _only_key(block)
    if key in KEYS_OF_MEDIA:
        return read_media(reading, block, key)
    if key in ("json", "searchResult"):
        return compact_text(block[key])
    if type_of(block) in (*_TEXT_TYPES, "") and block.get("text") is not None:
        reading.keep_others(block, _OF_TEXT)
        return compact_text(block["text"])
    reading.unread(block)
    return None
