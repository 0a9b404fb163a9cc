"""The messages in a span: in GenAI attributes, current and older, in OpenInference's, or in its events."""

import re
from typing import Any

from judgeflow.exchange.importers.base import Record, as_text, tool_call
from judgeflow.json_text import unpacked
from judgeflow.traces.messages.leftovers import holds_a_call
from judgeflow.traces.messages.pieces import first

_INPUTS = ("gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages")
_CHOICES = ("gen_ai.output.messages", "gen_ai.completion")
_A_MESSAGE = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
_WRAPPERS = ("message", "message_content", "tool_call")
_OF_A_MESSAGE = ("role", "content", "tool_calls", "name")


def request_in(attributes: Record, events: list[Record]) -> list[Any]:
    system = unpacked(attributes.get("gen_ai.system_instructions"))
    messages = next(filter(None, (_listed(attributes, key, "user") for key in _INPUTS)), None) or [
        _from_event(event, found[1]) for event in events if (found := _A_MESSAGE.fullmatch(str(event["name"])))
    ]
    return [{"role": "system", "content": system}, *messages] if system else messages


def reply_in(attributes: Record, events: list[Record]) -> list[Any]:
    """OpenInference lists the items of one reply. The others list choices, of which the first is taken."""
    choices = next(filter(None, (_listed(attributes, key, "assistant") for key in _CHOICES)), None) or [
        _from_event(event, "assistant") for event in events if event["name"] == "gen_ai.choice"
    ]
    if choices:
        return choices if holds_a_call(choices) or _has_thoughts(choices) else choices[:1]
    return _listed(attributes, "llm.output_messages", "assistant") or _bare_output(attributes.get("gen_ai.output"))


def of_a_tool(events: list[Record], name: str, *keys: str) -> Any:
    """In a tool's own span, Strands keeps its arguments and its result as events."""
    return next((first(_body(event), *keys) for event in events if event["name"] == name), None)


def _has_thoughts(messages: list[Record]) -> bool:
    parts = (part for message in messages for part in message.get("parts") or ())
    return any(isinstance(part, dict) and part.get("type") in ("reasoning", "thinking") for part in parts)


def _listed(attributes: Record, key: str, role: str) -> list[Record]:
    """A list that is either one value, or spelt out as KEY.0.NAME."""
    whole = unpacked(attributes.get(key))
    if not whole:
        spelt = {
            name.removeprefix(f"{key}."): value for name, value in attributes.items() if name.startswith(f"{key}.")
        }
        whole = _nested({name: value for name, value in spelt.items() if name.partition(".")[0].isdecimal()}) or []
    return [_message(one, role) for one in (whole if isinstance(whole, list) else [whole])]


def _nested(flat: Record) -> Any:
    """From dotted keys. Numbers make a list, which may have gaps."""
    children: dict[str, Any] = {}
    for name, value in flat.items():
        head, _, rest = name.partition(".")
        children.setdefault(head, {})[rest] = value
    nested = {head: inner[""] if "" in inner else _nested(inner) for head, inner in children.items()}
    return [nested[head] for head in sorted(nested, key=int)] if all(map(str.isdecimal, nested)) else nested


def _bare(value: Any) -> Any:
    """Without the wrappers that OpenInference puts around each thing."""
    if not isinstance(value, dict):
        return value
    flat = _nested(value) if any(key.partition(".")[0] in _WRAPPERS for key in value) else value
    inner = {key: child for name in _WRAPPERS if isinstance(flat.get(name), dict) for key, child in flat[name].items()}
    return {key: child for key, child in flat.items() if key not in _WRAPPERS or not isinstance(child, dict)} | inner


def _message(given: Any, role: str) -> Record:
    message = {"role": role, **_bare(given)} if isinstance(given, dict) else {"role": role, "content": given}
    if isinstance(calls := unpacked(message.get("tool_calls")), list):
        message["tool_calls"] = list(map(_bare, calls))
    if isinstance(message.get("contents"), list):
        message["parts"] = list(map(_bare, message.pop("contents")))
    if isinstance(message.get("parts"), list):
        message["parts"] = list(map(_with_arguments_as_text, message["parts"]))
    if name := message.pop("function_call_name", None):
        message["function_call"] = {"name": name, "arguments": message.pop("function_call_arguments_json", None)}
    content = unpacked(message.get("content"))
    if isinstance(content, list) and content and all(map(_is_block, content)):
        message["content"] = content
    return message


def _with_arguments_as_text(part: Any) -> Any:
    """Spaced as the other conventions give them."""
    return part | {"arguments": as_text(part["arguments"])} if isinstance(part, dict) and "arguments" in part else part


def _is_block(block: Any) -> bool:
    """An attribute can hold only text, so a list of blocks is written as JSON. So may an answer be."""
    if not isinstance(block, dict):
        return False
    untyped = {"text", "toolUse", "toolResult", "reasoningContent", "image", "document", "cachePoint", "json"}
    typed = ("text", "image", "image_url", "tool_use", "tool_result", "thinking", "input_text", "output_text")
    return block.get("type") in typed or (len(block) == 1 and bool(block.keys() & untyped))


def _body(event: Record) -> Record:
    attributes = event["attributes"]
    body = unpacked(first(attributes, "gen_ai.event.content", "body"))
    found = body if isinstance(body, dict) else _nested(attributes)
    return found if isinstance(found, dict) else {}


def _from_event(event: Record, role: str) -> Record:
    body = _body(event)
    said = unpacked(body.get("message"))
    if isinstance(said, dict) and said.keys() & _OF_A_MESSAGE:
        body = said
    elif said is not None:
        body = {"content": body["message"]}
    kept = {key: value for key, value in body.items() if key in _OF_A_MESSAGE or holds_a_call({key: unpacked(value)})}
    return _message(kept | ({"tool_call_id": first(body, "id", "tool_call_id")} if role == "tool" else {}), role)


def _bare_output(output: Any) -> list[Record]:
    """any-agent's own attribute: text, or a list of tool calls."""
    calls = unpacked(output)
    if isinstance(calls, list) and calls and all(isinstance(call, dict) and "tool.name" in call for call in calls):
        return [
            {"role": "assistant", "tool_calls": [tool_call(None, c["tool.name"], c.get("tool.args")) for c in calls]}
        ]
    return [] if output is None else [{"role": "assistant", "content": as_text(output)}]
