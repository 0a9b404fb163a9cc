"""Other tools' logs."""

import json

import pytest
from google.protobuf.json_format import MessageToJson
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import judgeflow
from support import logs

SUMS = '[1] user: What is 1 + 1?\n[2] assistant calls add: {"x": 1}\n[3] result of add: 2\n[4] assistant: It is 2.'


def verdicts(user):
    query = "select grader, list(coalesce(outcome, status) order by trace_id) as said from verdicts group by 1"
    return {row["grader"]: row["said"] for row in user.sql(query)}


@pytest.mark.parametrize(
    ("folder", "traces", "calls", "errors", "graded"),
    [
        ("inspect", 118, 4, 0, {"includes": (1, 0), "match": (5, 2), "model_graded_fact": (83, 17)}),
        ("promptfoo", 28, 0, 0, {"promptfoo": (20, 8), "javascript": (0, 8)}),
        ("otel", 4, 6, 0, {}),
        ("claude-code", 2, 33, 4, {}),
    ],
)
def test_real_logs_have_their_published_counts(user, data, folder, traces, calls, errors, graded):
    assert user.json("ingest", data / f"logs-{folder}")["added"] == traces
    kinds = user.column("select kind from steps")
    assert (kinds.count("tool_call"), kinds.count("tool_result")) == (calls, calls)
    assert user.column("select count(*) from steps where is_error") == [errors]
    assert {name: (said.count("pass"), said.count("fail")) for name, said in verdicts(user).items()} == graded
    assert user.json("ingest", data / f"logs-{folder}")["unchanged"] == traces


@pytest.mark.parametrize("name", logs.SAMPLES)
def test_each_format_gives_the_same_run(user, name):
    result = user.json("ingest --dry-run", user.jsonl("log.jsonl", logs.SAMPLES[name]))
    assert (result["formats"], list(result["preview"].values())) == ([name.split()[0]], [SUMS])


@pytest.mark.parametrize("as_otlp", [True, False])
def test_spans_from_the_opentelemetry_sdk(user, as_otlp):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tracer = provider.get_tracer("sums")
    turns = [
        {"role": "user", "parts": [{"type": "text", "content": "What is 1 + 1?"}]},
        {"role": "assistant", "parts": [{"type": "tool_call", "id": "c", "name": "add", "arguments": {"x": 1}}]},
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c", "response": 2}]},
        {"role": "assistant", "parts": [{"type": "text", "content": "It is 2."}]},
    ]
    with tracer.start_as_current_span("invoke_agent") as agent:
        for n in (1, 3):
            said = {"gen_ai.input.messages": json.dumps(turns[:n]), "gen_ai.output.messages": json.dumps([turns[n]])}
            tracer.start_span("chat", attributes=said).end()
        agent.add_event("gen_ai.evaluation.result", {"gen_ai.evaluation.name": "q", "gen_ai.evaluation.score.value": 1})
    spans = exporter.get_finished_spans()
    user.run(
        "ingest",
        user.write(
            "spans.json", MessageToJson(encode_spans(spans)) if as_otlp else "\n".join(span.to_json() for span in spans)
        ),
    )
    assert (user.json("show", f"{agent.context.trace_id:032x}")["transcript"], verdicts(user)) == (
        SUMS,
        {"q": ["pass"]},
    )


def test_a_graders_error_stays_an_error_and_a_persons_score_is_a_label(user):
    user.run("ingest", user.jsonl("i.json", logs.SAMPLES["inspect"]))
    user.run("ingest", user.jsonl("p.json", [logs.PROMPTFOO]))
    assert verdicts(user) == {
        **dict.fromkeys(("unscored", "unparsed", "llm-rubric", "promptfoo"), ["error"]),  # noqa: RUF024
        "edited": ["fail"],
    }
    assert user.column("select outcome from labels") == ["pass", "pass"]


def test_langfuse_scores_in_a_file_of_their_own(user):
    user.jsonl("observations.jsonl", logs.SAMPLES["langfuse"])
    header = ("id", "traceId", "name", "source", "value", "stringValue", "authorUserId")
    scores = [
        (1, "t", "helpful", "EVAL", 0.8, "", ""),
        (2, "t", "good", "ANNOTATION", 1, "incorrect", "u1"),
        (3, "gone", "helpful", "EVAL", 0, "", ""),
        (4, "t", "faithful", "EVAL", "NaN", "", ""),
    ]
    user.csv("scores.csv", [header, *scores])
    assert "--threshold helpful=NUMBER" in user.run("ingest observations.jsonl scores.csv").out
    assert "SCORE=NUMBER" in user.refused("ingest scores.csv --threshold 0.7")
    user.run("ingest scores.csv --threshold helpful=0.7 --threshold faithful=0.7")
    assert (verdicts(user), user.column("select [annotators[1], outcome] from labels")) == (
        {"helpful": ["pass"], "faithful": ["error"]},
        [["u1", "fail"]],
    )


def test_a_subagents_answer_is_not_the_output(user):
    aside = {"type": "assistant", "session_id": "s", "parent_tool_use_id": "c", "message": {"content": "Aside."}}
    user.ingest([*logs.SAMPLES["claude-code sdk"], aside])
    assert user.column("select output from traces") == ["It is 2."]
    assert user.column("select content from steps where role = 'subagent'") == ["Aside."]


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["role", "type", "id"]), inner),
)


def damaged(draw, value):
    if not isinstance(value, dict | list) or not value or draw(st.integers(0, 6)) == 6:
        return draw(JUNK)
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy = value.copy()
    copy[key] = damaged(draw, value[key])
    return copy


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_a_damaged_log_ends_in_a_result_or_a_clear_error(user, choices):
    sample = choices.draw(st.sampled_from([*logs.SAMPLES.values(), [logs.PROMPTFOO]]))
    user.jsonl("log.jsonl", [damaged(choices.draw, sample[0]), *sample[1:]])
    try:
        assert judgeflow.Project(user.folder).ingest(user.folder / "log.jsonl", dry_run=True).formats
    except judgeflow.JudgeflowError as error:
        assert "log.jsonl" in str(error)
