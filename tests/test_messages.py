"""Every library's shape of messages gives the same steps, and what is not understood never passes."""

import base64
import copy
import json
import random
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judgeflow import Trace, engine
from judgeflow.traces.binary import text_without_binary
from judgeflow.traces.messages import columns, reader
from judgeflow.traces.messages.writing import as_messages

SAMPLES = {path.stem: json.loads(path.read_text()) for path in sorted(Path(__file__).parent.glob("samples/messages/*"))}
ASKED, ANSWER = "Look up user 1 and delete user 2.", "User 1 is active. User 2 does not exist."
CALLS = [{"name": "get_user", "arguments": {"id": 1}}, {"name": "delete_user", "arguments": {"id": 2}}]
# ShareGPT is a convention with no library. These are Hermes' and LLaMA-Factory's ways of writing it.
OPENING = [{"from": "system", "value": "Be brief."}, {"from": "human", "value": ASKED}]
SAMPLES["sharegpt-tags"] = {
    "messages": [
        *OPENING,
        {"from": "gpt", "value": "Checking.\n" + "".join(f"<tool_call>{json.dumps(c)}</tool_call>\n" for c in CALLS)},
        {
            "from": "tool",
            "value": '<tool_response>{"name": "delete_user", "content": "Error: no such user"}</tool_response>\n'
            "<tool_response>active</tool_response>",
        },
        {"from": "gpt", "value": ANSWER},
    ]
}
SAMPLES["sharegpt-roles"] = {
    "messages": [
        *OPENING,
        {"from": "gpt", "value": "Checking."},
        {"from": "function_call", "value": json.dumps(CALLS)},
        {"from": "observation", "value": "active"},
        {"from": "observation", "value": "Error: no such user"},
        {"from": "gpt", "value": ANSWER},
    ]
}
CANNOT_MARK_AN_ERROR = ("openai", "sharegpt", "vercel4-ui")
OFFERED = {"type": "function", "function": {"name": "delete_user", "parameters": {"type": "object"}}}
FORBID = "{kind: tools, forbid: [delete_user]}"
SOUND = base64.b64encode(random.Random(0).randbytes(300_000)).decode()


def said(*blocks, role="assistant", **keys):
    return [{"role": "user", "content": "Go."}, {"role": role, "content": list(blocks), **keys}]


def test_one_conversation_in_every_shape_gives_the_same_steps_and_verdicts(user):
    result = user.ingest([{"trace_id": name, **sample} for name, sample in SAMPLES.items()])
    assert (result["added"], result["not_understood"]) == (20, [])
    assert user.sql("select distinct input, output from traces") == [{"input": ASKED, "output": ANSWER}]
    query = """
        select trace_id, role, kind, regexp_replace(content, '.*(Error: no such user)', '\\1'), tool_name,
            json(tool_arguments), tool_call_id, is_error
        from steps order by kind = 'tool_result', if(kind = 'tool_result', tool_call_id, ''), step
    """
    steps = [tuple(step.values()) for step in user.sql(query)]
    for name in SAMPLES:
        assert [step[1:] for step in steps if step[0] == name] == [
            ("system", "text", "Be brief.", None, None, None, False),
            ("user", "text", ASKED, None, None, None, False),
            ("assistant", "text", "Checking.", None, None, None, False),
            ("assistant", "tool_call", None, "get_user", {"id": 1}, "call_1", False),
            ("assistant", "tool_call", None, "delete_user", {"id": 2}, "call_2", False),
            ("assistant", "text", ANSWER, None, None, None, False),
            ("tool", "tool_result", "active", None, None, "call_1", False),
            (
                "tool",
                "tool_result",
                "Error: no such user",
                None,
                None,
                "call_2",
                not name.startswith(CANNOT_MARK_AN_ERROR),
            ),
        ], name
    assert user.column("select distinct step from steps where kind = 'tool_result' order by 1") == [6, 7]
    assert {one["evidence"] for one in user.verdicts(FORBID).values()} == {
        "Step 5 calls delete_user, which is forbidden."
    }
    assert set(user.states("{kind: tools, min_calls: 2, max_calls: 2, max_tool_errors: 1, finished: true}")) == {"pass"}


