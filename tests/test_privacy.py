"""Limits, redaction and forgetting."""

import gzip
import json

import pytest

from support.model_server import user_text, verdict
from support.store import dying_after, held
from support.user import planted


def test_forget_leaves_no_text_and_marks_the_certificate(certified, api):
    api.answer = lambda r: verdict("pass" if "is right" in user_text(r) else "fail", evidence=user_text(r))
    ids = [certified.column(f"select min(trace_id) from labels where split = '{s}'")[0] for s in ("test", "train")]
    notes = [("trace_id", "outcome", "note"), *((name, "pass", f"Note on {name}") for name in ids)]
    certified.run("labels import", certified.csv("n.csv", notes))
    certified.add_judge(f"examples: [{ids[1]}]")
    certified.run("grade j")
    certified.run("maintain")
    certified.add_judge()
    texts = [f"{kind} {name}" for name in ids for kind in ("Answer", "Question", "Note on")]
    assert all(text in held(certified) for text in texts)

    assert "Nothing was forgotten" in certified.refused("forget nobody", *ids)
    assert len(certified.json("forget", *ids)["certificates"]) == 1
    assert not [text for text in texts if text in held(certified)] and "Answer t119" in held(certified)
    assert certified.column("select forgotten_traces from calibrations") == [1]
    assert "forgotten" in certified.status("j")["reason"]
    assert certified.json("ingest traces.jsonl")["forgotten"] == 2
    assert certified.json("certify j")["errors"] == 0


def test_retention_forgets_only_old_unlabelled_traces(user):
    user.write("judgeflow.yaml", "retention: 30d")
    user.ingest([planted("new", "pass"), *(planted(name, "pass") | {"time": "2020-01-01"} for name in ("old", "kept"))])
    user.label({"kept": "pass"})
    user.states("{kind: exact, value: x}")
    assert user.json("maintain")["forgotten"] == 1
    assert "Answer old" not in held(user) and user.column("select count(*) from verdicts") == [3]
    assert user.column("select trace_id from traces order by 1") == ["kept", "new"]


def test_redaction_comes_before_the_store_and_the_model(user, api):
    user.write("judgeflow.yaml", "redact: {keys: true, emails: true, cards: true, patterns: {order: 'ORD-\\d+'}}")
    secrets = ["someone@example.com", "sk-ant-" + "a1" * 15, "4111 1111 1111 1111", "ORD-123"]
    text = "\n".join(["Keep 4111 1111 1111 1112", *secrets])
    call = {"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": json.dumps({"to": text})}}]}
    user.ingest(
        [
            {
                "trace_id": "t",
                "group": secrets[0],
                "output": text,
                "messages": [call],
                "reference": [text],
                "x": {secrets[0]: 4111111111111111},
            }
        ]
    )
    user.run("labels import", user.csv("l.csv", [("trace_id", "outcome", "note"), ("t", "pass", text)]))
    user.add_judge()
    user.run("grade j")
    everything = held(user) + json.dumps(api.requests)
    assert not [secret for secret in [*secrets, "4111111111111111"] if secret in everything]
    assert json.loads(user.column("select tool_arguments from steps")[0])["to"].split("\n")[:2] == [
        "Keep 4111 1111 1111 1112",
        "[redacted email]",
    ]


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("long.jsonl.gz", lambda: gzip.compress(b'{"id": 1, "output": "' + b"a" * 2**26 + b'"}', 1), "64 MB"),
        ("bomb.json.gz", lambda: gzip.compress(b" " * 2**24) * 40, "expands to over"),
        (
            "deep.jsonl",
            lambda: b'{"id": 1, "output": "a", "x": ' + b"[[]," * 300 + b"1" + b"]" * 300 + b"}",
            "200 levels",
        ),
        ("deep.csv", lambda: b"id,messages\n1," + b"[" * 10**5 + b"]" * 10**5, "200 levels"),
        ("cut.jsonl.gz", lambda: gzip.compress(b'{"id": 1, "output": "a"}')[:-12], "cannot be read"),
    ],
)
def test_input_past_a_limit_is_refused(user, name, content, said):
    assert said in user.refused("ingest", user.write(name, content()))


