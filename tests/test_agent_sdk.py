"""The Agent SDK's real program, with the loopback server in place of the API."""

import base64
import io
import json
import os
from datetime import UTC, datetime

import pytest
from PIL import Image

from judgeflow import Trace
from judgeflow.schemas.records import Attachment
from support.model_server import error, message, verdict

pytest.importorskip("claude_agent_sdk", reason="the agent-sdk extra is not installed")
AGENT = {"kind": "judge", "provider": "agent-sdk", "model": "claude-opus-5-5", "concurrency": 1, "retries": 0}


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """So that the program finds no login and no settings of whoever runs the tests."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(folder / ".claude"))
    return folder


def sent(request):
    return json.dumps([request["system"], request["messages"]])


def test_the_request_has_no_date_folder_or_local_file_and_no_session_is_kept(bare, api, home, tmp_path):
    (tmp_path / "private.txt").write_text("PRIVATE-WORDS")
    bare.add_outputs(f"See @{tmp_path}/private.txt for ORDER-77.")
    api.answer = lambda request: verdict("pass")
    first, second = (bare.verdicts(AGENT)["0000"] for _ in range(2))
    assert (first["outcome"], second["answered_by"], first["cost_usd"]) == ("pass", "claude-opus-5-5", 0.006)
    assert sent(api.requests[0]) == sent(api.requests[1])
    for unwanted in (f"{datetime.now(UTC):%Y-%m-%d}", "judgeflow-agent-", "PRIVATE-WORDS"):
        assert unwanted not in sent(api.requests[0])
    assert [path for path in home.rglob("*") if path.is_file() and b"ORDER-77" in path.read_bytes()] == []


def test_a_refusal_is_an_error_and_no_other_model_is_asked(user, api):
    refusal = message("No.", "refusal")
    refusal.body["stop_details"] = {"type": "refusal", "category": "cyber"}
    user.add_outputs("harmless", "exploit")
    api.answer = lambda request: refusal if "exploit" in sent(request) else verdict("pass")
    user.write("graders/g.yaml", json.dumps(AGENT))
    result = user.json("grade g")
    assert (result["passes"], result["errors_by_cause"], result["model_changed"]) == (1, {"refusal": 1}, False)
    assert {request["model"] for request in api.requests} == {*user.column("select answered_by from calls")}


@pytest.mark.parametrize(
    ("response", "cause"),
    [(error(529), "rate_limit"), (error(400, "prompt is too long: 213462 tokens > 200000 maximum"), "too_long")],
)
def test_a_failed_call_names_no_model(bare, api, response, cause):
    bare.add_outputs("a")
    api.answer = lambda request: response
    found = bare.verdicts(AGENT)["0000"]
    assert (found["error_cause"], found["answered_by"], len(api.requests)) == (cause, None, 1)


def test_the_model_may_speak_first_or_write_its_verdict_as_text(bare, api):
    bare.add_outputs("a")
    api.answer = lambda request: message("Let me look.") if len(api.requests) == 1 else verdict("pass")
    assert (bare.states(AGENT), len(api.requests)) == (["pass"], 2)
    api.answer = lambda request: message(verdict("fail"))
    assert bare.states(AGENT) == ["fail"]
    api.answer = lambda request: {"evidence": "回答正确，与参考一致。", "outcome": "pass"}
    assert bare.states(AGENT) == ["pass"]


def test_a_schema_of_any_draft(bare, api):
    properties = {"evidence": {"$ref": "#/$defs/text"}, "outcome": {"enum": ["pass", "fail"], "x-order": 2}}
    properties["seen"] = {"type": "string", "format": "date-time"}
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", "$id": "urn:verdict", "type": "object"}
    bare.write(
        "graders/s.json", json.dumps({**schema, "$defs": {"text": {"type": "string"}}, "properties": properties})
    )
    bare.add_outputs("a")
    api.answer = lambda request: verdict("pass")
    assert bare.states({**AGENT, "schema": "s.json"}) == ["pass"]


@pytest.mark.parametrize(
    ("response", "said"), [(error(429, code="enforced_spend_limit_reached"), "spend limit"), (error(401), "the key")]
)
def test_a_fault_that_no_trace_escapes_stops_the_run(user, api, response, said):
    user.add_outputs("a", "b", "c")
    user.write("graders/g.yaml", json.dumps({**AGENT, "retries": 5}))
    api.answer = lambda request: response
    assert (said in user.run("grade g", code=3).err, len(api.requests)) == (True, 1)


def test_a_login_is_a_setting_of_its_own(user, api, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", os.environ["ANTHROPIC_API_KEY"])
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    user.add_outputs("a")
    user.write("graders/g.yaml", json.dumps(AGENT))
    assert "`login: true`" in user.run("grade g", code=3).err
    api.answer = lambda request: verdict("pass")
    assert user.states({**AGENT, "login": True}) == ["pass"]


def test_an_answer_that_the_program_turns_down_is_still_read_at_our_own_price(bare, api):
    bare.add_outputs("a")
    bare.write("judgeflow.yaml", "prices: {claude-opus-5-5: {input: 1, output: 10}}")
    api.answer = lambda request: verdict("PASS")
    found = bare.verdicts({**AGENT, "max_budget_usd": 0.001})["0000"]
    assert (found["outcome"], found["cost_usd"], len(api.requests)) == ("pass", pytest.approx(0.002), 1)


def test_no_verdict_is_given_without_an_image_that_the_program_dropped(bare, api):
    def png(side):
        Image.effect_noise((side, side), 9).save(file := io.BytesIO(), "png")
        return base64.b64encode(file.getvalue()).decode()

    images = {"small": png(9), "large": png(2500), "rejected": png(9), "broken": png(9)[:60]}
    bare.traces = [Trace(n, output=n, attachments=[Attachment("a", "image/png", data)]) for n, data in images.items()]
    rejection = error(400, "Could not process image")
    api.answer = lambda r: rejection if "rejected" in sent(r) and "base64" in sent(r) else verdict("pass")
    found = [one["outcome"] or one["error_cause"] for one in bare.verdicts(AGENT).values()]
    assert found == ["pass", "pass", "bad_attachment", "bad_attachment"]