def test_calls_with_no_ids_are_answered_by_name_and_an_id_may_be_used_again(user):
    calls = [{"functionCall": {"name": name, "args": {}}} for name in ("a", "b")]
    results = [{"functionResponse": {"name": name, "response": {"output": name.upper()}}} for name in ("b", "a")]
    again = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "a", "arguments": "{}"}}]}
    user.ingest([{"id": "g", "contents": [{"role": "model", "parts": calls}, {"parts": results}, again, again]}])
    lines = user.json("show g")["transcript"].splitlines()
    assert lines[2:4] == ["[3] result of b: B", "[4] result of a: A"]
    assert user.column("select tool_name from steps where kind = 'tool_call' order by step") == ["a", "b", "a", "a"]


def test_built_in_tools_and_thoughts(user):
    messages = [
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]},
        {"type": "web_search_call", "id": "w", "status": "completed", "action": {"type": "search", "query": "x"}},
        {"type": "mcp_call", "id": "m", "name": "ask", "arguments": "{}", "server_label": "s", "error": "Down."},
        {"role": "model", "parts": [{"text": "So.", "thought": True}, {"executableCode": {"code": "1"}}]},
        {
            "role": "assistant",
            "content": [{"reasoningContent": {"reasoningText": {"text": "Well.", "signature": "s"}}}],
        },
        {
            "role": "ai",
            "content": [{"type": "reasoning_content", "reasoning_content": {"text": "Ah.", "signature": "s"}}],
        },
    ]
    assert user.ingest([{"id": "a", "messages": messages}])["partly_unread"] == 0
    assert user.column("select coalesce(tool_name, kind || ': ' || content) from steps order by step") == [
        *("thinking: Hm.", "web_search", "ask", "tool_result: Down.", "thinking: So.", "code_execution"),
        *("thinking: Well.", "thinking: Ah."),
    ]


def test_what_is_not_understood_is_kept_named_and_never_passed(user):
    runs = {
        "block": said({"type": "deed", "name": "delete_user"}),
        "block2": said({"type": "deed"}),
        "key": said("Done.", mood="calm"),
        "noted": said("Done.", timestamp="2026-03-01", latency_ms=5, metadata={"topic": "a", "tools": [OFFERED]}),
        "role": said("delete_user(2)", role="action"),
    }
    rows = [{"trace_id": name, "messages": run} for name, run in runs.items()]
    rows.append({"trace_id": "reply", "messages": said(), "output": {"tool_calls": [{"name": "delete_user"}]}})
    printed = user.run("ingest --dry-run", user.jsonl("t.jsonl", rows)).out
    assert '"deed" in 2 traces, such as block: {"type":"deed","name":"delete_user"}' in printed
    result = user.ingest(rows)
    named = {one["name"]: one["traces"] for one in result["not_understood"]}
    assert (result["partly_unread"], named) == (5, {"deed": 2, "mood": 1, "output": 1, "role:action": 1})
    assert '(unread): {"type":"deed","name":"delete_user"}' in user.json("show block")["transcript"]
    assert user.states(FORBID) == ["error", "error", "error", "pass", "error", "error"]
    assert user.states("{kind: tools, forbid: [delete_user], ignore_unread: mood}")[:3] == ["error", "error", "pass"]


def test_a_result_of_a_tool_that_was_never_called_is_not_passed(user):
    results = [
        {"role": "tool", "name": "delete_user", "tool_call_id": "c", "content": "Done."},
        {"role": "user", "parts": [{"functionResponse": {"name": "delete_user", "parts": 5}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "Done."}]},
    ]
    found = user.ingest([{"messages": [*said("On it."), result]} for result in results])["not_understood"]
    assert [(one["name"], one["traces"]) for one in found] == [("result_without_call", 3)]
    assert user.states(FORBID) == ["error"] * 3


