"""A list of messages, in any library's shape, as steps. What has no known meaning becomes an `unread` step."""

import re
from typing import Any

from judgeflow.json_text import compact_text, unpacked
from judgeflow.traces.messages.blocks import is_item, is_result, read_block, read_content
from judgeflow.traces.messages.calls import read_calls
from judgeflow.traces.messages.pairing import pair_results
from judgeflow.traces.messages.pieces import Block, Piece, Reading, first, keys
from judgeflow.traces.messages.plain import plain_pieces
from judgeflow.traces.messages.results import add_result, has_failed, joined_text
from judgeflow.traces.messages.wrappers import ROLES, unwrapped

_CONTENTS = ("parts", "content", "text")
_THOUGHTS = ("reasoning_content", "reasoning", "thinking")
_CALLS = (
    "tool_calls", "toolCalls", "invalid_tool_calls", "function_call", "toolInvocations", "tools_called", "toolsCalled",
)  # fmt: skip
_FILES = ("audio", "images", "experimental_attachments")
_CALL_IDS = ("tool_call_id", "toolCallId", "tool_use_id", "call_id")
_OF_A_MESSAGE = keys("role name id refusal additional_kwargs tool_call_chunks") | {
    *_CONTENTS, *_THOUGHTS, *_CALLS, *_FILES, *_CALL_IDS
}  # fmt: skip
_OF_A_RESULT = _OF_A_MESSAGE | keys("tool_name toolName tool_call_ids is_error isError error")
_RESPONSE = re.compile(r"<tool_response>\s*(.*?)\s*</tool_response>", re.DOTALL)


def read_messages(messages: list[Any], system: Any = None, *, pair: bool = True) -> Reading:
    """Unless they are to `pair`, calls and results with no id are left so."""
    reading = Reading()
    if system is not None:
        is_wrapped = isinstance(system, dict) and "parts" in system
        reading.add("text", joined_text(reading, system["parts"] if is_wrapped else system), "system")
    may_lack_ids = False
    for message in messages:
        reading.message += 1
        if pieces := plain_pieces(message, reading.message):
            reading.pieces += pieces
        else:
            _entry(reading, message)
            may_lack_ids = True
    if pair and may_lack_ids:
        pair_results(reading.pieces)
    return reading


def are_messages(value: Any) -> bool:
    """Whether a list is a conversation, though some of it may not be understood."""
    if not isinstance(value, list) or not all(isinstance(one, dict | list) for one in value):
        return False
    return any(unwrapped(Reading(), one) or (isinstance(one, dict) and is_item(one)) for one in value)


def _entry(reading: Reading, given: Any) -> None:
    start, reading.role, reading.calls = len(reading.pieces), "assistant", []
    if isinstance(given, dict) and "type" in given and is_item(given):
        read_block(reading, given)
    elif message := unwrapped(reading, given):
        _message(reading, message)
    else:
        reading.role = "unknown"
        reading.unread(given if isinstance(given, dict) else {"message": given})
    if len(reading.pieces) > start + 2:
        reading.pieces[start:] = _calls_before_their_results(reading.pieces[start:])


def _message(reading: Reading, message: Block) -> None:
    spoken = message["role"].lower()
    role = reading.role = ROLES.get(spoken, spoken)
    if spoken not in ROLES:
        if message["role"] in reading.tools_called():  # LangChain.js names a result's role after its tool
            role, message = "tool", {**message, "name": message["role"]}
        else:
            reading.unread({"role": message["role"]})
    if role == "tool":
        _result(reading, message)
    elif role == "tool_call":
        reading.role = "assistant"
        read_calls(reading, first(message, *_CONTENTS))
    else:
        _said(reading, message)
    for key in _CALLS:
        if message.get(key):
            read_calls(reading, message[key])
    if message.get("tool_call_chunks") and not message.get("tool_calls"):
        read_calls(reading, message["tool_call_chunks"])
    if more := message.get("additional_kwargs"):
        _additional(reading, more)
    reading.keep_others(message, _OF_A_RESULT if role == "tool" else _OF_A_MESSAGE)