def test_a_category_that_someone_typed_goes_from_calibrations_and_from_a_judge_that_had_it_as_an_example(
    certified, api
):
    ids = [
        certified.column(f"select min(trace_id) from labels where split = '{s}'")[0] for s in ("test", "dev", "train")
    ]
    sheet = [("trace_id", "outcome", "category"), *((name, "pass", f"Typed about {name}") for name in ids)]
    certified.run("labels import", certified.csv("n.csv", sheet))
    certified.add_judge(f"examples: [{ids[2]}]")
    old = certified.json("calibrate j --split all")["version"]
    certified.add_judge()
    certified.run("report --output .judgeflow/report.html")
    certified.run("forget", *ids)
    assert "Typed about" not in held(certified)
    assert certified.json(f"show t119 --grader j@{old}")["verdicts"][0]["version"] == old
    certified.ingest([planted("new", "pass")])
    assert "examples is forgotten" in certified.refused(f"grade j@{old}")


def test_what_a_function_returned_about_a_trace_goes_wherever_it_was_put(user):
    user.write("criteria/overall.yaml", "{rule: It holds., categories: {fine: pass, poor: fail}}")
    user.ingest([planted(name, "pass") for name in "ab"])
    user.run("labels import", user.csv("l.csv", [("trace_id", "category"), ("a", "fine"), ("b", "fine")]))
    user.write("graders/f.py", "def f(t): return {'outcome': True, 'category': t.output, 'checks': {'x': t.output}}")
    user.write("graders/g.yaml", "{kind: python, function: 'f.py:f'}")
    assert "Answer a" in json.dumps(user.json("calibrate g --split all")["categories"])
    user.run("forget a")
    assert "Answer a" not in held(user) and "Answer b" in held(user)
    assert user.column("select category from label_history") == ["fine", "fine"]


def test_a_ranking_goes_with_the_last_trace_of_a_system_in_it(user):
    user.write("criteria/overall.yaml", "{rule: Which is better?, pairwise: true}")
    pairs = {"a": ("one", "two"), "b": ("two", "one"), "c": ("one", "Private system")}
    user.ingest(
        [{"trace_id": k, "output_1": "x", "output_2": "y", "system_1": a, "system_2": b} for k, (a, b) in pairs.items()]
    )
    user.label({"a": "1", "b": "1", "c": "tie"})
    user.run("rank")
    assert "Private system" in str(user.sql("from findings"))
    user.run("forget c")
    assert "Private system" not in held(user)
    user.run("report")


@pytest.mark.parametrize(("command", "commits"), [("maintain", 1), ("maintain", 3), ("forget old", 4), ("maintain", 6)])
def test_an_erasure_that_is_cut_short_is_finished_by_the_next_maintain(user, monkeypatch, command, commits):
    user.write("judgeflow.yaml", "retention: 30d")
    user.ingest([planted("new", "pass"), planted("old", "pass") | {"time": "2020-01-01"}])
    user.states("{kind: exact, value: x}")
    with dying_after(monkeypatch, commits):
        user.run(command)
    assert user.column("select trace_id from traces") == ["new"]
    user.run("maintain")
    assert "Answer old" not in held(user) and "Answer new" in held(user)


@pytest.mark.parametrize("again", ["abc", "ab"])
def test_forgetting_a_trace_does_not_let_an_old_sheet_undo_a_correction(user, again):
    user.ingest([planted(name, "pass") for name in "abc"])
    user.label(dict.fromkeys("abc", "pass"))
    user.label({"a": "fail"})
    user.run("forget c")
    assert user.label(dict.fromkeys(again, "pass"))["superseded"] == 1
    assert user.column("select outcome from labels order by trace_id") == ["fail", "pass"]


