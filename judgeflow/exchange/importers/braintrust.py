"""Braintrust's logs and experiments. The spans under one root are one trace."""

from collections.abc import Iterator, Sequence
from typing import Any

from judgeflow.exchange.importers.base import Importer, Record, Score, as_text, each_record, grouped, without_gaps
from judgeflow.exchange.importers.spans import LoggedSpan, SpanKind, run_of
from judgeflow.exchange.reading.files import File
from judgeflow.json_text import unpacked
from judgeflow.traces.messages.pieces import first

_KINDS: dict[str, SpanKind] = {"llm": "model", "tool": "tool", "score": "scorer"}


class Braintrust(Importer):
    joins_files = True

    def recognises(self, first: Sequence[Record]) -> bool:
        return any({"id", "span_id", "root_span_id"} <= row.keys() for row in _rows(first[0])[:1])

    def read(self, files: Sequence[File]) -> Iterator[Record | Score]:
        rows = (row for record in each_record(files) for row in _rows(record))
        for root_span_id, updates in grouped((row["root_span_id"], row) for row in rows):
            parts = sorted(
                _merged(updates), key=lambda row: (_object(row, "metrics").get("start") or 0, str(row.get("created")))
            )
            spans = list(map(_span, parts))
            root = next((row for row, span in zip(parts, spans, strict=True) if span.parent is None), {})
            trace_id, about = root.get("id") or root_span_id, _object(root, "metadata")
            missing = {span.parent for span in spans} - {None, *(span.id for span in spans)}
            models = (
                _object(row, "metadata").get("model")
                for row, span in zip(parts, spans, strict=True)
                if span.kind == "model"
            )
            yield without_gaps(
                trace_id=trace_id,
                time=(root or parts[0]).get("created"),
                group=first(about, "session_id", "thread_id", "conversation_id"),
                **run_of(spans, root.get("input"), root.get("output"), len(missing)),
                reference=root.get("expected"),
                metadata={key: value for key, value in about.items() if key != "scorer_errors"},
                name=_object(root, "span_attributes").get("name"),
                model=next(filter(None, models), None),
                tags=unpacked(root.get("tags")),
                error=as_text(root.get("error")),
            )
            for row, span in zip(parts, spans, strict=True):
                yield from _scores(trace_id, row, span)


def _rows(record: Record) -> list[Record]:
    """The API wraps them in `events`, and a query in `data`."""
    wrapped = first(record, "events", "data") if "span_id" not in record else None
    return [row for row in wrapped if isinstance(row, dict)] if isinstance(wrapped, list) else [record]


def _object(row: Record, key: str) -> Record:
    return value if isinstance(value := unpacked(row.get(key)), dict) else {}


def _merged(updates: list[Record]) -> list[Record]:
    """The SDK logs a span in several rows. A fetch can give several versions of it, newest first."""
    by_id: dict[Any, Record] = {}
    for row in sorted(updates, key=lambda row: int(row.get("_xact_id") or 0)):
        span = by_id.setdefault(row["id"], {})
        for key, value in without_gaps(**row).items():
            is_merged = row.get("_is_merge") and isinstance(value, dict) and isinstance(span.get(key), dict)
            span[key] = span[key] | value if is_merged else value
    return list(by_id.values())


def _span(row: Record) -> LoggedSpan:
    attributes = _object(row, "span_attributes")
    return LoggedSpan(
        id=row["span_id"],
        parent=next(iter(unpacked(row.get("span_parents")) or ()), None),
        kind="scorer" if attributes.get("purpose") == "scorer" else _KINDS.get(str(attributes.get("type")), "other"),
        name=attributes.get("name"),
        input=row.get("input"),
        output=row.get("output"),
        error=as_text(row.get("error")),
    )


def _scores(trace_id: str, row: Record, span: LoggedSpan) -> Iterator[Score]:
    """A score of null is one that its scorer passed over."""
    is_of_the_trace = span.kind == "scorer" or span.parent is None
    reason = as_text(first(_object(row, "metadata"), "rationale", "reason")) if span.kind == "scorer" else None
    for name, value in _object(row, "scores").items():
        if value is not None:
            yield Score(trace_id, name, value, reason, part=None if is_of_the_trace else span.id)
    if _object(row, "span_attributes").get("type") == "score" and span.error and span.name:
        yield Score(trace_id, span.name, None, span.error)
