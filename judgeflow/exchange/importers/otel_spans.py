"""Spans from OTLP JSON, Tempo, Jaeger, Phoenix and the SDK's own JSON, in one shape."""

import base64
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from judgeflow.exchange.importers.base import Record
from judgeflow.json_text import unpacked
from judgeflow.traces.messages.pieces import first

_LOGGED_AT = ("timestamp", "observed_timestamp", "timeUnixNano", "observedTimeUnixNano")


def spans_in(document: Record) -> Iterator[tuple[str, Record]]:
    """Each with its trace's id. `start` is in nanoseconds, and `events` each have a `name` and `attributes`.

    A log record is given as its span, with the event that was `logged`.
    """
    for batch in document.get("resourceSpans") or document.get("resource_spans") or document.get("batches") or ():
        resource = _attributes((batch.get("resource") or {}).get("attributes"))
        for scope in (
            batch.get("scopeSpans") or batch.get("scope_spans") or batch.get("instrumentationLibrarySpans") or ()
        ):
            yield from (_span(span, resource) for span in scope.get("spans") or ())
    for batch in document.get("resourceLogs") or ():
        logged = (one for scope in batch.get("scopeLogs") or () for one in scope.get("logRecords") or ())
        yield from (_log_record(one | {"body": _plain(one.get("body"))}) for one in logged if one.get("traceId"))
    if is_log_record(document):
        yield _log_record(document)
    if isinstance(document.get("trace"), dict):
        yield from spans_in(document["trace"])
    for trace in document.get("data") or [document]:
        yield from (_span(span, {}) for span in trace.get("spans") or ())
    if is_span(document) and not is_log_record(document):
        yield _span(document, {})


def joined(parts: list[Record]) -> list[Record]:
    """Each span once, with the events that were logged apart from it, in the order that they started."""
    spans = {part["id"]: part for part in parts if "logged" not in part}
    for part in (part for part in parts if "logged" in part):
        spans.setdefault(part["id"], part | {"events": []})["events"].append(part["logged"])
    return sorted(spans.values(), key=lambda span: span["start"])


def is_log_record(record: Record) -> bool:
    return {"body", "trace_id", "span_id", "attributes"} <= record.keys()


def _log_record(record: Record) -> tuple[str, Record]:
    time = next(filter(None, map(record.get, _LOGGED_AT)), None)
    trace_id, span = _span(record | {"start_time": time, "attributes": None}, {})
    event = _event(record | {"name": record.get("event_name") or record.get("eventName")})
    event["attributes"]["body"] = record["body"]
    return trace_id, span | {"logged": event}


def _event(event: Record) -> Record:
    attributes = _attributes(event.get("attributes") or event.get("fields"))
    return {
        "name": attributes.get("event.name") or event.get("name") or attributes.get("event"),
        "attributes": attributes,
    }


def is_span(record: Record) -> bool:
    has_context = isinstance(record.get("context"), dict) and "span_id" in record["context"]
    return "context.span_id" in record or ("attributes" in record and (has_context or "spanId" in record))


def _span(span: Record, resource: Record) -> tuple[str, Record]:
    columns = {key.removeprefix("attributes."): value for key, value in span.items() if key.startswith("attributes.")}
    attributes = {**resource, **_attributes(columns), **_attributes(first(span, "attributes", "tags"))}
    status = span.get("status") or {}
    code = status.get("code") or status.get("status_code") if isinstance(status, dict) else status
    message = (status.get("message") or status.get("description")) if isinstance(status, dict) else None
    failed = code == 2 or "ERROR" in str(code or span.get("status_code")).upper() or attributes.get("error") is True
    above = next((one.get("spanID") for one in span.get("references") or ()), None)
    # Logfire keeps them in an attribute.
    listed = [{"attributes": one} for one in unpacked(attributes.get("events")) or () if isinstance(one, dict)]
    return _hex(first(span, "traceId", "traceID", "trace_id", "context.trace_id") or span["context"]["trace_id"]), {
        "id": str(first(span, "spanId", "spanID", "span_id", "context.span_id") or span["context"]["span_id"]),
        "parent": str(
            first(span, "parentSpanId", "parent_span_id", "parent_id")
            or above
            or (span.get("parent") or {}).get("span_id")
        ),
        "name": first(span, "name", "operationName"),
        "start": _nanoseconds(first(span, "startTimeUnixNano", "start_time_unix_nano", "startTime", "start_time")),
        "error": (message or "") if failed else None,
        "attributes": attributes,
        "events": list(map(_event, [*(first(span, "events", "logs") or ()), *listed])),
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
    if kind.startswith("kvlist"):
        return _attributes(inner.get("values"))
    return int(inner) if kind.startswith("int") else inner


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
