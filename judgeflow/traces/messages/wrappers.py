"""The ways that libraries say who is speaking, and the objects that they wrap a message in."""

from typing import Any

from judgeflow.traces.messages.pieces import Block, Reading, first, keys

# Each known speaker, as the role that its steps have.
ROLES = {
    **{role: role for role in ("system", "developer", "agent", "customer", "environment")},
    **{role: role for role in ("subagent", "subagent task", "subagent system")},
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "gpt", "chatgpt", "bot", "chatbot"), "assistant"),
    **dict.fromkeys(("tool", "function", "observation", "ipython", "tool_response", "function_response"), "tool"),
    **dict.fromkeys(("tool_call", "function_call"), "tool_call"),
}
_LANGCHAIN_TYPES = keys("system human ai tool function chat")
_PYDANTIC_AI_ROLES = {"request": "user", "response": "assistant"}


def unwrapped(reading: Reading, given: Any) -> Block | None:
    """The message itself, with a `role` and no `type`. None if it is not a message."""
    if isinstance(given, list):
        is_pair = len(given) == 2 and isinstance(given[0], str) and given[0] in ROLES
        return {"role": given[0], "content": given[1]} if is_pair else None
    if not isinstance(given, dict):
        return None
    kind = _type(given.get("type"))
    if isinstance(given.get("role"), str):
        if kind and kind not in (*_LANGCHAIN_TYPES, "message", "text", given["role"].lower()):
            return given  # whose type is then unread
        return _without(given, "type") if "type" in given else given
    if kind == "constructor" and isinstance(given.get("kwargs"), dict) and isinstance(given.get("id"), list):
        reading.keep_others(given, {"type", "kwargs"})
        return unwrapped(reading, {"type": "".join(map(str, given["id"][-1:])), **given["kwargs"]})
    if kind in _LANGCHAIN_TYPES and isinstance(given.get("data"), dict):
        reading.keep_others(given, {"type", "data"})
        return unwrapped(reading, {**given["data"], "type": kind})
    if kind in (*_LANGCHAIN_TYPES, "user", "assistant") and "content" in given:
        return {**_without(given, "type"), "role": kind}
    if isinstance(given.get("from"), str) and "value" in given:
        return {**_without(given, "from", "value"), "role": given["from"], "content": first(given, "value", "content")}
    if isinstance(given.get("message"), dict) and (inner := unwrapped(reading, given["message"])):
        reading.keep_others(given, {"message", "type"} if kind in ROLES else {"message"})
        return inner
    if isinstance(given.get("parts"), list) and not kind:
        return _from_parts(reading, given)
    return None


def _type(given: Any) -> str:
    """LangChain's classes, as AIMessageChunk, are named after their types."""
    return "" if given is None else str(given).removesuffix("Chunk").removesuffix("Message").lower()


def _without(message: Block, *names: str) -> Block:
    return {key: value for key, value in message.items() if key not in names}


def _from_parts(reading: Reading, message: Block) -> Block:
    """Pydantic AI's requests and responses, and Gemini's content with no role, which is the user's."""
    role, instructions = _PYDANTIC_AI_ROLES.get(str(message.get("kind"))), message.get("instructions")
    if role is None:
        return {**message, "role": "user"}
    # Every request repeats them.
    if instructions and not any(piece.content == instructions for piece in reading.pieces if piece.role == "system"):
        reading.add("text", str(instructions), "system")
    return {**_without(message, "kind", "instructions"), "role": role}