def test_turning_redaction_on_does_not_either(user):
    user.ingest([planted("a", "pass")])
    sheet = user.csv("first.csv", [("trace_id", "outcome", "note"), ("a", "pass", "Ask someone@example.com")])
    user.run("labels import", sheet)
    user.label({"a": "fail"})
    user.write("judgeflow.yaml", "redact: {emails: true}")
    assert user.json("labels import", sheet)["superseded"] == 1


def test_redaction_reaches_attachments_systems_categories_and_replies(user, api):
    user.write("judgeflow.yaml", "redact: {keys: true, emails: true}")
    key = "sk-ant-" + "a1" * 15
    user.write("files/one@example.com.png", b"first")
    user.write("files/two@example.com.png", b"second")
    pair = {"output_1": "x", "output_2": "y", "system_1": "one@example.com", "system_2": "two@example.com"}
    files = {
        "trace_id": "files",
        "output": "x",
        "attachments": ["files/one@example.com.png", "files/two@example.com.png"],
    }
    rows = [{"trace_id": "url", "attachments": [f"https://host.invalid/a.png?key={key}"], **pair}, files]
    user.run("ingest --allow-files files", user.jsonl("three@example.com.jsonl", rows))
    sheet = user.csv("l.csv", [("trace_id", "outcome", "category"), ("url", "fail", f"leaks {key}")])
    for command in ("labels import", "verdicts import --grader r"):
        assert user.json(command, sheet)["added"] == 1
        assert user.json(command, sheet)["unchanged"] == 1
    user.add_judge()
    api.answer = lambda request: verdict("pass", evidence="The picture shows four@example.com on a screen.")
    user.run("grade j")
    assert key not in held(user) and "@example.com" not in held(user)
    assert [block["source"]["data"] for block in api.requests[0]["messages"][0]["content"][:2]] == [
        "Zmlyc3Q=",
        "c2Vjb25k",
    ]
    assert user.column("select system_1 <> system_2 from traces where trace_id = 'url'") == [True]


def test_a_half_written_criterion_does_not_cost_a_label_its_declared_category(user):
    user.write("criteria/overall.yaml", "{rule: It is kind., categories: {kind: pass, rude: fail}}")
    user.ingest([planted("a", "fail")])
    user.run("labels import", user.csv("l.csv", [("trace_id", "category"), ("a", "rude")]))
    user.write("criteria/overall.yaml", "{rule: It is kind., categories: {")
    user.run("forget a")
    assert user.column("select category from label_history") == ["rude"]


def test_a_check_that_quotes_a_trace_from_before_redaction_is_redacted(user):
    user.add_outputs(("Write to eve@example.com", "No."))
    user.write("judgeflow.yaml", "redact: {emails: true}")
    [found] = user.verdicts("{kind: exact}").values()
    assert "[redacted email]" in found["evidence"] and "eve@" not in found["evidence"]


def test_a_value_under_a_repeated_key_is_redacted(user):
    user.write("judgeflow.yaml", "redact: {emails: true}")
    user.add_outputs('{"to": "eve@example.com", "to": "x"}')
    assert "eve@" not in held(user)


def test_a_file_that_was_stored_under_fewer_rules_is_not_taken_for_a_changed_one(user):
    row = {"trace_id": "a", "output": "To eve@example.com", "group": "eve@example.com", "said": "pass"}
    user.ingest([row], "--human said")
    user.write("judgeflow.yaml", "redact: {emails: true}")
    assert user.ingest([row | {"said": "fail"}], "--human said")["unchanged"] == 1
    assert user.column("select count(*) from label_history join traces using (content_hash)") == [2]
    user.jsonl("changed.jsonl", [row | {"output": "Bye"}])
    assert "with different content" in user.refused("ingest changed.jsonl --human said")
