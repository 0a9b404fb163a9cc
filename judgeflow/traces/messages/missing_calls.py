"""Signs, in a whole conversation, of calls that are not among its steps."""

import re
from collections.abc import Iterator
from typing import Any

from judgeflow.json_text import unpacked
from judgeflow.traces.messages.leftovers import tools_named
from judgeflow.traces.messages.pieces import Reading

WRAPS_CALLS = "multi_tool_use.parallel"  # which OpenAI's models sometimes call in place of the tools
COLUMN_OF_CALLS = r"(?i:(tool|function)[ _-]?(call|use|invocation)s?)"


def keep_signs_of_calls(reading: Reading, output: str | None, metadata: str | None) -> None:
    """A table may keep the model's last reply, or its calls, apart from the messages."""
    ids, tools, results = set(), set(), []
    for piece in reading.pieces:
        if piece.kind == "tool_call":
            ids.add(piece.tool_call_id)
            tools.add(piece.tool_name)
        elif piece.kind == "tool_result":
            results.append(piece)
    reading.role = "assistant"
    for result in results:
        if result.tool_call_id:
            is_unasked = result.tool_call_id not in ids and result.result_of not in tools
        else:
            is_unasked = result.result_of is not None and result.result_of not in tools
        if is_unasked:
            reading.unread({"result_without_call": result.result_of or result.tool_call_id})
    if WRAPS_CALLS in tools:
        reading.unread({"type": WRAPS_CALLS})
    for cell in _cells(output, metadata):
        if set(tools_named(cell, only_marked=True)) - tools:
            reading.unread(cell)


def _cells(output: str | None, metadata: str | None) -> Iterator[dict[str, Any]]:
    if output:
        yield {"output": unpacked(output)}
    if isinstance(columns := unpacked(metadata), dict):
        for name, value in columns.items():
            if re.fullmatch(COLUMN_OF_CALLS, name):
                yield {"tool_calls": unpacked(value)}
