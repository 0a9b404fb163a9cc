"""The body of an OTLP request as redacted spans, each in a shape that the OpenTelemetry importer reads."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from google.protobuf import json_format
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2

from judgeflow.digest import digest
from judgeflow.errors import shorten
from judgeflow.exchange.importers.base import Record
from judgeflow.exchange.importers.otel import GROUP_KEYS
from judgeflow.json_text import compact_json, parse_json
from judgeflow.store.inbox import InboundSpan
from judgeflow.store.redaction import Redactor

_IDS = {"traceId", "spanId", "parentSpanId", "trace_id", "span_id", "parent_span_id"}
_PARENT_IS_REMOTE = 0x300


class Signal(NamedTuple):
    """Its messages, and the field of the answer that counts what was rejected."""

    request: Any
    response: Any
    rejected: str


SPANS = Signal(
    trace_service_pb2.ExportTraceServiceRequest, trace_service_pb2.ExportTraceServiceResponse, "rejected_spans"
)
# Some instrumentations send a call's messages as log records of its span.
LOGS = Signal(
    logs_service_pb2.ExportLogsServiceRequest, logs_service_pb2.ExportLogsServiceResponse, "rejected_log_records"
)


class NotOtlp(Exception):
    """Why a body cannot be read."""


def spans_of(body: bytes, signal: Signal, redactor: Redactor, *, is_json: bool) -> tuple[list[InboundSpan], int]:
    """The spans that have valid ids, and how many others there were."""
    request = signal.request()
    try:
        if is_json:
            json_format.ParseDict(_with_base64_ids(_an_object(body)), request, ignore_unknown_fields=True)
        else:
            request.ParseFromString(body)
    except (DecodeError, json_format.Error, ValueError, TypeError, RecursionError) as error:
        raise NotOtlp(shorten(str(error), 200)) from error
    found = list(_spans(request, redactor) if signal is SPANS else _log_records(request, redactor))
    return [one for one in found if one], found.count(None)


def _an_object(body: bytes) -> Record:
    if not isinstance(parsed := parse_json(body), dict):
        raise ValueError("it is not a JSON object")
    return parsed


def _with_base64_ids(value: Any) -> Any:
    """OTLP's JSON writes ids in hex, and so departs from protobuf's."""
    if isinstance(value, list):
        return list(map(_with_base64_ids, value))
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()  # JavaScript cuts emoji in half
    if not isinstance(value, dict):
        return value
    return {
        key: b64encode(bytes.fromhex(one)).decode() if key in _IDS and _is_hex(one) else _with_base64_ids(one)
        for key, one in value.items()
    }


def _is_hex(value: object) -> bool:
    return isinstance(value, str) and len(value) in (16, 32)


def _has_ids(item: Any) -> bool:
    return (len(item.trace_id), len(item.span_id)) == (16, 8) and any(item.trace_id) and any(item.span_id)


def _spans(request: Any, redactor: Redactor) -> Iterator[InboundSpan | None]:
    for batch in request.resource_spans:
        resource = _pairs(batch.resource.attributes, redactor)
        for span in (span for scope in batch.scope_spans for span in scope.spans):
            if not _has_ids(span):
                yield None
                continue
            is_root = not any(span.parent_span_id) or span.flags & _PARENT_IS_REMOTE == _PARENT_IS_REMOTE
            record = {
                "traceId": span.trace_id.hex(),
                "spanId": span.span_id.hex(),
                "parentSpanId": span.parent_span_id.hex(),
                "isRoot": is_root,
                "name": redactor.text(span.name),
                "startTimeUnixNano": span.start_time_unix_nano,
                "status": {"code": span.status.code, "message": redactor.text(span.status.message)},
                "attributes": [*resource, *_pairs(span.attributes, redactor)],
                "events": [
                    {"name": redactor.text(one.name), "attributes": _pairs(one.attributes, redactor)}
                    for one in span.events
                ],
            }
            yield InboundSpan(record["traceId"], record["spanId"], is_root, compact_json(record))


def _log_records(request: Any, redactor: Redactor) -> Iterator[InboundSpan | None]:
    logged = (one for batch in request.resource_logs for scope in batch.scope_logs for one in scope.log_records)
    for place, one in enumerate(logged):
        if not _has_ids(one):
            yield None
            continue
        time = one.time_unix_nano or one.observed_time_unix_nano
        record = {
            "trace_id": one.trace_id.hex(),
            "span_id": one.span_id.hex(),
            "timestamp": time,
            "event_name": redactor.text(one.event_name),
            "attributes": _pairs(one.attributes, redactor),
            "body": redactor.value(_plain(one.body)) if redactor else _plain(one.body),
        }
        # Messages logged in the same millisecond keep their order. A retry sends the same request.
        key = f"log {time:020} {place:06} {digest(record)}"
        yield InboundSpan(record["trace_id"], key, False, compact_json(record))


def _pairs(attributes: Iterable[Any], redactor: Redactor) -> list[Record]:
    pairs = []
    for one in attributes:
        value = _plain(one.value)
        if redactor:
            value = redactor.group(value) if one.key in GROUP_KEYS and isinstance(value, str) else redactor.value(value)
        pairs.append({"key": redactor.text(one.key), "value": {"plain": value} if isinstance(value, dict) else value})
    return pairs


def _plain(value: Any) -> Any:
    match kind := value.WhichOneof("value"):
        case None:
            return None
        case "array_value":
            return list(map(_plain, value.array_value.values))
        case "kvlist_value":
            return {one.key: _plain(one.value) for one in value.kvlist_value.values}
        case "bytes_value":
            return b64encode(value.bytes_value).decode()
    return getattr(value, kind)
