"""OpenTelemetry's GenAI attributes, current and older, and OpenInference's. The spans of a trace are one trace."""

from collections.abc import Iterator, Sequence
from typing import Any

from judgeflow.exchange.importers.base import (
    Importer,
    Record,
    Score,
    as_text,
    each_record,
    grouped,
    tool_call,
    tool_result,
    unpacked,
    without_gaps,
)
from judgeflow.exchange.importers.conversation import Transcriber
from judgeflow.exchange.importers.otel_spans import is_span, spans_in
from judgeflow.exchange.reading.files import File
from judgeflow.progress import warn

_ARGUMENTS = ("gen_ai.tool.call.arguments", "gen_ai.tool.args", "gcp.vertex.agent.tool_call_args", "input.value")
_RESULTS = ("gen_ai.tool.call.result", "gen_ai.output", "gcp.vertex.agent.tool_response", "output.value")


class OpenTelemetry(Importer):
    joins_files = True

    def recognises(self, first: Sequence[Record]) -> bool:
        record = first[0]
        for wrapper in ("trace", "data"):
            inner = record.get(wrapper)
            inner = inner[0] if isinstance(inner, list) and inner else inner
            record = inner if isinstance(inner, dict) and not is_span(record) else record
        lists = (record.get(key) for key in ("resourceSpans", "resource_spans", "batches", "spans"))
        marks = {"resource", "scopeSpans", "scope_spans", "spanID", "spanId", "context"}
        return is_span(record) or any(
            isinstance(one, list) and one and isinstance(one[0], dict) and marks & one[0].keys() for one in lists
        )

    def read(self, files: Sequence[File]) -> Iterator[Record | Score]:
        silent = 0
        for trace_id, listed in grouped(pair for document in each_record(files) for pair in spans_in(document)):
            spans = sorted({span["id"]: span for span in listed}.values(), key=lambda span: span["start"])
            # An agent's span starts first and sums up the rest, so it speaks only if they do not.
            inner = [span for span in spans if span["attributes"].get("gen_ai.operation.name") != "invoke_agent"]
            messages = _conversation(inner) or _conversation(spans)
            merged = {key: value for span in reversed(spans) for key, value in span["attributes"].items()}
            said = without_gaps(messages=messages) or without_gaps(
                input=merged.get("input.value"), output=merged.get("output.value")
            )
            if not said:
                silent += 1
                continue
            yield without_gaps(
                trace_id=trace_id,
                time=str(spans[0]["start"]) if spans[0]["start"] else None,
                group=_first(merged, "gen_ai.conversation.id", "session.id"),
                model=_first(merged, "gen_ai.response.model", "gen_ai.request.model", "llm.model_name"),
                agent=merged.get("gen_ai.agent.name"),
                service=merged.get("service.name"),
                metadata=unpacked(merged.get("metadata")),
                spans=len(spans),
                error=spans[0]["failed"] or None,
                **said,
            )
            for one in (
                one
                for span in spans
                for one in (span["attributes"], *span["events"])
                if "gen_ai.evaluation.name" in one
            ):
                label, number = (one.get(f"gen_ai.evaluation.score.{key}") for key in ("label", "value"))
                value = None if one.get("error.type") else label or number
                yield Score(
                    trace_id,
                    one["gen_ai.evaluation.name"],
                    value,
                    _first(one, "gen_ai.evaluation.explanation", "error.type"),
                    number,
                )
        if silent:
            warn(
                f"left out, having no messages: {silent:,} traces. "
                "Instrumentations record message content only when asked to."
            )