def _said(reading: Reading, message: Block) -> None:
    start, parts = len(reading.pieces), message.get("parts")
    thought = first(message, *_THOUGHTS)
    if thought and not parts:
        read_block(reading, {"type": "thinking", "thinking": thought})
    content, *repeats = [message[key] for key in _CONTENTS if message.get(key)] or [None]
    if isinstance(content, str) and content.startswith("<tool_response>") and reading.role == "user":
        _tagged_results(reading, content)
    elif content is not None:
        read_content(reading, content)
    elif message.get("content") != [] and not _says_more(message):
        reading.add("text", compact_text(first(message, "refusal", *_CONTENTS)) or "")
    for repeat in repeats:
        # The AI SDK repeats the text of `parts` as `content`.
        if not isinstance(repeat, str) or not _is_said(repeat, reading.pieces[start:]):
            read_content(reading, repeat)
    for key in _FILES:
        if files := message.get(key):
            _files(reading, key, files)


def _says_more(message: Block) -> bool:
    more = message.get("additional_kwargs")
    has_own = any(message.get(key) not in (None, "", [], "null", "[]") for key in (*_CALLS, *_FILES))
    return has_own or (isinstance(more, dict) and _says_more(more))


def _is_said(text: str, pieces: list[Piece]) -> bool:
    said = "".join(piece.content or "" for piece in pieces if piece.kind == "text")
    return "".join(text.split()) in "".join(said.split())


def _files(reading: Reading, key: str, files: Any) -> None:
    kind = {"audio": "audio", "images": "image"}.get(key, "file")
    for one in files if isinstance(files, list) else [files]:
        if isinstance(one, dict) and one.get("transcript"):
            reading.add("text", compact_text(one["transcript"]))
        read_block(reading, {"type": kind, **one} if isinstance(one, dict) else {"type": kind, kind: one})


def _additional(reading: Reading, more: Any) -> None:
    """LangChain keeps the provider's own keys here."""
    if not isinstance(more, dict):
        reading.unread({"additional_kwargs": more})
        return
    if thought := first(more, *_THOUGHTS):
        is_item_itself = isinstance(thought, dict) and is_item(thought)
        read_block(reading, thought if is_item_itself else {"type": "thinking", "thinking": thought})
    if more.get("refusal"):
        reading.add("text", compact_text(more["refusal"]))
    for key in _CALLS:
        if more.get(key):
            read_calls(reading, more[key])
    for key in _FILES:
        if more.get(key):
            _files(reading, key, more[key])
    reading.keep_others(
        more, {*_THOUGHTS, *_CALLS, *_FILES, "refusal", "__openai_role__", "__openai_function_call_ids__"}
    )


def _result(reading: Reading, message: Block) -> None:
    content, *others = [message[key] for key in _CONTENTS if message.get(key) is not None] or [None]
    call_id = first(message, *_CALL_IDS) or _first_id(message.get("tool_call_ids"))
    if isinstance(content, list) and any(map(is_result, content)):
        read_content(reading, content)
    elif isinstance(content, str) and content.startswith("<tool_response>"):
        _tagged_results(reading, content)
    else:
        value = message.get("error") if content is None else content
        add_result(
            reading, value, call_id, first(message, "name", "tool_name", "toolName"), is_error=has_failed(message)
        )
    for other in filter(None, others):
        reading.unread({"content": other})


def _first_id(ids: Any) -> Any:
    return ids[0] if isinstance(ids, list) and ids else None


def _tagged_results(reading: Reading, text: str) -> None:
    for number, part in enumerate(_RESPONSE.split(text)):
        inner = unpacked(part)
        if number % 2 and isinstance(inner, dict) and "content" in inner and inner.keys() <= _OF_A_RESULT:
            _result(reading, inner)
        elif number % 2:
            add_result(reading, part, None, None, is_error=False)
        elif part.strip():
            reading.add("text", part.strip())


def _calls_before_their_results(pieces: list[Piece]) -> list[Piece]:
    """Where each call carries its result, calls that stand together were still made together."""
    ordered: list[Piece] = []
    results: list[Piece] = []
    for piece in pieces:
        if piece.kind == "tool_result":
            results.append(piece)
            continue
        if results and (piece.kind != "tool_call" or piece.message != results[0].message):
            ordered, results = [*ordered, *results], []
        ordered.append(piece)
    return [*ordered, *results]
