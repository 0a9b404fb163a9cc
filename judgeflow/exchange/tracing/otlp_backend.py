"""Any backend that takes OTLP. A verdict is a span in its trace, with the attributes of a GenAI evaluation."""

import os
import re
from collections.abc import Sequence
from typing import Any

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event, ReadableSpan
from opentelemetry.sdk.trace.export import SpanExportResult
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, TraceFlags

from judgeflow.digest import digest
from judgeflow.exchange.tracing.base import Outgoing, TracingTool, hexadecimal_id

_PATH = "/v1/traces"
_FOR_TRACES = "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"


class OtlpBackend(TracingTool):
    name = "otlp"
    url_variables = (_FOR_TRACES, "OTEL_EXPORTER_OTLP_ENDPOINT")
    can_update = False

    def __init__(self, url: str | None) -> None:
        super().__init__(url)
        is_whole = self.url.endswith(_PATH) or (not url and os.environ.get(_FOR_TRACES))
        self.url += "" if is_whole else _PATH

    def found(self, trace_ids: Sequence[str]) -> dict[str, Any]:
        """OTLP cannot ask, so these are all that have a trace's id."""
        return {one: int(hexadecimal, 16) for one in trace_ids if (hexadecimal := hexadecimal_id(one))}

    def push(self, verdicts: Sequence[Outgoing], found: dict[str, Any]) -> None:
        spans = [_as_span(one, found[one.trace_id]) for one in verdicts if one.status != "not_applicable"]
        exporter = OTLPSpanExporter(self.url)
        try:
            if spans and exporter.export(spans) is not SpanExportResult.SUCCESS:
                raise ConnectionError("the spans were not accepted")
        finally:
            exporter.shutdown()  # type: ignore[no-untyped-call]


def _as_span(verdict: Outgoing, trace_id: int) -> ReadableSpan:
    def context(span_id: str) -> SpanContext:
        return SpanContext(trace_id, int(span_id, 16), is_remote=False, trace_flags=TraceFlags(TraceFlags.SAMPLED))

    said = {
        "gen_ai.evaluation.name": verdict.grader,
        "gen_ai.evaluation.score.label": verdict.outcome,
        "gen_ai.evaluation.score.value": verdict.outcome and float(verdict.outcome == "pass"),
        "gen_ai.evaluation.explanation": verdict.evidence or verdict.error,
        "error.type": verdict.error_cause,
        **verdict.about,
    }
    attributes = {key: value for key, value in said.items() if value is not None}
    time, root = int(verdict.graded_at.timestamp() * 1e6) * 1000, verdict.root_span_id or ""
    return ReadableSpan(
        f"evaluation {verdict.grader}",
        context(digest([verdict.trace_id, verdict.grader, verdict.sent], 16)),  # the same if it must be sent again
        context(root) if re.fullmatch("[0-9a-f]{16}", root) else None,
        Resource({"service.name": "judgeflow"}),
        attributes,
        [Event("gen_ai.evaluation.result", attributes, time)],
        instrumentation_scope=InstrumentationScope("judgeflow"),
        start_time=time,
        end_time=time,
    )
