"""The parts that a message's content is made of. OpenAI's Responses items are read as such parts too."""

from collections.abc import Callable
from typing import Any

from judgeflow.errors import shorten
from judgeflow.json_text import compact_text, unpacked
from judgeflow.traces.messages.calls import (
    BUILT_IN,
    has_tagged_calls,
    is_broken_message,
    read_built_in,
    read_call,
    read_tagged_calls,
)
from judgeflow.traces.messages.leftovers import holds_a_call
from judgeflow.traces.messages.media import KEYS_OF_MEDIA, is_media, read_media
from judgeflow.traces.messages.pieces import Block, Piece, Reading, first, keys, type_of
from judgeflow.traces.messages.results import joined_text, read_result

Reader = Callable[[Reading, Block], None]

_TEXTS = ("text", "content", "refusal")
_THOUGHTS = ("thinking", "text", "reasoning", "content", "summary", "reasoning_content")
_OF_TEXT = keys("type part_kind kind") | set(_TEXTS)
_OF_A_THOUGHT = keys("type part_kind") | set(_THOUGHTS)
_ABOUT_A_THOUGHT = keys("data details")
_ABOUT_A_MARKER = keys("type part_kind kind url title mediaType filename ttl reason")
_CALLS = keys(
    """
    tool_call server_tool_call tool_call_chunk server_tool_call_chunk invalid_tool_call builtin_tool_call function_call
    custom_tool_call mcp_call function dynamic_tool tool_invocation
    """
)
_RESULTS = keys("tool_call_response tool_return builtin_tool_return function_result tool_search_output")
# They say nothing that anyone did.
_LISTS_OF_TOOLS = keys("mcp_list_tools mcp_tool_listing tool_addition tool_removal")
_MARKERS = _LISTS_OF_TOOLS | keys(
    "step_start cache_point source source_url source_document tool_approval_request tool_approval_response"
)


def read_content(reading: Reading, content: Any) -> None:
    if isinstance(content, str):
        read_text(reading, content)
    elif isinstance(content, list):
        for block in content:
            read_block(reading, block)
    elif isinstance(content, dict) and (holds_a_call(content) or _reader_of(content)):
        read_block(reading, content)
    else:
        reading.add("text", compact_text(content))  # a structured question or answer


def read_text(reading: Reading, text: str) -> None:
    if reading.role != "assistant":
        reading.add("text", text)
    elif text.startswith(("[", "{")) and holds_a_call(blocks := unpacked(text)):
        read_content(reading, blocks)
    elif is_broken_message(text):
        reading.add("text", text)  # it may be an ordinary answer that starts with JSON
        reading.unread({"broken_message": shorten(text)})
    elif has_tagged_calls(text):
        read_tagged_calls(reading, text)
    else:
        reading.add("text", text)


def read_block(reading: Reading, block: Any) -> None:
    if isinstance(block, str):
        read_text(reading, block)
    elif not isinstance(block, dict):
        reading.unread({"block": block})
    elif reader := _reader_of(block):
        reader(reading, block)
    elif type_of(block):
        reading.unread(block)
    else:
        _untyped(reading, block)


def is_item(block: Block) -> bool:
    """A call, a result or a thought that stands in the list of messages by itself."""
    return _reader_of(block) in _READERS_OF_ITEMS


def is_result(block: Any) -> bool:
    if not isinstance(block, dict):
        return False
    untyped = first(block, "functionResponse", "function_response", "toolResult")
    return untyped is not None or _reader_of(block) in (read_result, _marker)


def _reader_of(block: Block) -> Reader | None:
    kind = type_of(block)
    if "state" in block and "toolCallId" in block and kind.startswith("tool_"):  # the tool's name follows
        return read_call
    if kind in _CALLS or kind.endswith("tool_use") or (kind == "custom" and "custom" in block):
        return read_call
    if kind in _RESULTS or kind.endswith(("tool_result", "_call_output")):
        return read_result
    if kind == "retry_prompt":
        return read_result if block.get("tool_name") else _text
    if kind in BUILT_IN:
        return read_built_in
    if kind in _MARKERS:
        return _marker
    if is_media(block):
        return _media
    if kind.startswith("data_") and "data" in block:
        return _app_data
    return _BY_TYPE.get(kind) or (read_call if not kind and "toolCallId" in block else None)


def _text(reading: Reading, block: Block) -> None:
    text = first(block, *_TEXTS)
    if type_of(block) == "retry_prompt":
        reading.add("text", compact_text(text))
    else:
        read_content(reading, "" if text is None else text)
    reading.keep_others({key: value for key, value in block.items() if value is not text}, _OF_TEXT - set(_TEXTS))


def _system(reading: Reading, block: Block) -> None:
    reading.add("text", compact_text(block.get("content")), "system")
    reading.keep_others(block, _OF_TEXT)


