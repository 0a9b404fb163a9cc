"""The messages in a model call's request and reply, as each SDK wraps them."""

from typing import Any

from judgeflow.exchange.importers.base import Record
from judgeflow.json_text import decoded, unpacked
from judgeflow.traces.messages.leftovers import holds_a_call
from judgeflow.traces.messages.pieces import first
from judgeflow.traces.messages.reader import are_messages

_HISTORIES = ("messages", "contents", "input", "prompt", "prompts", "new_message", "kwargs", "args")
_SYSTEM_PROMPTS = ("system", "instructions", "system_instruction", "systemInstruction", "system_prompt")
_CHOICES = ("choices", "candidates", "generations")
_REPLIES = ("messages", "message", "content", "output")
_CALLS = ("tool_calls", "toolCalls")
_SAID = ("content", "text", *_CALLS)


def asked(request: Any) -> list[Any] | None:
    """None if the request has no known shape."""
    request = decoded(request)
    if isinstance(request, str):
        return [{"role": "user", "content": request}]
    if messages := listed(request):
        return messages
    if isinstance(request, list):
        return asked(request[0]) if len(request) == 1 else None
    for key in _HISTORIES if isinstance(request, dict) else ():
        if request.get(key) and (messages := asked(request[key])):
            return [*_system(request), *_system(request.get("config")), *messages]
    return None


def replied(reply: Any) -> list[Any] | None:
    """Of several choices, the first. None if the reply has no known shape."""
    reply = decoded(reply)
    if isinstance(reply, str):
        return [{"role": "assistant", "content": reply}]
    if isinstance(reply, list) and reply and (are_messages(reply[0]) or _is_choice(reply[0])):
        return replied(reply[0])
    if messages := listed(reply):
        return messages
    if not isinstance(reply, dict):
        return [{"role": "assistant", "content": reply}] if holds_a_call(reply) else None
    if reply.get("object") == "response" or listed(reply.get("output")):
        return [*_system(reply), *(listed(reply.get("output")) or ())]
    for key in _CHOICES:
        if isinstance(reply.get(key), list) and reply[key]:
            return replied(reply[key][0])
    for key in _REPLIES:
        # Beside its content, a message with no role may have calls.
        is_wrapper = isinstance(reply.get(key), dict | list) and not (key == "content" and first(reply, *_CALLS))
        if is_wrapper and (messages := replied(reply[key])):
            return messages
    said = {key: reply[key] for key in _SAID if reply.get(key) is not None}
    return [{"role": "assistant", **said}] if said else None


def listed(value: Any) -> list[Any] | None:
    """A list of messages, or a single one, without the tool definitions that some loggers put among them."""
    if isinstance(value, list) and len(value) == 1 and are_messages(value[0]):
        value = value[0]  # LangChain asks in batches
    messages = [value] if isinstance(value, dict) and not _is_choice(value) else value
    if not are_messages(messages):
        return None
    return [_as_meant(message) for message in messages if not _is_definition(message)]


def _is_choice(value: Any) -> bool:
    return isinstance(value, dict) and "role" not in value and bool(value.keys() & {"message", "generation_info"})


def _system(request: Any) -> list[Record]:
    prompt = first(request, *_SYSTEM_PROMPTS) if isinstance(request, dict) else None
    content = prompt.get("parts") if isinstance(prompt, dict) else prompt
    return [{"role": "system", "content": content}] if content else []


def _is_definition(message: Any) -> bool:
    if not isinstance(message, dict) or message.get("role") != "tool" or message.get("tool_call_id"):
        return False
    tool = unpacked(message.get("content"))
    tool = tool.get("function", tool) if isinstance(tool, dict) else None
    return isinstance(tool, dict) and "name" in tool and bool({"parameters", "input_schema"} & tool.keys())


def _as_meant(message: Any) -> Any:
    """Koog gives a call the role of a result."""
    if isinstance(message, dict) and message.get("role") == "tool" and not message.get("tool_call_id"):
        calls = unpacked(message.get("content"))
        if isinstance(calls, list) and calls and all(isinstance(one, dict) and "function" in one for one in calls):
            return {"role": "assistant", "tool_calls": calls}
    return message
