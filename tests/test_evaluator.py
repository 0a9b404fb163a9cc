"""`Project.evaluator`: the verdict that `grade` would store, for one trace, now."""

import asyncio
import json
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pytest
from openai.types.chat import ChatCompletionMessage

import judgeflow
from judgeflow import JudgeflowError, NotTrusted, Project, Trace
from judgeflow.clock import now
from judgeflow.live import watching
from support.evaluating import same_as_grade
from support.model_server import error, message, user_text, verdict
from support.store import held
from support.user import planted

RIGHT, WRONG = {"input": "Why?", "output": "It is right."}, {"input": "Why?", "output": "It is wrong."}
FUNCTIONS = """
import time

def long(trace):
    return {"score": min(len(trace.output), 20) / 2, "evidence": f"{trace.metadata} {trace.steps[:1]}"}

def slow(trace):
    time.sleep(float(trace.output))
    return True

async def answer(request):
    return {"evidence": "Line [2] holds the answer that decides it.", "outcome": "pass"}
"""
MODEL = "model: claude-opus-5-5"
GRADERS = {
    "exact": "{kind: exact}",
    "normalized": "{kind: normalized}",
    "contains": "{kind: contains, value: right, when: \"metadata->>'topic' IS DISTINCT FROM 'none'\"}",
    "regex": r"{kind: regex, pattern: '(?<!not )right\b'}",
    "numeric": "{kind: numeric}",
    "choice": "{kind: choice}",
    "math": "{kind: math}",
    "json": "{kind: json}",
    "state": "{kind: state, against: metadata.wanted}",
    "tools": "{kind: tools, forbid: drop}",
    "sql": "{kind: sql, expression: \"dataset = 'default' AND year(time) = 2026 AND \\\"group\\\" = 'g'\"}",
    "python": "{kind: python, function: 'f.py:long', threshold: 5, range: [0, 10]}",
    "similarity": "{kind: similarity, metric: rouge_l, threshold: 0.5}",
    "judge": f"{{kind: judge, {MODEL}}}",
    "own": "{kind: judge, provider: python, model: 'f.py:answer'}",
    "reference": f"{{kind: reference, {MODEL}}}",
    "label": f"{{kind: label, {MODEL}, labels: [good, bad], passing: [good]}}",
    "score": f"{{kind: score, {MODEL}, range: [1, 5], threshold: 3}}",
    "rubric": f"{{kind: rubric, {MODEL}, items: [{{name: a, definition: Kind.}}, {{name: b, definition: Right.}}]}}",
    "panel": "{kind: panel, judges: [label, judge, own]}",
    "weighted": "{kind: stack, stages: [{name: a, checks: [contains, python, score], pass: {threshold: 0.5}}]}",
    "early": "{kind: stack, stages: [{name: a, checks: exact, decides: pass}, {name: b, checks: [judge, tools]}]}",
    "nested": "{kind: stack, when: input NOT NULL, stages: "
    "[{name: a, checks: regex}, {name: b, checks: [early, panel]}]}",
}
CALL = {"id": "1", "type": "function", "function": {"name": "drop", "arguments": '{"table": "a\\"b"}'}}
TRACES = [
    {"input": "Why?", "output": "It is right.", "reference": "It is right.", "time": "2026-03-01", "group": "g"},
    {"Input": "How many?", "OUTPUT": 18, "reference": [17, 18], "topic": "none"},
    {"input": "Half?", "output": "It is not right: \\boxed{1/2}", "reference": 0.5},
    {"input": "Refuse.", "output": "B is right", "reference": "B", "metadata": {"topic": "x"}},
    {"output": {"a": "é\x1b"}, "reference": {"a": "é\x1b"}, "state": {"n": 1}, "wanted": {"n": 1}},
    {"input": "Only a question"},
    {"input": "Float", "output": 4.0, "reference": "4"},
    {
        "system": "Be kind'); --",
        "messages": [
            {"role": "user", "content": "Drop it \\ \0 now"},
            {"role": "assistant", "tool_calls": [CALL]},
            {"role": "assistant", "content": "It is right."},
        ],
    },
]


def answer_any_kind(request):
    is_right, asked = "is right" in user_text(request), request["output_config"]["format"]["schema"]["properties"]
    if "Refuse." in user_text(request):
        return message("", "refusal")
    said = verdict("pass" if is_right else "fail", score=4 if is_right else 2, label="good" if is_right else "bad")
    items = {"a": verdict("pass"), "b": verdict("pass" if is_right else "unsure")}
    return {key: {**said, **items}[key] for key in asked}


