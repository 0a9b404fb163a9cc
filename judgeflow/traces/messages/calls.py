"""Tool calls, in each library's spelling."""

import re
from typing import Any

from judgeflow.json_text import compact_text, unpacked
from judgeflow.traces.messages.pieces import Block, Piece, Reading, first, keys, type_of
from judgeflow.traces.messages.results import add_result

_IDS = ("call_id", "tool_call_id", "toolCallId", "toolUseId", "id")
_NAMES = ("name", "tool_name", "toolName", "function_name", "function")
_ARGUMENTS = ("arguments", "args", "input", "inputParameters", "input_parameters", "parameters", "rawInput")
_OUTCOMES = ("output", "result", "errorText", "error")
_OF_A_CALL = keys("type part_kind partial_json") | {*_IDS, *_NAMES, *_ARGUMENTS, *_OUTCOMES}
_ABOUT_A_CALL = keys("description reasoning title inputEncoding tool_type context")
_OF_A_WRAPPER = keys("id type function custom toolInvocation")
# OpenAI's own tools are items of the type NAME_call.
BUILT_IN = keys(
    """
    web_search_call file_search_call computer_call code_interpreter_call local_shell_call shell_call apply_patch_call
    image_generation_call tool_search_call clock_call
    """
)
_ARGUMENTS_OF_BUILT_IN = ("action", "actions", "operation", "queries", "code", "arguments", "revised_prompt")
_OF_BUILT_IN = keys("type id call_id results outputs result") | set(_ARGUMENTS_OF_BUILT_IN)
_ABOUT_BUILT_IN = keys("pending_safety_checks environment execution background quality size output_format")
_AS_A_MESSAGE = re.compile(
    r"""\[?\{.*?(["'](role|parts|choices|functionCall|toolUse)["']:|["'](tool[_-](calls?|use)|function_call)["'])"""
    r"|\[?\w+\(.*?tool_calls=\[[^]]",
    re.DOTALL,
)
_TAGGED = re.compile(r"<(tool_call|function_call|functioncall)>(.*?)(?:</\1>|<\|endoftext\|>|\Z)", re.DOTALL)


def read_call(reading: Reading, block: Any, earlier: list[Piece] | None = None) -> None:
    """`earlier` are the calls that the same message gave under other keys. Each can be repeated once."""
    if not isinstance(block, dict):
        reading.unread({"tool_call": block})
        return
    wrapped = first(block, "function", "custom", "toolInvocation")
    inner = wrapped if isinstance(wrapped, dict) else block
    name = first(inner, *_NAMES)
    if not name and "state" in block and str(block.get("type")).startswith("tool-"):
        name = block["type"].removeprefix("tool-")
    if not name or not isinstance(name, str):
        reading.unread(block)
        return
    call_id = compact_text(first(block, *_IDS) or first(inner, *_IDS)) or None
    call = Piece(
        reading.message, reading.role, "tool_call", None, name, compact_text(first(inner, *_ARGUMENTS)), call_id
    )
    if not _is_repeated(reading, call, earlier):
        reading.pieces.append(call)
        reading.calls.append(call)
        _read_outcome(reading, inner, call)
    if inner is not block:
        reading.keep_others(block, _OF_A_WRAPPER)
    reading.keep_others(inner, _OF_A_CALL, _ABOUT_A_CALL)


def read_calls(reading: Reading, calls: Any) -> None:
    """Loggers write a list, one object, or either as JSON text."""
    if (calls := unpacked(calls)) == "null":
        return
    earlier = list(reading.calls)
    for call in calls if isinstance(calls, list) else [calls]:
        read_call(reading, call, earlier)


def read_built_in(reading: Reading, block: Block) -> None:
    given = {key: block[key] for key in _ARGUMENTS_OF_BUILT_IN if block.get(key) is not None}
    arguments = first(given, "action", "operation", "arguments") if len(given) == 1 else None
    name, call_id = type_of(block).removesuffix("_call"), compact_text(first(block, *_IDS))
    reading.pieces.append(
        Piece(reading.message, reading.role, "tool_call", None, name, compact_text(arguments or given), call_id)
    )
    result = first(block, "results", "outputs")
    if block.get("result"):
        result = [
            {"type": "image", "data": block["result"], "media_type": f"image/{block.get('output_format') or 'png'}"}
        ]
    if result is not None or block.get("status") == "failed":
        add_result(reading, result, call_id, name, is_error=block.get("status") == "failed")
    reading.keep_others(block, _OF_BUILT_IN, _ABOUT_BUILT_IN)


def read_tagged_calls(reading: Reading, text: str) -> None:
    """Open models write their calls into their text, as <tool_call>{...}</tool_call>."""
    for number, part in enumerate(_TAGGED.split(text)):
        if number % 3 == 2:
            read_call(reading, unpacked(part.strip()))
        elif number % 3 == 0 and part.strip():
            reading.add("text", part.strip())


def has_tagged_calls(text: str) -> bool:
    return "call>" in text and any(found[2].lstrip().startswith(("{", "<")) for found in _TAGGED.finditer(text))


def is_broken_message(text: str) -> bool:
    """A message that a logger cut short, or wrote in Python's own spelling."""
    return bool(_AS_A_MESSAGE.match(text)) and isinstance(unpacked(text), str)


def same_arguments(one: str | None, other: str | None) -> bool:
    return one == other or bool((unpacked(one) or {}) == (unpacked(other) or {}))


def _is_repeated(reading: Reading, call: Piece, earlier: list[Piece] | None) -> bool:
    """Only within a message, since loggers use an id again for later calls."""
    for other in reading.calls:
        if other.tool_name != call.tool_name:
            continue
        if call.tool_call_id and call.tool_call_id == other.tool_call_id:
            if not unpacked(other.tool_arguments):  # a streamed block is left without them
                other.tool_arguments = call.tool_arguments
            if not unpacked(call.tool_arguments) or same_arguments(other.tool_arguments, call.tool_arguments):
                return True
        elif earlier and other in earlier and not (call.tool_call_id and other.tool_call_id):  # noqa: SIM102
            if same_arguments(other.tool_arguments, call.tool_arguments):
                earlier.remove(other)
                other.tool_call_id = other.tool_call_id or call.tool_call_id
                return True
    return False


def _read_outcome(reading: Reading, block: Block, call: Piece) -> None:
    """The AI SDK's UI, DeepEval and MCP items keep a call's result with the call."""
    output, error = first(block, "output", "result"), first(block, "errorText", "error")
    if block.get("state") == "output-denied":
        error = "The call was denied."
    if output is not None or error is not None or block.get("state") in ("result", "output-available"):
        add_result(reading, error or output, call.tool_call_id, call.tool_name, is_error=bool(error))
