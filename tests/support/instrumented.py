"""An agent that is instrumented with the OpenTelemetry SDK."""

import json

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter


def provider_with(processor):
    provider = TracerProvider(resource=Resource.create({"service.name": "agent"}))
    provider.add_span_processor(processor)
    return provider


def run_agent(provider, answer, question="Why?", **attributes):
    """Three spans, which end in this order: a tool's, a model's, and the root. Returns the trace's id."""

    def said(role, text):
        return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])

    tracer = provider.get_tracer("agent")
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "search", "gen_ai.tool.call.result": "Found."}
    chat = {"gen_ai.input.messages": said("user", question), "gen_ai.output.messages": said("assistant", answer)}
    with tracer.start_as_current_span("request", attributes=attributes) as root:
        tracer.start_span("execute_tool search", attributes=tool).end()
        tracer.start_span("chat", attributes={"gen_ai.operation.name": "chat", **chat}).end()
    return f"{root.get_span_context().trace_id:032x}"


def recorded_runs(*answers, **more):
    """For each trace's id, its spans."""
    exporter = InMemorySpanExporter()
    provider = provider_with(SimpleSpanProcessor(exporter))
    names = [run_agent(provider, answer, **more) for answer in answers]
    spans = exporter.get_finished_spans()
    return {name: spans[3 * number : 3 * number + 3] for number, name in enumerate(names)}


def as_protobuf(spans):
    return encode_spans(spans).SerializeToString()
