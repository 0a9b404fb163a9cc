"""`engine.evaluate`, and the promise that a version's verdicts come from that version alone."""

import numpy as np
import pytest

import judgeflow
from judgeflow import Trace, engine
from support.model_server import error
from support.user import planted

GRADERS = {
    "c": "{kind: contains, value: Answer}",
    "f": "{kind: python, function: 'f.py:f'}",
    "j": "{kind: judge, model: claude-opus-5-5}",
    "inner": "{kind: stack, stages: [{name: a, checks: c}, {name: b, checks: j}]}",
    "outer": "{kind: stack, stages: [{name: a, checks: [c, f]}, {name: b, checks: [inner, j]}]}",
}
OUTPUTS = {"a": "Answer a is right.", "b": "Answer b is wrong.", "c": "Nothing.", "d": None}


def write_graders(user):
    user.write("graders/f.py", "def f(trace): return len(trace.output) > 3")
    for name, settings in GRADERS.items():
        user.write(f"graders/{name}.yaml", settings)


def test_it_gives_the_verdicts_that_grade_stores_and_touches_no_store(user, api, tmp_path_factory):
    write_graders(user)
    user.ingest([{"trace_id": name, "input": "Why?", "output": output} for name, output in OUTPUTS.items()])
    user.run("grade outer")
    stored = user.sql(
        "select status, outcome, evidence, error, version from verdicts where grader = 'outer' order by trace_id"
    )
    assert user.column("select count(*) = count(distinct (grader, trace_id)) from verdict_history") == [True]

    (user.folder / ".judgeflow").rename(tmp_path_factory.mktemp("away") / "store")
    traces, paid = [Trace(name, input="Why?", output=output) for name, output in OUTPUTS.items()], len(api.requests)
    found = engine.evaluate(engine.load(user.folder, "outer"), traces)
    assert [{key: getattr(one, key) for key in stored[0]} for one in found] == stored
    assert [one.outcome for one in found[:3]] == ["pass", "fail", "fail"]
    assert (paid, len(api.requests)) == (3, 6)  # the judge is in it twice, and is asked once
    assert not (user.folder / ".judgeflow").exists()


def test_it_sends_what_grade_sends_for_messages_and_under_redaction(user, api):
    call = {"id": "1", "type": "function", "function": {"name": "drop_database", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "I am eve@example.com"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "assistant", "content": "It is right."},
    ]
    user.write("judgeflow.yaml", "redact: {emails: true}")
    user.add_judge()
    user.ingest([{"trace_id": "a", "messages": messages}])
    user.run("grade j")
    judge = engine.load(user.folder, "j")
    engine.evaluate(judge, [Trace("a", messages=messages), Trace("b", output="Plain.")])
    stored, *direct = api.requests
    assert stored in direct and "drop_database" in str(stored) and "eve@" not in str(stored)
    with pytest.raises(judgeflow.JudgeflowError, match="not a list"):
        engine.evaluate(judge, [Trace("a", messages={"role": "user"})])


def test_a_stop_keeps_what_was_paid_for_and_the_rest_are_errors(bare, api):
    bare.add_outputs(*["It is right."] * 4)
    answer = api.answer
    api.answer = lambda request: answer(request) if len(api.requests) <= 2 else error(402)
    found = bare.verdicts(GRADERS["j"], limits=engine.Limits(concurrency=1)).values()
    assert sorted(one["outcome"] or one["error_cause"] for one in found) == ["pass", "pass", "stopped", "stopped"]


def test_one_reference_may_be_given_as_text(bare):
    bare.add_outputs(("abc", "abc"), ("a", "abc"))
    assert bare.states("{kind: exact}") == ["pass", "fail"]


@pytest.mark.parametrize("kind", ["exact", "numeric", "json"])
def test_values_that_are_not_text_are_graded_as_they_are_from_a_file(user, kind):
    pairs = [(18, 18), ("17", 18), ("18", [17, 18]), ({"day": "é"}, {"day": "é"}), ('{"a":1}', {"a": 2}), ("1", [])]
    rows = [
        {"trace_id": str(n), "output": output, "reference": reference} for n, (output, reference) in enumerate(pairs)
    ]
    user.ingest(rows)
    stored = user.states({"kind": kind})
    user.write("graders/direct.yaml", f"kind: {kind}")
    direct = engine.evaluate(engine.load(user.folder, "direct"), [Trace(**row) for row in rows])
    assert [one.outcome or "error" for one in direct] == stored and stored[:2] == ["pass", "fail"]


def test_values_as_a_data_frame_holds_them(bare):
    bare.add_outputs(
        ("18", np.array(["17", "18"])),
        ("18", np.int64(18)),
        (b"18", "18"),
        ("18", 18.0),
        ("18.0", 18.0),
        ("18", float("nan")),
        (float("nan"), "18"),
    )
    assert bare.states("{kind: exact}") == ["pass"] * 5 + ["error"] * 2


def test_bad_limits_and_repeated_ids_are_refused(bare):
    bare.traces = [Trace("a", output="x"), Trace("a", output="y")]
    with pytest.raises(judgeflow.JudgeflowError, match='the id "a"'):
        bare.verdicts(GRADERS["c"])
    with pytest.raises(judgeflow.JudgeflowError, match="concurrency is 0"):
        engine.Limits(concurrency=0)
    with pytest.raises(judgeflow.JudgeflowError, match="budget is '5'"):
        engine.Limits(budget="5")


READS_WORDS = """
from pathlib import Path

def grade(trace):
    words = Path(__file__).with_name("words.txt")
    if trace.trace_id == "editor":
        words.write_text("edited")
    return words.read_text() in trace.output

def answer(request):
    return {"evidence": "The word is there, or it is not.", "outcome": "pass"}
"""


@pytest.mark.parametrize(
    "settings",
    [
        "{kind: python, function: 'f.py:grade', depends_on: words.txt}",
        "{kind: judge, provider: python, model: 'f.py:answer', depends_on: words.txt}",
    ],
)
def test_an_old_version_does_not_run_on_a_file_that_has_changed(user, settings):
    user.write("graders/f.py", READS_WORDS)
    user.write("graders/words.txt", "right")
    user.write("graders/g.yaml", settings)
    user.write("graders/s.yaml", "{kind: stack, stages: [{name: a, checks: g}]}")
    user.ingest([planted("a", "pass")])
    stack, old = user.json("grade s")["version"], user.status("g")["version"]
    user.write("graders/words.txt", "wrong")
    assert user.json(f"grade g@{old}")["reused"] == 1
    user.ingest([planted("b", "pass")])
    for address in (f"g@{old}", f"s@{stack}"):
        assert "words.txt has changed" in user.refused("grade", address)
    user.write("graders/words.txt", "right")
    assert user.json(f"grade g@{old}")["passes"] == 2


def test_nor_does_a_run_go_on_after_an_edit_of_it(user):
    user.write("graders/f.py", READS_WORDS)
    user.write("graders/words.txt", "right")
    user.write("graders/g.yaml", "{kind: python, function: 'f.py:grade', depends_on: words.txt}")
    user.ingest([planted("editor", "pass")])
    assert "words.txt has changed" in user.refused("grade g")
    assert user.sql("from verdicts") == []