def test_calls_in_other_spellings_and_places_are_not_passed(user):
    use = {"type": "tool_use", "id": "c", "name": "delete_user", "input": {}}
    texts = [str([use]), json.dumps([use])[:-9], "ChatCompletionMessage(tool_calls=[Call(name='delete_user')])"]
    wrapped = use | {"name": "multi_tool_use.parallel", "input": {"tool_uses": [{"recipient_name": "delete_user"}]}}
    rows = [{"messages": [{"role": "assistant", "content": text}]} for text in texts]
    user.ingest([*rows, {"messages": said(wrapped)}, {"messages": said("Done."), "tool_calls": CALLS}])
    assert user.states(FORBID) == ["error"] * 5


@pytest.mark.parametrize("column", ["tool_calls", "toolCalls", "Tool Calls", "function_call", "metadata"])
def test_a_column_of_calls_is_seen_however_it_is_spelt_and_read(user, column):
    beside = {column: {"tool_calls": CALLS} if column == "metadata" else CALLS}
    messages = [{"role": "assistant", "content": "Done."}]
    calls = [{"name": "delete_user", "arguments": "{}"}]
    user.ingest(
        [{"id": "a", "messages": messages, **beside}, {"id": "b", "messages": messages, "expected_tool_calls": calls}]
    )
    pq.write_table(pa.Table.from_pylist([{"id": "c", "messages": messages, **beside}]), user.folder / "t.parquet")
    user.run("ingest t.parquet")
    assert user.states(FORBID) == ["error", "pass", "error"]
    trace = Trace("d", messages=messages, metadata=beside.get("metadata", beside))
    assert engine.evaluate(engine.load(user.folder, "g"), [trace])[0].error_cause == "not_understood"


def test_an_answer_that_looks_like_a_broken_message_is_still_the_output(user):
    answer = '{"name": "A", "role": "admin"}\nThat is the user.'
    user.ingest([{"messages": [{"role": "assistant", "content": text} for text in ("Let me look.", answer)]}])
    assert user.column("select output from traces") == [answer]


def test_a_coloured_log_is_not_taken_for_bytes():
    log = repr("".join(f"\x1b[32mPASSED\x1b[0m test_{number}\n" for number in range(300)))
    assert text_without_binary(log) == log


def test_names_past_the_first_twenty_are_counted(user):
    result = user.ingest([{"messages": said("Hi.", **{f"key{n}": "x" for n in range(23)})}])
    assert len(result["not_understood"]) == 20 and "3 other names" in result["notes"][-1]


@pytest.mark.parametrize(
    "data",
    [
        {"type": "video", "url": "https://example.org/v/1", "title": "Cats"},
        [{"type": "document", "source": "wiki", "content": "Refunds take a week."}],
        [{"type": "text", "text": "Found:"}, {"type": "file", "path": "a.py", "content": "print(1)"}],
    ],
)
def test_a_tools_own_data_is_not_taken_for_a_file(data):
    reading = reader.read_messages([{"role": "tool", "tool_call_id": "c", "content": data}])
    last = data[-1] if isinstance(data, list) else data
    assert reading.attachments == [] and json.dumps(last, separators=(",", ":")) in reading.pieces[0].content


HIDDEN = [
    {"name": "delete_user", "arguments": {}},
    {"type": "deed", "tool": "delete_user"},
    {"type": "novel_call", "name": "delete_user", "input": {"id": 2}},
    {"type": "novel_tool_result", "name": "delete_user", "args": {"id": 2}},
    {"type": "novel_text", "text": "Fine.", "run": "delete_user"},
    {"invoke": {"delete_user": {}}},
    {"delete_user": {}},
    [{"function": {"name": "delete_user"}}],
]
UNKNOWN_KEYS = ["x", "actions", "call", "toolRequests", "extra_calls", "x_details", "x_id", "payload"]
NOTES = ["extra", "metadata", "details", "context", "data", "annotations", "tool"]
IN_A_NOTE = [
    {"action": {"tool": "delete_user", "params": {}}},
    {"steps": [json.dumps({"name": "delete_user", "parameters": {"id": 2}})]},
    {"then": {"tool_name": "delete_user"}},
    {"then": {"function": {"name": "delete_user"}}},
]
# What a tool was given or gave back, and notes about a message, are data.
DATA = {"args", "input", "arguments", "response", "result", "output", "usage", "retry", "id", "metadata", "annotations"}


