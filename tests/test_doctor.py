"""`doctor GRADER`."""

import json

import pytest

from judgeflow import Project
from support import rejections
from support.model_server import KEY, Response, completion, error, message, user_text, verdict


def obliging(request):
    return {"code": "k7"} if "hello" in user_text(request) else verdict("pass")


def states(user, grader="j", code=0):
    [judge] = user.json("doctor", grader, code=code)["judges"]
    return {check["name"]: check["state"] for check in judge["checks"] if check["state"] != "ok"}


def test_a_sound_judge_with_the_cost_first_and_nothing_stored(user, api):
    user.add_judge()
    api.answer = obliging
    api.pages["/v1/models/claude-opus-5-5"] = Response({"id": "claude-opus-5-5", "max_input_tokens": 200_000})
    printed = user.run("doctor j")
    assert "3 small calls, for about $0.0" in printed.err
    assert "It reads 200,000 tokens" in printed.out
    [judge] = Project(user.folder).doctor("j").judges
    assert {check.state for check in judge.checks} == {"ok"}
    assert (judge.calls, judge.cost_usd, judge.answered_by) == (3, pytest.approx(0.018), "claude-opus-5-5")
    assert user.column("select count(*) from verdict_history") == [0]


@pytest.mark.parametrize(
    ("response", "failed"),
    [
        (error(401, f"bad key {KEY}"), "key"),
        (error(404), "model"),
        (rejections.NO_FORMAT_ON_BEDROCK, "schema"),
        (error(400, "Words never seen."), "reply"),
        (error(400, "API key not valid."), "key"),
        (error(500), "reply"),
    ],
)
def test_the_failed_check_is_named_after_one_call(user, api, response, failed):
    user.add_judge()
    api.answer = lambda request: response
    assert [name for name, state in states(user, code=2).items() if state == "failed"] == [failed]
    assert len(api.requests) == 1
    assert KEY not in user.run("doctor j", code=2).out


def test_no_key(user, api, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    user.write("graders/j.yaml", "{kind: judge, provider: openai-compatible, model: m}")
    assert states(user, code=2)["key"] == "failed"


def test_another_model_and_a_schema_that_is_not_enforced(user, api):
    user.add_judge()
    api.answer = lambda r: message("Hello!" if "hello" in user_text(r) else verdict("pass"), model="claude-opus-5-6")
    assert states(user) == {"model": "warning", "schema": "warning", "context": "unknown"}
    api.answer = lambda request: message("Hello!")
    assert states(user, code=2) == {"reply": "failed", "schema": "warning", "context": "unknown"}


def test_a_local_server_that_cuts_prompts_without_telling_its_limit(user, api):
    user.add_outputs("word " * 9000)
    settings = {"kind": "judge", "provider": "openai-compatible", "model": "gpt-test"}
    user.write("graders/j.yaml", json.dumps({**settings, "base_url": f"{api.url}/local/v1"}))

    def answer(request):
        counted = min(4096, 200 + len(user_text(request).split()))
        return completion(obliging(request), usage={"prompt_tokens": counted, "completion_tokens": 9})

    api.answer = answer
    assert states(user) == {"context": "warning", "price": "warning"}
    assert "It reads 4,096 tokens" in user.run("doctor j").out


def test_each_judge_of_a_stack_and_a_grader_with_none(user, api):
    user.add_judge()
    user.write("graders/k.yaml", "{kind: reference, model: claude-opus-5-5, prompt: k.md}")
    user.write("graders/k.md", "{{ metadata.topic }}: {{ output }}")
    user.write("graders/e.yaml", "kind: exact")
    user.write("graders/s.yaml", "{kind: stack, stages: [{name: all, checks: [e, j, k]}]}")
    api.answer = obliging
    assert [judge["grader"] for judge in user.json("doctor s")["judges"]] == ["j", "k"]
    assert "has no judge" in user.refused("doctor e")
    assert "is for the store" in user.refused("doctor j --repair")