def test_every_kind_gives_the_verdict_that_grade_stores(user, api):
    api.answer = answer_any_kind
    user.write("graders/f.py", FUNCTIONS)
    for name, settings in GRADERS.items():
        user.write(f"graders/{name}.yaml", settings)
    traces = [{"id": f"t{number}", **trace} for number, trace in enumerate(TRACES)]
    Project(user.folder).ingest(*(user.folder / user.jsonl(f"{one['id']}.jsonl", [one]) for one in traces))
    found = same_as_grade(user, [*GRADERS, "rubric.b"], traces)
    assert {one.outcome or one.status for one in found["nested"]} == {"pass", "fail", "error", "not_applicable"}
    assert {name: own[0].error for name, own in found.items() if all(one.status != "ok" for one in own)} == {}


def test_so_does_a_pairwise_judge(user, api):
    def answer(request):
        shown = user_text(request)
        return {
            "evidence": verdict("pass")["evidence"],
            "winner": "A" if shown.find("right") < shown.find("wrong") else "B",
        }

    api.answer = answer
    user.write("criteria/overall.yaml", "{rule: Which is better, pairwise: true}")
    user.write("graders/p.yaml", f"{{kind: pairwise, {MODEL}}}")
    pairs = [
        {"id": "a", "output_1": "right", "output_2": "wrong"},
        {"id": "b", "output_1": "wrong", "output_2": "right"},
    ]
    user.ingest(pairs)
    assert [one.outcome for one in same_as_grade(user, ["p"], pairs)["p"]] == ["1", "2"]


def test_a_verdict_is_no_bool_and_an_error_is_neither_pass_nor_fail(certified, api):
    judge = Project(certified.folder).evaluator("j")
    passed, failed = judge(RIGHT), judge(WRONG)
    assert (passed.passed, failed.passed, passed.trust) == (True, False, "trusted")
    assert (passed.version, passed.cost_usd > 0) == (certified.status("j")["version"], True)
    api.answer = lambda request: message("", "refusal")
    refused = judge(RIGHT)
    assert (refused.status, refused.outcome, refused.error_cause) == ("error", None, "refusal")
    with pytest.raises(JudgeflowError, match="neither pass nor fail"):
        assert refused.passed
    for one in (passed, failed, refused):
        with pytest.raises(TypeError, match="not true or false"):
            bool(one)


def test_it_takes_what_a_program_has_at_hand(user):
    user.write("graders/g.yaml", "{kind: contains, value: right}")
    project, reply = Project(user.folder), ChatCompletionMessage(role="assistant", content="It is right.")
    judge = project.evaluator("g")
    given = [[{"role": "user", "content": "Why?"}, reply], Trace("t", output="right"), {"output": np.str_("right")}]
    assert [one.outcome for one in judge.many(iter(given))] == ["pass"] * 3
    frame = pa.table({"id": ["a", "b"], "output": ["right", "no"]})
    assert judge.many(frame).to_arrow().select(["trace_id", "outcome"]).to_pydict() == {
        "trace_id": ["a", "b"],
        "outcome": ["pass", "fail"],
    }
    assert project.evaluator("g", map={"output": "reply.parts[0]"})({"reply": {"parts": ["right"]}}).passed
    log = json.loads((user.folder / shutil.copy("tests/samples/logs/mlflow.json", user.folder)).read_text())
    assert judge(log).trace_id == log["info"]["trace_id"]
    assert pickle.loads(pickle.dumps(judge))(RIGHT).passed
    for bad, said in [
        ("It is right.", "Give a dict"),
        ({"question": "Why?", "answer": "So."}, "map={'input': 'question', 'output': 'answer'}"),
        ([RIGHT, WRONG], "Give it to `many`"),
        ({"output": (word for word in ["right"])}, "holds a generator"),
        ({"output": object()}, "await it, or give its text"),
        ({"messages": {"role": "user"}}, "messages is not a JSON list"),
        ({**RIGHT, "time": "soon"}, 'time "soon" is not a date'),
    ]:
        with pytest.raises(JudgeflowError, match=said):
            judge(bad)