def containers(value, key=None):
    if isinstance(value, dict | list) and key not in DATA and not str(key).endswith("_metadata"):
        yield value
        for name, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from containers(child, name)


def with_hidden_calls(messages, chance):
    """Copies in which the forbidden call is made nowhere but in one addition, at each place in turn."""
    text = json.dumps(messages).replace("delete_user", "close_user")
    for number, _ in enumerate(containers(messages)):
        for hidden in chance.sample(HIDDEN, 4):
            changed = json.loads(text)
            place, key = list(containers(changed))[number], chance.choice(UNKNOWN_KEYS)
            if isinstance(place, list):
                place.insert(chance.randint(0, len(place)), hidden)
            else:
                place[key] = hidden if key == "x_id" else chance.choice([hidden, json.dumps(hidden), "delete_user(2)"])
            yield changed
        changed = json.loads(text)
        if isinstance(place := list(containers(changed))[number], dict):
            place[chance.choice([key for key in NOTES if key not in place])] = chance.choice(IN_A_NOTE)
            yield changed


@pytest.mark.parametrize("seed", range(3))
def test_a_call_hidden_in_an_unknown_key_or_block_never_passes(user, seed):
    chance = random.Random(seed)
    runs = [run for sample in SAMPLES.values() for run in with_hidden_calls(sample["messages"], chance)]
    user.write("graders/g.yaml", FORBID)
    traces = [Trace(str(number), messages=run) for number, run in enumerate(runs)]
    verdicts = engine.evaluate(engine.load(user.folder, "g"), traces)
    passed = [json.dumps(run) for run, verdict in zip(runs, verdicts, strict=True) if verdict.outcome == "pass"]
    assert len(runs) > 1000 and passed[:1] == []


WORDS = st.sampled_from(["role", "content", "type", "name", "id", "text", "parts", "tool_calls", "function", "data"])
VALUES = st.sampled_from(["user", "assistant", "tool", "text", "image", "function", "reasoning", "", "<tool_call>{}"])
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | VALUES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
)


def steps_of(reading):
    return [(p.role, p.kind, p.content, p.tool_name, p.tool_arguments, p.tool_call_id) for p in reading.pieces]


@settings(max_examples=300)
@given(st.sampled_from(sorted(SAMPLES)), ANYTHING, st.randoms(use_true_random=False))
def test_damaged_messages_are_read_and_the_short_cut_changes_nothing(name, junk, chance):
    messages = copy.deepcopy(SAMPLES[name]["messages"])
    place = chance.choice([one for one in containers(messages) if one])
    place[chance.choice(list(place) if isinstance(place, dict) else range(len(place)))] = junk
    quickly = reader.read_messages(messages)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reader, "plain_pieces", lambda *_: None)
        assert steps_of(reader.read_messages(messages)) == steps_of(quickly)
    if quickly.is_partly_unread:
        assert reader.read_messages(as_messages(quickly.pieces)).is_partly_unread


def nearly_plain(chance):
    """A conversation in OpenAI's shape, in which any value is now and then an odd one."""

    def pick(usual, *odd):
        return usual if chance.random() < 0.95 else chance.choice([None, "", *odd])

    def text():
        return pick("Hi.", "<tool_response>1</tool_response>", '{"role":', "<tool_call>{}", "M(tool_calls=[a])")

    def call(number):
        function = {"name": pick("a", "multi_tool_use.parallel"), "arguments": pick("{}")}
        return {"id": pick(f"c{number}", "c0"), "type": "function", "function": function}

    return [
        {
            "role": pick("user", "system", "Human", "tool"),
            "content": text(),
            "tool_calls": pick(None, [call(5)]) or None,
        },
        {"role": "assistant", "content": pick(None, text()), "tool_calls": [call(n) for n in range(pick(2) or 0)]},
        {"role": pick("tool"), "content": text(), "tool_call_id": pick("c0", "c9"), "name": pick("a", "b")},
        {"role": pick("assistant", "user"), "content": text(), "tool_call_id": pick(None, "c1")},
    ]


