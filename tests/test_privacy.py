"""Limits, redaction and forgetting."""

import gzip
import json

import pyarrow.parquet as pq
import pytest

from support.model_server import user_text, verdict
from support.user import planted


def held(user):
    """Everything under the store's folder, with Parquet decompressed."""
    files = [path for path in (user.folder / ".judgeflow").rglob("*") if path.is_file()]
    tables = (str(pq.read_table(path).to_pylist()) for path in files if path.suffix == ".parquet")
    return " ".join([*tables, *(path.read_bytes().decode("latin-1") for path in files)])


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