def test_a_clone_with_the_lock_file_needs_no_store_and_makes_none(certified):
    shutil.rmtree(certified.folder / ".judgeflow")
    before = set(certified.folder.rglob("*"))
    judge = Project(certified.folder).evaluator("j", refresh=0)
    assert (judge(RIGHT).trust, set(certified.folder.rglob("*"))) == ("trusted", before)
    certified.write("judgeflow.lock", certified.read("judgeflow.lock").replace('"trusted"', '"lapsed"'))
    with pytest.raises(NotTrusted, match="j is lapsed"):
        judge(RIGHT)


def test_a_long_lived_one_follows_its_grader_through_a_lapse_and_back(certified, api):
    project, old = Project(certified.folder), certified.status("j")["version"]
    judge, pinned = project.evaluator("j", refresh=0), project.evaluator(f"j@{old}", refresh=0)
    certified.write("graders/j.md", "Decide with care.")
    with pytest.raises(NotTrusted, match=r"prompt changed[\s\S]*judgeflow revalidate j"):
        judge(RIGHT)
    with pytest.raises(NotTrusted, match="allow_untrusted=True"):
        project.evaluator("j")
    assert api.requests == []
    assert project.evaluator("j", allow_untrusted=True)(RIGHT).trust == "lapsed"
    assert (pinned(RIGHT).version, pinned.status.trust) == (old, "trusted")
    new = project.certify("j").version
    assert (judge(RIGHT).version, judge.status.trust) == (new, "trusted")


def test_it_lapses_when_the_certificate_expires_or_cannot_be_checked(certified, monkeypatch, capsys):
    judge = Project(certified.folder).evaluator("j", refresh=0)
    with monkeypatch.context() as later, pytest.raises(NotTrusted, match="expired"):
        later.setattr(watching, "now", lambda: now() + timedelta(days=400))
        judge(RIGHT)
    certified.write("graders/j.yaml", "kind: [half")
    assert judge(RIGHT).trust == "trusted"
    assert "goes on as it was" in capsys.readouterr().err
    monkeypatch.setattr(watching, "_SECONDS_OF_GRACE", 0)
    with pytest.raises(NotTrusted, match="has not been checked"):
        judge(RIGHT)


def test_another_model_behind_the_name_ends_its_trust_and_the_paid_verdict_is_kept(certified, api):
    with Project(certified.folder).evaluator("j", record=True, concurrency=1) as judge:
        api.answer = lambda request: message(verdict("pass"), model="claude-opus-6" if api.requests[1:] else MODEL[7:])
        first, *rest = judge.many([planted(name, "pass") for name in "abc"])
        assert (first.outcome, {(one.error_cause, one.trust) for one in rest}) == ("pass", {("not_trusted", "lapsed")})
        with pytest.raises(NotTrusted, match="claude-opus-6 now answers"):
            judge(RIGHT)
    assert certified.status("j")["changed"] == ["model"]
    assert (
        certified.column("select count(*) from calls where trace_id in ('a', 'b', 'c')") == [len(api.requests)] == [2]
    )


def test_threads_and_tasks_share_one_and_each_gets_its_own_verdict(certified, api):
    certified.write("graders/c.yaml", r"{kind: regex, pattern: '(?<=Answer )\w+'}")
    certified.write("graders/s.yaml", "{kind: stack, stages: [{name: a, checks: [c, j]}]}")
    judge = Project(certified.folder).evaluator("s", allow_untrusted=True, concurrency=4)
    traces = [planted(f"n{number}", "pass" if number % 3 else "fail") for number in range(60)]
    answer, at_once, most = api.answer, [], []

    def counting(request):
        at_once.append(1)
        most.append(len(at_once))
        time.sleep(0.02)
        at_once.pop()
        return answer(request)

    async def all_at_once():
        return [await asyncio.gather(*map(judge.acall, traces)), await judge.amany(traces)]

    api.answer = counting
    with ThreadPoolExecutor(16) as threads:
        for found in (list(threads.map(judge, traces)), *asyncio.run(all_at_once())):
            assert [(one.members[0].evidence, one.passed) for one in found] == [
                (f'Matches "n{number}".', number % 3 > 0) for number in range(60)
            ]
    assert max(most) == 4