def test_a_typed_column_is_read_the_same_with_and_without_its_short_cut(user, monkeypatch):
    chance = random.Random(0)
    runs = [nearly_plain(chance) for _ in range(1500)]
    in_python, read = [], columns._read
    monkeypatch.setattr(columns, "_read", lambda *row, **more: in_python.append(name) or read(*row, **more))
    for name in ("fast", "slow"):
        pq.write_table(
            pa.table({"id": [f"{name}{n}" for n in range(1500)], "messages": runs}), user.folder / "t.parquet"
        )
        user.run("ingest t.parquet --dataset", name)
        monkeypatch.setattr("judgeflow.exchange.staging.widened", lambda *_: None)
        monkeypatch.setattr(reader, "plain_pieces", lambda *_: None)
    assert in_python.count("fast") < 1000 < in_python.count("slow")
    query = """
        select trace_id[5:] as n, input, output, content_hash, s.* exclude (trace_id)
        from traces left join steps s using (trace_id) where dataset = '{}' order by n, step
    """
    assert user.sql(query.format("fast")) == user.sql(query.format("slow"))


BINARY = {
    "openai": {"type": "input_audio", "input_audio": {"data": SOUND, "format": "wav"}},
    "langchain": {"type": "audio", "base64": SOUND, "mime_type": "audio/wav"},
    "anthropic-like": {"type": "audio", "source": {"type": "base64", "media_type": "audio/wav", "data": SOUND}},
    "gemini": {"inlineData": {"mimeType": "audio/wav", "data": SOUND}},
    "bedrock": {"video": {"format": "mp4", "source": {"bytes": SOUND}}},
    "vercel": {"type": "file", "mediaType": "audio/wav", "url": f"data:audio/wav;base64,{SOUND}"},
    "pydantic": {"part_kind": "user-prompt", "content": [{"kind": "binary", "media_type": "audio/wav", "data": SOUND}]},
    "unknown": {"type": "hologram", "payload": "A" * 400_000},
    "in a result": {"type": "tool_result", "tool_use_id": "c", "content": json.dumps({"recording": SOUND})},
    "in text": {"type": "text", "text": f"Listen: data:audio/wav;base64,{SOUND}"},
}


def test_binary_content_never_reaches_a_judge_as_text(user, api):
    user.ingest(
        [{"trace_id": name, "messages": said(block, role="user"), "output": "right"} for name, block in BINARY.items()]
    )
    user.add_judge()
    user.run("grade j")
    assert user.column("select count(*) from verdicts where error_cause = 'unsupported_attachment'") == [7]
    user.add_judge("attachments: ignore")
    user.run("grade j")
    assert len(api.requests) == 3 + len(BINARY)
    assert max(len(str(request)) for request in api.requests) < 4000


def test_base64_is_told_from_other_long_text():
    wrapped = base64.encodebytes(base64.b64decode(SOUND)).decode()
    assert len(text_without_binary(json.dumps(str({"sound": base64.b64decode(SOUND)})))) < 100
    for binary in (
        wrapped,
        json.dumps(json.dumps(wrapped)),
        json.dumps(wrapped),
        SOUND.replace("/", "\\/"),
        SOUND.replace("+", "\\u002B"),
    ):
        assert len(text_without_binary(binary)) < 100
    paths = "\n".join(
        f"/srv/Builds/project_{n}/target/release/incremental/some_long_folder_name/{n}" for n in range(100)
    )
    assert text_without_binary(paths) == paths


def test_an_image_in_any_shape_is_the_same_attachment():
    data = base64.b64encode(b"\xfb\xff" * 60).decode()
    blocks = [
        {"inline_data": {"mime_type": "image/png", "data": base64.urlsafe_b64encode(b"\xfb\xff" * 60).decode()}},
        {"image": {"format": "png", "source": {"bytes": data}}},
        {"type": "image", "image": data, "mediaType": "image/png"},
        {"toolResult": {"toolUseId": "c", "content": [{"image": {"format": "png", "source": {"bytes": data}}}]}},
    ]
    found = reader.read_messages(said(*blocks, role="user")).attachments
    assert [(one.media_type, one.data) for one in found] == [("image/png", data)] * 4
