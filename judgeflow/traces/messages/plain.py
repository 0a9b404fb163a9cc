"""A short cut for OpenAI's plainest messages, which most traces are made of. The steps are the same either way."""

from typing import Any

from judgeflow.traces.messages.pieces import Piece, keys

_OF_TEXT = keys("role content name")
_OF_A_REPLY = _OF_TEXT | {"tool_calls"}
_OF_A_RESULT = _OF_TEXT | {"tool_call_id"}
_OF_A_CALL = keys("id type function")


def plain_pieces(message: Any, number: int) -> list[Piece] | None:
    """None unless the message is that plain."""
    if not isinstance(message, dict):
        return None
    role, content, given = message.get("role"), message.get("content"), message.keys()
    if role == "assistant" and given <= _OF_A_REPLY:
        return _reply(number, content, message.get("tool_calls"))
    if not isinstance(content, str) or content.startswith("<"):
        return None
    if (
        role == "tool"
        and given <= _OF_A_RESULT
        and (call_id := message.get("tool_call_id"))
        and isinstance(call_id, str)
        and isinstance(message.get("name"), str | None)
    ):
        return [Piece(number, role, "tool_result", content, None, None, call_id, False, message.get("name"))]
    return [Piece(number, role, "text", content)] if role in ("user", "system") and given <= _OF_TEXT else None


def _reply(number: int, content: Any, calls: Any) -> list[Piece] | None:
    pieces = []
    if content is not None:
        if not content or not isinstance(content, str) or content.startswith(("[", "{")):
            return None
        if "call>" in content or "tool_calls=" in content:
            return None
        pieces.append(Piece(number, "assistant", "text", content))
    if calls is None:
        return pieces or None
    if not calls or not isinstance(calls, list):
        return None
    ids = set()
    for call in calls:
        function = call.get("function") if isinstance(call, dict) and call.keys() <= _OF_A_CALL else None
        if not isinstance(function, dict) or len(function) != 2:
            return None
        name, arguments, call_id = function.get("name"), function.get("arguments"), call.get("id")
        if not (name and call_id and type(name) is type(arguments) is type(call_id) is str) or call_id in ids:
            return None
        ids.add(call_id)
        pieces.append(Piece(number, "assistant", "tool_call", None, name, arguments, call_id))
    return pieces