def test_a_slow_verdict_is_an_error_now_and_is_recorded_when_it_comes(certified, api):
    judge, released = Project(certified.folder).evaluator("j", timeout=0.3, record=True), threading.Event()
    api.answer = lambda request: released.wait(30) and verdict("pass")
    late = judge({"id": "late", **RIGHT})
    assert (late.outcome, late.error_cause, late.retryable) == (None, "timeout", True)
    judge.flush()
    threading.Timer(0.5, released.set).start()
    judge.close()
    assert certified.column("select outcome from verdicts where trace_id = 'late'") == ["pass"]
    certified.write("graders/f.py", FUNCTIONS)
    certified.write("graders/slow.yaml", "{kind: python, function: 'f.py:slow'}")
    check = Project(certified.folder).evaluator("slow", timeout=1)
    assert (check({"output": "60"}).error_cause, check({"output": "0"}).outcome) == ("timeout", "pass")


def test_the_budget_holds_across_threads_and_an_outage_does_not_end_it(certified, api):
    project, answer = Project(certified.folder), api.answer
    judge = project.evaluator("j", budget=0.1)
    found = judge.many([RIGHT] * 40)
    assert {one.outcome or one.error_cause for one in found} == {"pass", "budget"}
    assert sum(one.cost_usd for one in found) == pytest.approx(0.1 - judge.budget_left_usd)
    judge = project.evaluator("j", timeout=5)
    api.answer = lambda request: error(429, headers={"retry-after": "30"})
    assert {one.error_cause for one in judge.many([RIGHT] * 15)} == {"rate_limit"}
    api.answer = lambda request: error(401, f"bad key {os.environ['ANTHROPIC_API_KEY']}")
    assert re.search(r"bad key \[\w+_KEY\]", judge(RIGHT).error)
    api.answer = answer
    assert judge(RIGHT).passed


def test_what_it_records_is_what_ingest_and_grade_would_store(certified, api):
    certified.write("judgeflow.yaml", "redact: {emails: true}")
    certified.write("graders/c.yaml", "{kind: contains, value: It}")
    certified.write("graders/s.yaml", "{kind: stack, stages: [{name: a, checks: c}, {name: b, checks: j}]}")
    api.answer = lambda request: {"evidence": "Line [2] names bob@example.com.", "outcome": "pass"}
    trace = {"id": "a", "input": "I am eve@example.com", "output": "It is right.", "tier": 2}
    with Project(certified.folder).evaluator("s", record=True, allow_untrusted=True) as judge:
        assert "bob@" not in judge(trace).members[1].evidence + str(api.requests).replace("eve@", "bob@")
        assert "@example.com" not in held(certified)
        judge.many([trace, {**trace, "output": "It has changed."}, {"id": "t000", **WRONG}])
    assert certified.ingest([trace], "--dataset production")["unchanged"] == 1
    assert certified.json("grade s --dataset production")["reused"] == 3
    stored = certified.column("select trace_id from traces where dataset = 'production' order by 1")
    assert [name.partition("~")[:2] for name in stored] == [("a", ""), ("a", "~"), ("t000", "~")]
    query = "select count(*) from calls join traces using (trace_id) where dataset = 'production'"
    assert certified.column(query) == [len(api.requests)] == [4]
    assert certified.status("j")["trust"] == "trusted"
    assert certified.json("forget a")["traces"] == 2 and "It has changed." not in held(certified)
    with pytest.raises(JudgeflowError, match="is closed"):
        judge(trace)


def test_the_same_run_in_two_datasets_counts_in_both_and_redaction_is_told(user):
    user.write("judgeflow.yaml", "redact: {emails: true}")
    user.write("graders/g.yaml", "{kind: contains, value: '[redacted email]', negate: true}")
    project = Project(user.folder)
    for dataset, outputs in {"v1": ["Fine.", "Fine."], "v2": ["Fine.", "Ask bob@example.com"]}.items():
        with project.evaluator("g", record=True, dataset=dataset) as judge:
            found = judge.many([{"id": number, "output": output} for number, output in enumerate(outputs)])
    assert [(one.passed, one.redacted) for one in found] == [(True, False), (False, True)]
    graded = project.grade("g", dataset="v2")
    assert (graded.reused, graded.pass_rate) == (2, 0.5)


