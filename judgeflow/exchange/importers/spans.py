"""A tree of spans as one run. Each tracing tool's importer only says what its spans are."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from judgeflow.exchange.importers.base import Record, as_text, without_gaps
from judgeflow.exchange.importers.conversation import Conversation
from judgeflow.exchange.importers.payloads import asked, listed, replied
from judgeflow.json_text import decoded, unpacked
from judgeflow.traces.messages.leftovers import holds_a_call
from judgeflow.traces.messages.pairing import pair_results
from judgeflow.traces.messages.pieces import Piece
from judgeflow.traces.messages.reader import read_messages
from judgeflow.traces.messages.results import are_blocks
from judgeflow.traces.messages.writing import as_messages, unread

SpanKind = Literal["model", "tool", "scorer", "other"]
_BEFORE_A_TOOLS_NAME = re.compile(r"^(execute_tool |running tool: |tool\.)")
_NO_TOOL = ("(merged)", "(merged tools)", "running tools")  # spans around parallel calls
_WITHHELD = ("__REDACTED__", "<truncated due to")  # by OpenInference and by Langfuse
_MCP = {"content", "isError", "is_error", "structuredContent", "_meta", "meta"}


@dataclass(frozen=True)
class LoggedSpan:
    """`error` is None unless it failed."""

    id: Any
    parent: Any
    kind: SpanKind
    name: str | None
    input: Any
    output: Any
    error: str | None = None
    call_id: Any = None


def run_of(spans: Sequence[LoggedSpan], given: Any, output: Any, missing: int = 0) -> Record:
    """The `messages`, `input` and `output` of a trace, from its spans in the order that they started.

    `given` and `output` are the trace's own. `missing` counts the spans that the log names and does not hold.
    """
    given, output = decoded(given), decoded(output)
    pieces = transcribed(spans, _conversation_in(given, asked), _conversation_in(output, replied))
    messages = as_messages(pieces)
    if missing and messages:
        messages.append(missing_spans(missing))
    return without_gaps(
        input=_own_text(given, _conversation_in(given, asked), "user", pieces),
        output=_own_text(output, _conversation_in(output, replied), "assistant", pieces),
        messages=messages,
    )


def missing_spans(count: int) -> Record:
    """A message that keeps a check of tool calls from passing a run that is not all there."""
    return {"role": "system", "content": [unread({"missing_spans": count})]}


def transcribed(spans: Sequence[LoggedSpan], opening: Sequence[Any] = (), closing: Sequence[Any] = ()) -> list[Piece]:
    """`opening` and `closing` are the messages that the trace as a whole was given and gave."""
    conversation = Conversation()
    acting, summaries = _acting_spans(spans)
    requests = [asked(span.input) for span in acting if span.kind == "model"]
    is_whole = any(piece.role == "user" and piece.kind == "text" for piece in read_messages(list(closing)).pieces)
    if not requests or requests[0] is None:
        conversation.model_call(closing if is_whole else opening, ())
    for span in acting:
        if span.kind == "model":
            _model_call(conversation, span)
        else:
            _tool_run(conversation, span)
    for span in summaries:
        conversation.model_call(asked(span.input) or (), replied(span.output) or (), tools_only=True)
    if closing:
        conversation.model_call(*((closing, ()) if is_whole else (opening, closing)), tools_only=bool(requests))
    pieces = conversation.pieces
    if all(piece.role != "system" for piece in pieces):  # some frameworks log the prompt only on the agent's span
        pieces[:0] = [piece for piece in read_messages(list(opening)).pieces if piece.role == "system"]
    if pieces and not closing and _lacks_a_reply([span for span in acting if span.kind == "model"]):
        pieces += read_messages([{"role": "system", "content": [unread({"missing_reply": True})]}]).pieces
    pair_results(pieces)
    return pieces


def _lacks_a_reply(model_calls: Sequence[LoggedSpan]) -> bool:
    """An earlier reply comes again in the next request, and the last does not."""
    if not model_calls or model_calls[-1].error is not None:
        return False
    reply = decoded(model_calls[-1].output)
    return reply in (None, [], {}) or (isinstance(reply, str) and reply.startswith(_WITHHELD))


def _acting_spans(spans: Sequence[LoggedSpan]) -> tuple[list[LoggedSpan], list[LoggedSpan]]:
    """The model calls and tool runs of the agent itself, and apart from them the spans that only sum others up."""
    by_id = {span.id: span for span in spans}

    def ancestors(span: LoggedSpan) -> Iterator[LoggedSpan]:
        for _ in spans:  # a damaged log can have a cycle
            if span.parent is None or span.parent not in by_id:
                return
            yield (span := by_id[span.parent])

    own = [span for span in spans if all(one.kind != "scorer" for one in (span, *ancestors(span)))]
    around = set()
    for span in (span for span in own if span.kind == "model" and span.input):
        for outer in ancestors(span):
            if outer.kind == "tool":
                break
            around.add(outer.id)
    for span in (span for span in own if span.kind == "tool" and span.parent in by_id):
        if (outer := by_id[span.parent]).kind == "tool" and _tool_name(outer) == _tool_name(span):
            around.add(outer.id)
    acting = [span for span in own if span.kind in ("model", "tool") and span.id not in around]
    return acting, [span for span in own if span.kind == "model" and span.id in around]


def _model_call(conversation: Conversation, span: LoggedSpan) -> None:
    inputs, outputs = asked(span.input), replied(span.output)
    if inputs is None:
        has_started = any(piece.role == "user" for piece in conversation.pieces)
        if holds_a_call(request := decoded(span.input)):
            inputs = [{"role": "user", "content": [unread({"request": request})]}]
        else:
            inputs = [{"role": "user", "content": as_text(request)}] if request and not has_started else []
    if outputs is None and (reply := decoded(span.output)) not in (None, {}, []):
        outputs = [{"role": "assistant", "content": as_text(reply)}]
    conversation.model_call(inputs, outputs or ())


def _tool_name(span: LoggedSpan) -> str:
    return _BEFORE_A_TOOLS_NAME.sub("", span.name or "tool")


def _tool_run(conversation: Conversation, span: LoggedSpan) -> None:
    if _tool_name(span) in _NO_TOOL:
        return
    arguments, result, call_id, is_error = (
        decoded(span.input),
        decoded(span.output),
        span.call_id,
        span.error is not None,
    )
    # Some loggers keep the whole message of the call or of its result.
    for piece in read_messages(listed(arguments) or [], pair=False).pieces[:1]:
        if piece.tool_name == _tool_name(span):
            arguments, call_id = piece.tool_arguments, call_id or piece.tool_call_id
    for piece in read_messages(listed(result) or [], pair=False).pieces[:1]:
        if piece.kind == "tool_result":
            result = piece.content if piece.original is None else piece.original
            call_id, is_error = call_id or piece.tool_call_id, is_error or piece.is_error
    if isinstance(result, dict) and isinstance(result.get("content"), list) and result.keys() <= _MCP:
        result, is_error = result["content"], is_error or bool(result.get("isError") or result.get("is_error"))
    elif isinstance(span.output, str) and result == unpacked(span.output) and not are_blocks(result):
        result = span.output  # as the tool spelt it
    if result is None and span.error:
        result = span.error
    conversation.tool_run(call_id, _tool_name(span), arguments, result, is_error=is_error)


def _conversation_in(value: Any, read: Any) -> list[Any]:
    """Plain text is a trace's input or output, and no conversation."""
    return (isinstance(value, dict | list) and read(value)) or []


def _own_text(value: Any, messages: list[Any], role: str, pieces: list[Piece]) -> str | None:
    if messages:
        reading = read_messages(messages)
        return reading.first_said_by(role) if role == "user" else reading.last_said_by(role)
    if isinstance(value, dict):
        # The arguments of the traced function, of which one is usually what was said.
        said = {piece.content for piece in pieces if piece.role == role}
        texts = [one for one in value.values() if isinstance(one, str) and (one in said or len(value) == 1)]
        return texts[0] if texts else as_text(value or None)
    return as_text(value)
