"""Write otel-events.jsonl with opentelemetry-instrumentation-openai-v2 2.4b0: the spans, then the log records.

The instrumentation covers only the model calls. The root span and the tool spans are made here.
It needs opentelemetry-util-genai 0.4b0: with 1.3b0 it does not import.
"""

import os

import loopback

loopback.start()
os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "true"


def main():
    from openai import OpenAI
    from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor
    from opentelemetry.sdk._logs import LoggerProvider
    from opentelemetry.sdk._logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    spans, tracers = InMemorySpanExporter(), TracerProvider()
    tracers.add_span_processor(SimpleSpanProcessor(spans))
    logs, loggers = InMemoryLogRecordExporter(), LoggerProvider()
    loggers.add_log_record_processor(SimpleLogRecordProcessor(logs))
    OpenAIInstrumentor().instrument(tracer_provider=tracers, logger_provider=loggers)
    tracer = tracers.get_tracer("agent")

    def wrap(tool):
        attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool.__name__}
        return tracer.start_as_current_span(f"execute_tool {tool.__name__}", attributes=attributes)(tool)

    with tracer.start_as_current_span("agent"):
        loopback.run_agent(OpenAI(), loopback.QUESTION, wrap)
    records = [*spans.get_finished_spans(), *logs.get_finished_logs()]
    loopback.save("otel-events.jsonl", "\n".join(record.to_json(indent=None) for record in records))


main()