def test_the_step_that_it_names_after_a_change_of_model_brings_trust_back(certified, api):
    project, answer = Project(certified.folder), api.answer
    assert [one.trust for one in project.revalidate("j")] == ["trusted"]
    judge = project.evaluator("j", refresh=0)
    api.answer = lambda request: message(answer(request), model="claude-opus-6")
    with pytest.raises(NotTrusted, match="judgeflow drift j --dataset") as refusal:
        judge(RIGHT)
    certified.run(str(refusal.value).split("`")[1].removeprefix("judgeflow "), code=None)
    certified.run(certified.status("j")["next"].removeprefix("judgeflow "))
    assert judge(RIGHT).trust == "trusted"


PROGRAM = """
import os, sys, judgeflow
judge = judgeflow.Project(".").evaluator("g", record=True)
judge({"id": "parent", "output": "A secret."})
if sys.argv[1] == "fork":
    judge.flush()
    if os.fork():
        sys.exit(os.wait()[1])
    open("graders/g.yaml", "w").write("{kind: contains, value: Fine}")
    assert judge({"id": "child", "output": "Fine."}).passed
    judge.flush()
    os._exit(0)
os.kill(os.getpid(), 9)
"""


@pytest.mark.parametrize("ending", ["fork", "kill"])
def test_records_outlive_the_program_however_it_ends(user, ending):
    user.write("graders/g.yaml", "{kind: contains, value: secret}")
    ended = subprocess.run([sys.executable, "-c", PROGRAM, ending], cwd=user.folder, capture_output=True, timeout=120)
    assert (ended.returncode, ended.stderr) == (0 if ending == "fork" else -signal.SIGKILL, b"")
    user.run("forget parent")
    assert user.column("select trace_id from verdicts order by 1") == ["child"] * (ending == "fork") + ["parent"]
    assert "A secret." not in held(user)


def test_a_reward_has_partial_credit_and_none_for_an_error(user, api, capsys):
    api.answer = answer_any_kind
    for name in ("exact", "score", "judge"):
        user.write(f"graders/{name}.yaml", GRADERS[name])
    user.write("graders/both.yaml", "{kind: stack, stages: [{name: a, checks: [exact, judge]}]}")
    project = Project(user.folder)

    def reward(name, **options):
        return project.evaluator(name, map={"reference": "output"}, allow_untrusted=True).reward(**options)

    # As TRL 1.21 calls it. The data set's `output` is the right answer, and its ids repeat.
    batch = {
        "prompts": ["Why?", "Why?", "Why?", "Refuse."],
        "completions": ["Fine, it is right.", "That is right.", "", "No."],
        "completion_ids": [[1], [2], [], [3]],
        "output": ["Fine, it is right.", "Yes.", "Yes.", "Yes."],
        "id": [7] * 4,
        "trainer_state": object(),
        "log_metric": print,
    }
    assert reward("both")(**batch) == [1, 0.5, 0, None]
    assert "both met an error on 1 of 4" in capsys.readouterr().err
    assert reward("both", partial_credit=False)(**batch) == [1, 0, 0, 0]
    user.write(
        "graders/early.yaml",
        "{kind: stack, stages: [{name: a, checks: exact, decides: pass}, {name: b, checks: judge}]}",
    )
    assert reward("early")(**batch | {"output": np.array([None] * 4)}) == [1, 1, 0, None]
    assert reward("score")(**batch) == [0.75, 0.75, 0.25, None]
    shown = [
        {"role": "user", "content": "Why?"},
        {"role": "assistant", "content": "42"},
        {"role": "user", "content": "And?"},
    ]
    chats = [[{"role": "assistant", "content": text}] for text in ("42", "")]
    exact = pickle.loads(pickle.dumps(reward("exact")))
    assert (exact.__name__, exact(prompts=[shown] * 2, completions=chats, output=[42, 42])) == ("exact", [1, 0])
    with pytest.raises(JudgeflowError, match='no column "output"'):
        exact(prompts=["Why?"], completions=["42"], answer=[42])


def test_dir_lists_the_public_names():
    assert dir(judgeflow) == sorted(judgeflow.__all__)
    assert {"Evaluator", "Project", "init"} <= set(dir(judgeflow)) and "grade" in dir(judgeflow.flows)


def test_half_an_emoji_in_a_trace_is_graded(user):
    user.write("graders/g.yaml", "{kind: contains, value: cut}")

    with judgeflow.Project(user.folder).evaluator("g") as grade:
        assert grade(judgeflow.Trace("t", output="cut \ud83d")).outcome == "pass"
