"""MLflow's traces, as `Trace.to_json` and `search_traces` give them, with their assessments."""

from collections.abc import Iterator, Sequence
from typing import Any

from judgeflow.exchange.importers.base import (
    PUSHED_VERSION,
    Importer,
    Record,
    Score,
    as_text,
    each_record,
    without_gaps,
)
from judgeflow.exchange.importers.spans import LoggedSpan, SpanKind, run_of
from judgeflow.exchange.reading.files import File
from judgeflow.json_text import decoded, unpacked
from judgeflow.traces.messages.pieces import first

_KINDS: dict[str, SpanKind] = {"LLM": "model", "CHAT_MODEL": "model", "TOOL": "tool", "EVALUATOR": "scorer"}


class Mlflow(Importer):
    def recognises(self, first: Sequence[Record]) -> bool:
        return any(
            bool(info.keys() & {"trace_id", "request_id"} and info.keys() & {"trace_metadata", "request_metadata"})
            or any("mlflow.spanType" in (span.get("attributes") or ()) for span in spans[:1] if isinstance(span, dict))
            for info, spans in list(_traces(first[0]))[:1]
        )

    def read(self, files: Sequence[File]) -> Iterator[Record | Score]:
        for info, listed in (pair for record in each_record(files) for pair in _traces(record)):
            trace_id = first(info, "trace_id", "request_id")
            ordered = sorted(listed, key=lambda span: int(first(span, "start_time_unix_nano", "start_time") or 0))
            spans, about = list(map(_span, ordered)), unpacked(first(info, "trace_metadata", "request_metadata")) or {}
            root = next((span for span in spans if span.parent is None), None)
            assessments = unpacked(info.get("assessments")) or []
            expected = _expectations(assessments)
            models = (decoded(span["attributes"].get("mlflow.llm.model")) for span in ordered)
            yield without_gaps(
                trace_id=trace_id,
                time=first(info, "request_time", "timestamp_ms"),
                group=about.get("mlflow.trace.session"),
                **run_of(
                    spans, root.input if root else info.get("request"), root.output if root else info.get("response")
                ),
                reference=expected.pop("expected_response", None),
                metadata={
                    key: value
                    for key, value in (unpacked(info.get("tags")) or {}).items()
                    if not key.startswith("mlflow.")
                },
                expectations=expected,
                name=root and root.name,
                model=next(filter(None, models), None),
                error=root and root.error,
            )
            yield from _scores(trace_id, assessments)


def _traces(record: Record) -> Iterator[tuple[Record, list[Any]]]:
    """Each one's info and spans. A row of a search holds the whole trace as text, or else spreads it over columns."""
    whole = unpacked(record.get("trace"))
    record = whole if isinstance(whole, dict) else record
    if isinstance(record.get("traces"), list):
        yield from (pair for one in record["traces"] if isinstance(one, dict) for pair in _traces(one))
    elif isinstance(record.get("info"), dict) and isinstance(record.get("data"), dict):
        yield record["info"], _as_list(record["data"].get("spans"))
    else:
        yield record, _as_list(record.get("spans"))


def _as_list(spans: Any) -> list[Any]:
    if isinstance(spans := unpacked(spans), str) and spans:
        # A CSV holds them in Python's spelling, which cannot be read. An empty span makes `read` refuse the file.
        return [{}]
    return spans if isinstance(spans, list) else []


def _span(span: Record) -> LoggedSpan:
    attributes, status = span["attributes"], span.get("status") or {}
    failed = "ERROR" in str(status.get("code") or span.get("status_code"))
    message = status.get("message") or span.get("status_message") or "error"
    return LoggedSpan(
        id=span.get("span_id") or span["context"]["span_id"],
        parent=first(span, "parent_span_id", "parent_id") or None,
        kind=_KINDS.get(decoded(attributes.get("mlflow.spanType")), "other"),
        name=span.get("name"),
        input=attributes.get("mlflow.spanInputs"),
        output=None if (output := attributes.get("mlflow.spanOutputs")) == "null" else output,
        error=message if failed else None,
        call_id=decoded(attributes.get("tool_call_id")),
    )


def _name(assessment: Record) -> Any:
    return first(assessment, "assessment_name", "name")


def _expectations(assessments: list[Record]) -> Record:
    found = {}
    for one in assessments:
        if (expected := one.get("expectation")) and one.get("valid") is not False:
            saved = expected.get("serialized_value")
            found[_name(one)] = decoded(saved["value"]) if saved else expected.get("value")
    return found


def _scores(trace_id: str, assessments: list[Record]) -> Iterator[Score]:
    """A judge's answer that a person overrode is still what the judge said."""
    for one in sorted(assessments, key=lambda one: (one.get("valid") is not False, str(one.get("create_time")))):
        source, feedback = one.get("source") or {}, one.get("feedback")
        is_human = source.get("source_type") == "HUMAN"
        if feedback is None or (is_human and one.get("valid") is False):
            continue
        if not is_human and PUSHED_VERSION in (one.get("metadata") or ()):
            continue
        error, value = feedback.get("error") or one.get("error") or {}, feedback.get("value")
        if isinstance(value, dict | list):
            value = as_text(value)
        person = source.get("source_id") or "mlflow"
        yield Score(
            trace_id,
            _name(one),
            None if error else value,
            first(error, "error_message", "error_code") or one.get("rationale"),
            annotator=person if is_human else None,
            part=one.get("span_id"),
        )
