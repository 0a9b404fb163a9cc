"""Langfuse's exports of traces, observations and scores, in one file or several."""

from collections.abc import Iterator, Sequence
from typing import Any

from judgeflow.exchange.importers.base import (
    Importer,
    Record,
    Score,
    are_messages,
    as_text,
    each_record,
    grouped,
    tool_call,
    unpacked,
    without_gaps,
)
from judgeflow.exchange.importers.conversation import Transcriber
from judgeflow.exchange.reading.files import File
from judgeflow.exchange.reading.records import spelling

_OBSERVATIONS = (
    "GENERATION",
    "SPAN",
    "EVENT",
    "AGENT",
    "TOOL",
    "CHAIN",
    "RETRIEVER",
    "EVALUATOR",
    "EMBEDDING",
    "GUARDRAIL",
)
_ONLY_IN_TRACES = {"htmlpath", "bookmarked", "observations", "projectid"}


class Langfuse(Importer):
    joins_files = True

    def recognises(self, first: Sequence[Record]) -> bool:
        return any(_kind(row) for row in list(_rows(first[0]))[:1])

    def read(self, files: Sequence[File]) -> Iterator[Record | Score]:
        rows = (row for record in each_record(files) for row in _rows(record))
        for trace_id, parts in grouped((row.get("traceid") or row["id"], row) for row in rows):
            trace = next((row for row in parts if not row.get("traceid")), {})
            parts += [
                inner
                for key in ("observations", "scores")
                for one in _list(trace.get(key))
                if isinstance(one, dict)
                for inner in _rows({"trace_id": trace_id, **one})
            ]
            spans = sorted(
                (row for row in parts if _kind(row) == "observation"), key=lambda row: str(row.get("starttime"))
            )
            root = trace or next(
                (row for row in spans if not row.get("parentobservationid")), spans[0] if spans else {}
            )
            if root:
                yield _trace(trace_id, root, spans)
            scores = [row for row in parts if _kind(row) == "score"]
            for row in sorted(scores, key=lambda row: str(row.get("timestamp"))):
                person = (row.get("authoruserid") or "langfuse") if row["source"] == "ANNOTATION" else None
                yield Score(trace_id, row["name"], _value(row), row.get("comment"), annotator=person)


def _rows(record: Record) -> Iterator[Record]:
    """The UI writes camelCase and the blob export snake_case. The API wraps its rows in `data`."""
    wrapped = record.get("data")
    for row in wrapped if isinstance(wrapped, list) and "id" not in record else [record]:
        if isinstance(row, dict):
            yield {spelling(key): value for key, value in row.items() if value != ""}


def _kind(row: Record) -> str | None:
    if {"traceid", "name"} <= row.keys() and row.get("source") in ("API", "EVAL", "ANNOTATION"):
        return "score"
    if {"id", "traceid", "starttime"} <= row.keys() and row.get("type") in _OBSERVATIONS:
        return "observation"
    is_trace = {"id", "timestamp"} <= row.keys() and (
        row.keys() & _ONLY_IN_TRACES or isinstance(row.get("scores"), list)
    )
    return "trace" if is_trace else None


def _list(value: Any) -> list[Any]:
    return value if isinstance(value := unpacked(value), list) else []


def _trace(trace_id: str, root: Record, spans: list[Record]) -> Record:
    conversation = Transcriber()
    for span in [span for span in spans if span["type"] in ("GENERATION", "TOOL")] or [root]:
        if span.get("type") == "TOOL":
            failed = span.get("level") == "ERROR"
            conversation.tool_run(
                None, span.get("name"), span.get("input"), span.get("output") or span.get("statusmessage"), failed
            )
        elif (asked := _messages(span.get("input"), "user")) and (
            span is not root or are_messages(_inner(span.get("input")))
        ):
            conversation.model_call(asked, _messages(span.get("output"), "assistant")[-1:])
    given, output = (
        None if are_messages(_inner(root.get(key))) else as_text(root.get(key)) for key in ("input", "output")
    )
    return without_gaps(
        trace_id=trace_id,
        time=root.get("timestamp") or root.get("starttime"),
        group=root.get("sessionid"),
        input=given,
        output=output,
        messages=conversation.messages,
        metadata=unpacked(root.get("metadata")),
        name=root.get("tracename") or root.get("name"),
        model=next((name for span in spans if (name := span.get("model") or span.get("providedmodelname"))), None),
        user_id=root.get("userid"),
        environment=root.get("environment"),
        tags=_list(root.get("tags")),
    )


def _inner(value: Any) -> Any:
    value = unpacked(value)
    return value.get("messages", [value]) if isinstance(value, dict) else value


def _messages(value: Any, role: str) -> list[Record]:
    if not are_messages(messages := _inner(value)):
        return [] if value is None else [{"role": role, "content": as_text(value)}]
    return [one | without_gaps(tool_calls=[_call(call) for call in one.get("tool_calls") or ()]) for one in messages]


def _call(call: Record) -> Record:
    function = call.get("function") or call
    return tool_call(call.get("id"), function.get("name"), function.get("arguments", function.get("args")))


def _value(score: Record) -> Any:
    """A categorical score's number is only its category's place in a list."""
    return score.get("stringvalue") or score.get("value")
