"""What has been read of a conversation so far."""

from collections.abc import Set
from itertools import groupby
from typing import Any, Literal

import msgspec

from judgeflow.json_text import compact_json
from judgeflow.schemas.records import Attachment
from judgeflow.traces.binary import data_without_binary
from judgeflow.traces.messages.leftovers import is_harmless

Block = dict[str, Any]
Kind = Literal["text", "thinking", "tool_call", "tool_result", "attachment", "unread"]


# A batch holds so many that tracking them for cycles would double the time of an ingest.
class Piece(msgspec.Struct, eq=False, gc=False):
    """A step, with the number of its message. `original` is the block of an attachment, or of a result with one."""

    message: int
    role: str
    kind: Kind
    content: str | None = None
    tool_name: str | None = None
    tool_arguments: str | None = None
    tool_call_id: str | None = None
    is_error: bool = False
    result_of: str | None = None
    original: Any = None
    files: int = 0  # how many attachments it holds


class Reading:
    def __init__(self) -> None:
        self.pieces: list[Piece] = []
        self.attachments: list[Attachment] = []
        self.message, self.role = 0, "user"
        self.is_partly_unread = False
        self.calls: list[Piece] = []  # of the message being read

    def add(self, kind: Kind, content: str | None, role: str | None = None) -> None:
        self.pieces.append(Piece(self.message, role or self.role, kind, content))

    def unread(self, value: Any) -> None:
        self.is_partly_unread = True
        self.add("unread", data_without_binary(compact_json(value).decode()))

    def keep_others(self, block: Block, read: Set[str], notes: Set[str] = frozenset()) -> None:
        """Keep the keys that were not `read`. Call it on every object that is taken apart.

        `notes` are the keys that only describe this kind of object.
        """
        if block.keys() <= read:
            return
        for key, value in block.items():
            if key not in read and not is_harmless(key, value, notes, self.tools_called):
                self.unread({key: value})

    def tools_called(self) -> set[str]:
        return {piece.tool_name for piece in self.pieces if piece.tool_name}

    def first_said_by(self, role: str) -> str | None:
        return self._said(role, backwards=False)

    def last_said_by(self, role: str) -> str | None:
        return self._said(role, backwards=True)

    def _said(self, role: str, *, backwards: bool) -> str | None:
        order = -1 if backwards else 1
        texts = [piece for piece in self.pieces[::order] if piece.kind == "text" and piece.role == role]
        for _, message in groupby(texts, lambda piece: piece.message):
            if text := "\n".join([piece.content or "" for piece in message][::order]):
                return text
        return None


def first(block: Block, *keys: str) -> Any:
    """Libraries write every key that they have, most of them null."""
    for key in keys:
        if (value := block.get(key)) is not None:
            return value
    return None


def keys(names: str) -> frozenset[str]:
    return frozenset(names.split())


def type_of(block: Block) -> str:
    return str(first(block, "type", "part_kind", "kind") or "").replace("-", "_")
