"""OpenTelemetry's GenAI attributes, current and older, and OpenInference's. The spans of a trace are one trace."""

from collections.abc import Iterator, Sequence

from judgeflow.exchange.importers.base import (
    PUSHED_VERSION,
    Importer,
    Record,
    Score,
    each_record,
    grouped,
    without_gaps,
)
from judgeflow.exchange.importers.otel_messages import of_a_tool, reply_in, request_in
from judgeflow.exchange.importers.otel_spans import is_log_record, is_span, joined, spans_in
from judgeflow.exchange.importers.spans import LoggedSpan, SpanKind, transcribed
from judgeflow.exchange.reading.files import File
from judgeflow.json_text import unpacked
from judgeflow.progress import warn
from judgeflow.traces.messages.pieces import first
from judgeflow.traces.messages.writing import as_messages

GROUP_KEYS = ("gen_ai.conversation.id", "session.id")
# In the GenAI conventions, and as OpenInference, any-agent, Google's ADK, the AI SDK and Traceloop name them.
_TOOL_NAMES = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
_CALL_IDS = ("gen_ai.tool.call.id", "tool.id", "ai.toolCall.id")
_ARGUMENTS = (
    "gen_ai.tool.call.arguments", "gen_ai.tool.args", "gcp.vertex.agent.tool_call_args", "ai.toolCall.args",
    "traceloop.entity.input", "input.value",
)  # fmt: skip
_RESULTS = (
    "gen_ai.tool.call.result", "gen_ai.output", "gcp.vertex.agent.tool_response", "ai.toolCall.result",
    "traceloop.entity.output", "output.value",
)  # fmt: skip
_MARKS_OF_A_TOOL = {
    "openinference.span.kind": "TOOL",
    "gen_ai.operation.name": "execute_tool",
    "ai.operationId": "ai.toolCall",
    "traceloop.span.kind": "tool",
    "mcp.method.name": "tools/call",
}


class OpenTelemetry(Importer):
    joins_files = True

    def recognises(self, first: Sequence[Record]) -> bool:
        record = first[0]
        for wrapper in ("trace", "data"):
            inner = record.get(wrapper)
            inner = inner[0] if isinstance(inner, list) and inner else inner
            record = inner if isinstance(inner, dict) and not is_span(record) else record
        lists = (record.get(key) for key in ("resourceSpans", "resource_spans", "resourceLogs", "batches", "spans"))
        marks = {"resource", "scopeSpans", "scope_spans", "scopeLogs", "spanID", "spanId", "context"}
        return (
            is_span(record)
            or is_log_record(record)
            or any(
                isinstance(one, list) and one and isinstance(one[0], dict) and marks & one[0].keys() for one in lists
            )
        )

    def read(self, files: Sequence[File]) -> Iterator[Record | Score]:
        silent = 0
        for trace_id, listed in grouped(pair for document in each_record(files) for pair in spans_in(document)):
            if not (spans := own_spans(listed)):
                continue
            if (trace := trace_of(trace_id, spans)) is None:
                silent += 1
                continue
            yield trace
            for one in (
                one
                for span in spans
                for one in (span["attributes"], *(event["attributes"] for event in span["events"]))
                if "gen_ai.evaluation.name" in one
            ):
                label, number = (one.get(f"gen_ai.evaluation.score.{key}") for key in ("label", "value"))
                value = None if one.get("error.type") else label or number
                yield Score(
                    trace_id,
                    one["gen_ai.evaluation.name"],
                    value,
                    first(one, "gen_ai.evaluation.explanation", "error.type"),
                    number,
                )
        if silent:
            warn_of_silent(silent)


def own_spans(listed: list[Record]) -> list[Record]:
    return [span for span in joined(listed) if PUSHED_VERSION not in span["attributes"]]


def trace_of(trace_id: str, spans: Sequence[Record]) -> Record | None:
    """None if they hold nothing that was said."""
    # An agent's span starts first and sums up the rest, so it speaks only if they do not.
    inner = [span for span in spans if span["attributes"].get("gen_ai.operation.name") != "invoke_agent"]
    messages = as_messages(transcribed(list(map(_span, inner))) or transcribed(list(map(_span, spans))))
    merged = {key: value for span in reversed(spans) for key, value in span["attributes"].items()}
    said = without_gaps(messages=messages) or without_gaps(
        input=merged.get("input.value"), output=merged.get("output.value")
    )
    if not said:
        return None
    return without_gaps(
        trace_id=trace_id,
        time=str(spans[0]["start"]) if spans[0]["start"] else None,
        group=first(merged, *GROUP_KEYS),
        model=first(merged, "gen_ai.response.model", "gen_ai.request.model", "llm.model_name"),
        agent=merged.get("gen_ai.agent.name"),
        service=merged.get("service.name"),
        metadata=unpacked(merged.get("metadata")),
        spans=len(spans),
        error=spans[0]["error"] is not None or None,
        **said,
    )


def warn_of_silent(traces: int) -> None:
    warn(
        f"left out, having no messages: {traces:,} traces. Instrumentations record message content only when asked to."
    )


def _span(span: Record) -> LoggedSpan:
    events = span["events"]
    found = {key: value for one in (*events, span) for key, value in one["attributes"].items()}
    kind, error = found.get("openinference.span.kind"), span["error"]
    given, output = request_in(found, events), reply_in(found, events)
    if any(found.get(key) == mark for key, mark in _MARKS_OF_A_TOOL.items()):
        arguments, result = first(found, *_ARGUMENTS), first(found, *_RESULTS)
        return LoggedSpan(
            span["id"],
            span["parent"],
            "tool",
            first(found, *_TOOL_NAMES) or span["name"],
            arguments or of_a_tool(events, "gen_ai.tool.message", "content") or given or None,
            result if result is not None else of_a_tool(events, "gen_ai.choice", "message") or output or None,
            (error or "") if error is not None or found.get("gen_ai.tool.status") == "error" else None,
            first(found, *_CALL_IDS),
        )
    if kind == "LLM":
        return LoggedSpan(
            span["id"],
            span["parent"],
            "model",
            None,
            given or found.get("input.value"),
            output or found.get("output.value"),
            error,
        )
    role: SpanKind = "scorer" if kind == "EVALUATOR" else "model" if given or output else "other"
    return LoggedSpan(span["id"], span["parent"], role, None, given, output, error)