def _conversation(spans: list[Record]) -> list[Record]:
    conversation = Transcriber()
    for span in spans:
        found = {key: value for one in (*span["events"], span["attributes"]) for key, value in one.items()}
        if found.get("gen_ai.operation.name") == "execute_tool" or found.get("openinference.span.kind") == "TOOL":
            name = _first(found, "gen_ai.tool.name", "tool.name") or span["name"]
            call_id = _first(found, "gen_ai.tool.call.id", "tool.id")
            conversation.tool_run(call_id, name, _first(found, *_ARGUMENTS), _first(found, *_RESULTS), span["failed"])
            continue
        system = unpacked(found.get("gen_ai.system_instructions"))
        inputs = (
            _from_parts({"role": "system", "parts" if isinstance(system, list) else "content": system})
            if system
            else []
        )
        inputs += _messages(found, "user", "gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages")
        outputs = _messages(found, "assistant", "gen_ai.output.messages", "gen_ai.completion", "llm.output_messages")
        conversation.model_call(inputs, outputs[:1] or _bare_output(found.get("gen_ai.output")))
    return conversation.messages


def _first(attributes: Record, *keys: str) -> Any:
    return next((attributes[key] for key in keys if attributes.get(key) is not None), None)


def _messages(attributes: Record, role: str, *keys: str) -> list[Record]:
    for key in keys:
        if given := _listed(attributes, key):
            return [message for one in given for message in _from_parts({"role": role, **_flat(one)})]
    return []


def _listed(attributes: Record, key: str) -> list[Record]:
    """A list that is either one value, or spelt out as KEY.0.NAME."""
    if whole := unpacked(attributes.get(key)):
        return [
            one if isinstance(one, dict) else {"content": one}
            for one in (whole if isinstance(whole, list) else [whole])
        ]
    items: dict[int, Record] = {}
    for name, value in attributes.items():
        number, _, rest = name.removeprefix(f"{key}.").partition(".")
        if name.startswith(f"{key}.") and number.isdecimal():
            items.setdefault(int(number), {})[rest] = value
    return [items[number] for number in sorted(items)]


def _flat(record: Record) -> Record:
    """Without the wrappers that only some conventions have."""
    flat: Record = {}
    for key, value in record.items():
        if key in ("message", "tool_call", "function", "message_content") and isinstance(value, dict):
            flat |= _flat(value)
        else:
            flat[
                key.removeprefix("message.")
                .removeprefix("message_content.")
                .removeprefix("tool_call.")
                .removeprefix("function.")
            ] = value
    return flat


def _from_parts(message: Record) -> list[Record]:
    role = {"model": "assistant", "ai": "assistant", "human": "user"}.get(message["role"], message["role"])
    if role == "tool" and "parts" not in message:
        return [tool_result(message.get("tool_call_id"), message.get("content"))]
    calls = [
        tool_call(c.get("id"), c.get("name"), c.get("arguments")) for c in map(_flat, _listed(message, "tool_calls"))
    ]
    results, blocks = [], []
    for part in [*(message.get("parts") or ()), *map(_flat, _listed(message, "contents"))]:
        match part.get("type"):
            case "tool_call":
                calls.append(tool_call(part.get("id"), part.get("name"), part.get("arguments")))
            case "tool_call_response":
                results.append(tool_result(part.get("id"), as_text(part.get("response", part.get("result")))))
            case "text":
                blocks.append({"type": "text", "text": part.get("content", part.get("text"))})
            case "reasoning":
                blocks.append({"type": "thinking", "thinking": part.get("content")})
            case "blob" | "uri" | "image":
                url = _first(part, "uri", "image.image.url")
                blocks.append(
                    {
                        "type": "image",
                        **without_gaps(url=url, data=part.get("content"), media_type=part.get("mime_type")),
                    }
                )
            case _:
                blocks.append(part)
    said = {"role": role, "content": blocks or message.get("content") or "", **without_gaps(tool_calls=calls)}
    return [*results, *([said] if blocks or calls or not results else [])]


def _bare_output(output: Any) -> list[Record]:
    """any-agent's own attribute: text, or a list of tool calls."""
    calls = unpacked(output)
    if isinstance(calls, list) and calls and all(isinstance(call, dict) and "tool.name" in call for call in calls):
        return [
            {
                "role": "assistant",
                "content": "",
                "tool_calls": [tool_call(None, c["tool.name"], c.get("tool.args")) for c in calls],
            }
        ]
    return [] if output is None else [{"role": "assistant", "content": as_text(output)}]
