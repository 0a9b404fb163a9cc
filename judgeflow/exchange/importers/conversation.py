"""One conversation from a series of model calls, each of which may repeat what came before."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from msgspec.structs import replace

from judgeflow.json_text import compact_text, unpacked
from judgeflow.traces.messages.calls import same_arguments
from judgeflow.traces.messages.pairing import may_answer
from judgeflow.traces.messages.pieces import Piece
from judgeflow.traces.messages.reader import read_messages


class Conversation:
    def __init__(self) -> None:
        self.pieces: list[Piece] = []
        self._said: Counter[tuple[str, str, str]] = Counter()
        self._calls: list[Piece] = []
        self._results: dict[Piece, Piece] = {}
        self._only_in_spans: set[Piece] = set()  # calls that a tool's span gave, and no model has been seen to make
        self._failed: set[Piece] = set()
        self._messages = 0

    def model_call(self, inputs: Sequence[Any], outputs: Sequence[Any], *, tools_only: bool = False) -> None:
        """Add what is new. The same call, logged twice, adds nothing."""
        given = read_messages(list(inputs), pair=False)
        pieces = read_messages([*inputs, *outputs], pair=False).pieces
        is_summary = tools_only or any(piece.kind == "tool_result" for piece in pieces[len(given.pieces) :])
        here: Counter[tuple[str, str, str]] = Counter()
        asked: list[Piece] = []
        answered: set[Piece] = set()
        start, moved_on = len(self.pieces), not inputs
        for unit in _units(pieces):
            piece, is_reply = unit[0], unit[0].message > given.message and not is_summary
            moved_on = moved_on or (not is_reply and len(self.pieces) > start)
            if piece.kind == "tool_call":
                asked.append(self._call(piece, asked, is_reply=is_reply))
            elif piece.kind == "tool_result":
                self._result(piece, asked, answered)
            elif not tools_only and (key := _key(unit))[2]:
                here[key] += 1
                if here[key] > self._said[key] or (is_reply and moved_on and piece.role != "system"):
                    self._said[key] += 1
                    self._add(*unit)
        self._messages += pieces[-1].message if pieces else 0

    def tool_run(self, call_id: Any, name: str, arguments: Any, result: Any, *, is_error: bool) -> None:
        self._messages += 1
        run = Piece(0, "assistant", "tool_call", None, name, compact_text(arguments), compact_text(call_id))
        waiting = [call for call in self._calls if call not in self._results]
        with_id = [call for call in (*waiting, *self._calls[::-1]) if call_id and call.tool_call_id == run.tool_call_id]
        named = [call for call in waiting if call.tool_name == name and not (call_id and call.tool_call_id)]
        named += [call for call in waiting if call.tool_name == name and call not in self._only_in_spans]
        alike = [call for call in (*with_id, *named) if _has_arguments(call, arguments)]
        if with_id and with_id[0] in self._results and (alike or arguments is None):
            return  # a second span around the same run
        call = next((call for call in (*alike, *with_id, *named) if call in waiting), run)
        if call is run:
            self._add(run)
            self._calls.append(run)
            self._only_in_spans.add(run)
        if result is not None or is_error:
            said = read_messages([{"role": "tool", "content": result, "is_error": is_error}], pair=False).pieces
            self._answer(call, said[0])
            self._add(*(piece for piece in said[1:] if piece.kind == "unread"))
            self._failed |= {call} if is_error else set()

    def _add(self, *pieces: Piece) -> None:
        for piece in pieces:
            piece.message += self._messages
        is_first_prompt = (
            bool(pieces) and pieces[0].role == "system" and all(one.role != "system" for one in self.pieces)
        )
        if is_first_prompt and all(one.role == "user" for one in self.pieces):  # a reply may be the first to give it
            self.pieces[:0] = pieces
        else:
            self.pieces += pieces

    def _call(self, piece: Piece, asked: list[Piece], *, is_reply: bool) -> Piece:
        """A reply cannot repeat a call that has had its result."""
        for call in self._calls:
            is_over = is_reply and call in self._results and call not in self._only_in_spans
            if not is_over and call not in asked and _is_same_call(call, piece):
                self._only_in_spans.discard(call)
                call.tool_call_id = call.tool_call_id or piece.tool_call_id
                if call in self._results:
                    self._results[call].tool_call_id = call.tool_call_id
                return call
        self._add(piece)
        self._calls.append(piece)
        return piece

    def _result(self, piece: Piece, asked: list[Piece], answered: set[Piece]) -> None:
        """Its call is in the same request or, where only new messages are sent, among the latest."""
        unanswered = [call for call in self._calls if call not in self._results]
        calls = [call for call in (*asked, *unanswered, *self._calls[::-1]) if call not in answered]
        fitting = [call for call in calls if piece.tool_call_id and call.tool_call_id == piece.tool_call_id]
        fitting = fitting or [call for call in calls if may_answer(piece, call)]
        if not fitting:
            if all(_key([one]) != _key([piece]) for one in self.pieces if one.kind == "tool_result"):
                self._add(piece)
            return
        answered.add(call := fitting[0])
        if call not in self._results:
            self._answer(call, piece)
        elif call in self._failed:  # the span has the exception, and the model was told this
            self._results[call].content = piece.content
        else:
            self._results[call].is_error |= piece.is_error

    def _answer(self, call: Piece, result: Piece) -> None:
        if not call.tool_call_id:
            call.tool_call_id = result.tool_call_id
        self._results[call] = result = replace(result, tool_call_id=call.tool_call_id, result_of=call.tool_name)
        self._add(result)
        # Parallel tools finish in any order, and their results are listed in that of the calls.
        later = {self._results.get(other) for other in self._calls[self._calls.index(call) + 1 :]}
        place = len(self.pieces) - 1
        while self.pieces[place - 1] in later:
            place -= 1
        self.pieces.insert(place, self.pieces.pop())


def _units(pieces: list[Piece]) -> Iterator[list[Piece]]:
    """A message's text is one unit, since it may be one block in a reply and several in the next request."""
    for (_, _, kind), together in groupby(pieces, lambda piece: (piece.message, piece.role, piece.kind)):
        if kind == "text":
            yield list(together)
        else:
            yield from ([piece] for piece in together)


def _key(unit: list[Piece]) -> tuple[str, str, str]:
    words = "".join(piece.content or "" for piece in unit) + (compact_text(unit[0].original) or "")
    return unit[0].role, unit[0].kind, "".join(words.split())


def _is_same_call(one: Piece, other: Piece) -> bool:
    if one.tool_name != other.tool_name:
        return False
    if one.tool_call_id and other.tool_call_id:
        return one.tool_call_id == other.tool_call_id
    return same_arguments(one.tool_arguments, other.tool_arguments)


def _has_arguments(call: Piece, arguments: Any) -> bool:
    """A span may hold them under the name of the function's one parameter."""
    given = unpacked(arguments)
    inner = list(given.values()) if isinstance(given, dict) and len(given) == 1 else []
    return any(same_arguments(call.tool_arguments, compact_text(one)) for one in (given, *inner))