def _summary(reading: Reading, block: Block) -> None:
    reading.add("text", compact_text(block.get("content")) or "[earlier messages, compacted]", "system")
    reading.keep_others(block, _OF_TEXT)


def _thought(reading: Reading, block: Block) -> None:
    said = next((block[key] for key in _THOUGHTS if block.get(key)), None)
    is_hidden = type_of(block).startswith("redacted") or block.get("redacted") or block.get("encrypted_content")
    if isinstance(said, dict) and "text" in said:  # as langchain-aws wraps it
        reading.keep_others(said, {"text", "type"})
        said = said["text"]
    if isinstance(said, list):
        said = joined_text(reading, [{**one, "type": "text"} if _is_thought_text(one) else one for one in said])
    if block.get("redacted") or (not said and is_hidden):
        said = "[redacted]"
    if said or type_of(block) == "thinking":
        reading.add("thinking", compact_text(said) or "")
    reading.keep_others(block, _OF_A_THOUGHT, _ABOUT_A_THOUGHT)


def _is_thought_text(block: Any) -> bool:
    return isinstance(block, dict) and type_of(block) in ("summary_text", "reasoning_text")


def _media(reading: Reading, block: Block, key: str | None = None) -> None:
    word = read_media(reading, block, key)
    reading.pieces.append(Piece(reading.message, reading.role, "attachment", word, original=block, files=1))


def _quoted(reading: Reading, block: Block) -> None:
    """A document or a search result that was given as text."""
    reading.add("text", compact_text(block))
    reading.keep_others(block, keys("type content text"), keys("title context mime_type"))


def _marker(reading: Reading, block: Block) -> None:
    if type_of(block) == "step_start":  # the AI SDK's UI keeps a whole turn in one message
        reading.message += 1
    reading.keep_others(block, {"tools", "tool"} if type_of(block) in _LISTS_OF_TOOLS else set(), _ABOUT_A_MARKER)


def _app_data(reading: Reading, block: Block) -> None:
    reading.keep_others(block, {"type"}, {"data"})


def _provider_block(reading: Reading, block: Block) -> None:
    read_block(reading, block.get("value"))
    reading.keep_others(block, {"type", "value"})


def _unread(reading: Reading, block: Block) -> None:
    reading.unread(block["value"] if block.keys() == {"type", "value"} else block)


def _untyped(reading: Reading, block: Block) -> None:
    """Gemini's and Bedrock's."""
    before, read = len(reading.pieces), {"cachePoint"}
    for key, value in block.items():
        if value is not None and _read_key(reading, key, value, block):
            read.add(key)
    if len(reading.pieces) == before and not any(block.get(key) for key in (*read, "thoughtSignature")):
        if any(value is not None for value in block.values()):
            reading.unread({key: value for key, value in block.items() if value is not None})
    else:
        reading.keep_others(block, read)


def _read_key(reading: Reading, key: str, value: Any, block: Block) -> bool:
    if key == "text" and isinstance(value, str):
        if block.get("thought"):
            reading.add("thinking", value)
        else:
            read_text(reading, value)
    elif not isinstance(value, dict):
        return False
    elif key in ("functionCall", "function_call", "toolUse", "toolCall", "tool_call"):
        read_call(reading, value)
    elif key in ("functionResponse", "function_response", "toolResult", "toolResponse", "tool_response"):
        read_result(reading, value)
    elif key in ("executableCode", "executable_code"):
        arguments = {name: given for name, given in value.items() if name in ("language", "code")}
        read_call(reading, {"name": "code_execution", "id": value.get("id"), "args": arguments})
        reading.keep_others(value, arguments.keys())
    elif key in ("codeExecutionResult", "code_execution_result"):
        read_result(reading, value)
    elif key == "reasoningContent":
        inner = value.get("reasoningText") or {"type": "redacted_thinking"}
        read_block(reading, {"type": "thinking", **inner} if isinstance(inner, dict) else inner)
        reading.keep_others(value, {"reasoningText", "redactedContent"})
    elif key in ("citationsContent", "guardContent"):
        read_content(reading, value.get("content") or [value.get("text") or {"image": value.get("image")}])
        reading.keep_others(value, {"content", "text", "image"})
    elif key in KEYS_OF_MEDIA:
        _media(reading, {key: value}, key)
    else:
        return False
    return True


_READERS_OF_ITEMS = (read_call, read_built_in, read_result, _thought, _marker, _summary)
_BY_TYPE: dict[str, Reader] = {
    **dict.fromkeys(("text", "input_text", "output_text", "refusal", "user_prompt", "text_content"), _text),
    **dict.fromkeys(
        ("thinking", "reasoning", "reasoning_content", "redacted_thinking", "redacted_reasoning"), _thought
    ),
    **dict.fromkeys(("document", "file", "search_result", "text_plain"), _quoted),
    "system_prompt": _system,
    "compaction": _summary,
    "non_standard": _provider_block,
    "unread": _unread,
}
