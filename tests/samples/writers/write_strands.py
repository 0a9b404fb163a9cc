"""Write otel-strands.jsonl with strands-agents 1.70.0. With --latest, opt in to the newer GenAI conventions."""

import os
import sys

import loopback

loopback.start()
LATEST = "--latest" in sys.argv
if LATEST:
    os.environ["OTEL_SEMCONV_STABILITY_OPT_IN"] = "gen_ai_latest_experimental"


def main():
    from opentelemetry import trace
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
    from strands import Agent, tool
    from strands.models.openai import OpenAIModel

    spans, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    trace.set_tracer_provider(provider)
    agent = Agent(
        model=OpenAIModel(model_id=loopback.MODEL, stream=False),
        system_prompt=loopback.SYSTEM,
        tools=[tool(loopback.get_user), tool(loopback.delete_user)],
        trace_attributes={"session.id": "thread-1"},
        callback_handler=None,
    )
    agent(loopback.QUESTION)
    name = "otel-strands-latest.jsonl" if LATEST else "otel-strands.jsonl"
    loopback.save(name, "\n".join(span.to_json(indent=None) for span in spans.get_finished_spans()))


main()
