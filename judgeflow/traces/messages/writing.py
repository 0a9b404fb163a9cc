"""Steps as messages again, for an importer that has put a conversation together from several."""

from collections.abc import Iterable
from itertools import groupby

from judgeflow.json_text import unpacked
from judgeflow.traces.messages.pieces import Block, Piece


def as_messages(pieces: Iterable[Piece]) -> list[Block]:
    """In OpenAI's shape. Reading them gives the same steps."""
    messages: list[Block] = []
    for (_, role), together in groupby(pieces, lambda piece: (piece.message, piece.role)):
        message: Block = {}
        for piece in together:
            if piece.kind == "tool_result":
                content = piece.content if piece.original is None else piece.original
                named = {"name": piece.result_of} if piece.result_of else {}
                messages.append(tool_result(piece.tool_call_id, content, piece.is_error) | named)
                message = {}
                continue
            if not message or (piece.kind != "tool_call" and "tool_calls" in message):
                message = {"role": "assistant" if role in ("tool", "unknown") else role, "content": []}
                messages.append(message)
            if piece.kind == "tool_call":
                message.setdefault("tool_calls", []).append(_call(piece))
            else:
                message["content"].append(_block(piece))
    return [_simplest(message) for message in messages]


def tool_result(call_id: object, content: object, is_error: bool = False) -> Block:
    return {"role": "tool", "tool_call_id": call_id, "content": content, "is_error": is_error}


def unread(value: object) -> Block:
    """A block for what an importer did not understand."""
    return {"type": "unread", "value": value}


def _call(piece: Piece) -> Block:
    function = {"name": piece.tool_name, "arguments": piece.tool_arguments}
    return {"id": piece.tool_call_id, "type": "function", "function": function}


def _block(piece: Piece) -> Block:
    if piece.kind == "attachment":
        return dict(piece.original)
    if piece.kind == "unread":
        return unread(unpacked(piece.content))
    return {"type": piece.kind, piece.kind: piece.content}


def _simplest(message: Block) -> Block:
    match message["content"]:
        case [] if message["role"] != "tool":
            return message | {"content": ""}
        case [{"type": "text", "text": text}] if text and message["role"] != "tool":
            return message | {"content": text}
    return message
