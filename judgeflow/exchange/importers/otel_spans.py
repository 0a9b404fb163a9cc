"""Spans from OTLP JSON, Tempo, Jaeger, Phoenix and the SDK's own JSON, in one shape."""

import base64
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from judgeflow.exchange.importers.base import Record, unpacked


def spans_in(document: Record) -> Iterator[tuple[str, Record]]:
    """Each with its trace's id. `start` is in nanoseconds, and `events` are attributes with a `name`."""
    for batch in document.get("resourceSpans") or document.get("resource_spans") or document.get("batches") or ():
        resource = _attributes((batch.get("resource") or {}).get("attributes"))
        for scope in (
            batch.get("scopeSpans") or batch.get("scope_spans") or batch.get("instrumentationLibrarySpans") or ()
        ):
            yield from (_span(span, resource) for span in scope.get("spans") or ())
    if isinstance(document.get("trace"), dict):
        yield from spans_in(document["trace"])
    for trace in document.get("data") or [document]:
        yield from (_span(span, {}) for span in trace.get("spans") or ())
    if is_span(document):
        yield _span(document, {})


def is_span(record: Record) -> bool:
    has_context = isinstance(record.get("context"), dict) and "span_id" in record["context"]
    return "context.span_id" in record or ("attributes" in record and (has_context or "spanId" in record))


def _span(span: Record, resource: Record) -> tuple[str, Record]:
    def first(*keys: str) -> Any:
        return next((span[key] for key in keys if span.get(key) is not None), None)

    columns = {key.removeprefix("attributes."): value for key, value in span.items() if key.startswith("attributes.")}
    attributes = {**resource, **_attributes(columns), **_attributes(first("attributes", "tags"))}
    status = span.get("status") or {}
    code = status.get("code") or status.get("status_code") if isinstance(status, dict) else status
    return _hex(first("traceId", "traceID", "trace_id", "context.trace_id") or span["context"]["trace_id"]), {
        "id": str(first("spanId", "spanID", "span_id", "context.span_id") or span["context"]["span_id"]),
        "name": first("name", "operationName"),
        "start": _nanoseconds(first("startTimeUnixNano", "start_time_unix_nano", "startTime", "start_time")),
        "failed": code == 2
        or "ERROR" in str(code or span.get("status_code")).upper()
        or attributes.get("error") is True,
        "attributes": attributes,
        "events": [
            {"name": event.get("name"), **_attributes(event.get("attributes") or event.get("fields"))}
            for event in first("events", "logs") or ()
        ],
    }


def _attributes(given: Any, prefix: str = "") -> Record:
    """With dotted keys, whether they came as a list of pairs or as nested objects."""
    given = unpacked(given) or {}
    if isinstance(given, list):
        return {pair["key"]: _plain(pair.get("value")) for pair in given}
    flat: Record = {}
    for key, value in given.items():
        if isinstance(value, dict) and f"{prefix}{key}" not in (
            "gen_ai.tool.call.arguments",
            "gen_ai.tool.call.result",
        ):
            flat |= _attributes(value, f"{prefix}{key}.")
        elif value not in (None, ""):
            flat[f"{prefix}{key}"] = value
    return flat


def _plain(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    kind = next(iter(value), "")
    inner: Any = value.get(kind)
    if kind.startswith("array"):
        return [_plain(one) for one in inner.get("values", ())]
    return (
        _attributes(inner.get("values"))
        if kind.startswith("kvlist")
        else int(inner)
        if kind.startswith("int")
        else inner
    )


def _hex(trace_id: Any) -> str:
    if isinstance(trace_id, int):
        return f"{trace_id:032x}"
    return (
        base64.b64decode(trace_id).hex()
        if re.fullmatch(r"[\w+/]{22}==", trace_id)
        else str(trace_id).removeprefix("0x")
    )


def _nanoseconds(time: Any) -> int:
    if str(time or 0).isdecimal():
        return int(str(time or 0).ljust(19, "0"))  # Jaeger counts microseconds
    moment = datetime.fromisoformat(str(time))
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1e6) * 1000
