"""Cloud platforms, OpenAI-compatible servers, a real local model and the Agent SDK."""

import asyncio
import json
import os
from functools import partial

import pytest

from support.model_server import KEY, completion, error, user_text, verdict


@pytest.mark.parametrize(
    ("platform", "path"),
    [
        ("bedrock", "/model/claude-opus-5-5/invoke"),
        ("bedrock-mantle", "/v1/messages"),
        ("vertex", "/publishers/anthropic/models/claude-opus-5-5:rawPredict"),
        ("foundry", "/v1/messages"),
    ],
)
def test_cloud_platforms(user, api, monkeypatch, platform, path):
    """Each is given its key, so that no SDK goes looking for the machine's."""
    settings = {"AWS_REGION": "r", "CLOUD_ML_REGION": "r", "ANTHROPIC_VERTEX_PROJECT_ID": "p", "CLOUD_KEY": KEY}
    for name, value in {**settings, "AWS_EC2_METADATA_DISABLED": "true"}.items():
        monkeypatch.setenv(name, value)
    user.add_labelled(1, 1)
    user.add_judge(f"platform: {platform}\nbase_url: {api.url}\napi_key_env: CLOUD_KEY")
    assert f"{platform} has no batches" in user.refused("grade j --batch")
    result = user.json("grade j")
    assert (result["passes"], result["fails"], result["cost_usd"], len(api.paths)) == (1, 1, None, 2)
    assert api.paths[0].endswith(path)


def test_openai(user, api):
    replies = {
        "pass": verdict("pass"),
        "schema": {"evidence": "Short.", "outcome": "pass"},
        "cut_off": completion("{", "length"),
        "refusal": completion("", refusal="No."),
        "too_long": error(400, code="context_length_exceeded"),
    }
    user.ingest([{"trace_id": name, "output": f"case {name}."} for name in replies])
    user.write("judgeflow.yaml", "prices: {gpt-test: {input: 2, output: 10, cache_read: 1}}")
    api.answer = lambda request: next(reply for name, reply in replies.items() if f"case {name}." in user_text(request))
    found = user.verdicts("{kind: judge, provider: openai-compatible, model: gpt-test, temperature: 0}")
    assert all(name == (one["outcome"] or one["error_cause"]) for name, one in found.items())
    assert (found["pass"]["cost_usd"], api.requests[0]["temperature"]) == (pytest.approx(0.0025), 0)
    api.answer = lambda request: error(429, code="insufficient_quota")
    assert "no credit" in user.run("grade g --retry-errors", code=3).err


def test_a_local_server_gets_bounded_strings_and_not_openais_key(user, api):
    user.add_labelled(1, 0)
    settings = {"kind": "judge", "provider": "openai-compatible", "model": "m"}
    assert user.states({**settings, "base_url": f"{api.url}/local/v1"}) == ["pass"]
    assert api.requests[0]["response_format"]["json_schema"]["schema"]["properties"]["evidence"]["maxLength"]
    user.write("graders/g.yaml", json.dumps({**settings, "model": "other", "base_url": f"{api.url}/v1"}))
    assert "invalid key none" in user.run("grade g", code=3).err
    user.write("graders/g.yaml", json.dumps({**settings, "base_url": "http://me:secret@127.0.0.1:1"}))
    assert "secret" not in user.refused("grade g")


def test_converted_model_graders_run(user, api):
    user.ingest([{"trace_id": "a", "output": "Paris", "gold": "paris"}])
    prompt = [
        {"role": "developer", "content": "Rate {% it %}."},
        {"role": "user", "content": "{{item.gold}} / {{ sample.output_text }}"},
    ]
    label = {"type": "label_model", "name": "l", "labels": ["same", "other"], "passing_labels": ["same"]}
    score = {"type": "score_model", "name": "s", "range": [1, 7], "pass_threshold": 5}
    user.run(
        "convert", user.write("e.json", json.dumps([{**one, "model": "m", "input": prompt} for one in (label, score)]))
    )
    api.answer = lambda r: {
        "evidence": "It names the same city as the gold.",
        **({"score": 6} if "Score" in str(r) else {"label": "same"}),
    }
    assert user.json("grade e")["passes"] == 1
    assert user_text(api.requests[0]) == "Rate {% it %}.\n\nparis / Paris"


@pytest.mark.skipif(not os.environ.get("JUDGEFLOW_TEST_LLAMA"), reason="JUDGEFLOW_TEST_LLAMA names no llama.cpp server")
def test_a_real_model_near_chance_is_not_trusted(user):
    sums = {f"s{i:02}": (i + 3, i % 7 + 2, 0 if i % 2 else i % 3 + 1) for i in range(95)}
    user.ingest(
        [{"trace_id": k, "input": f"{a} + {b}?", "output": str(a + b + off)} for k, (a, b, off) in sums.items()]
    )
    user.label({name: "fail" if off else "pass" for name, (_, _, off) in sums.items()}, "--by synthetic")
    properties = {"evidence": {"type": "string", "maxLength": 30}, "outcome": {"enum": ["pass", "fail"]}}
    user.write("graders/short.json", json.dumps({"type": "object", "properties": properties}))
    server = {"base_url": os.environ["JUDGEFLOW_TEST_LLAMA"], "concurrency": 1, "schema": "short.json"}
    user.write(
        "graders/g.yaml", json.dumps({"kind": "judge", "provider": "openai-compatible", "model": "smol", **server})
    )
    result = user.json("certify g")
    assert (result["n"] >= 40, result["errors"], result["trust"]) == (True, 0, "rejected"), result


class Cli:
    """Stands where the Agent SDK's program would, behind the SDK's `Transport` seam."""

    def __init__(self, results, prompts):
        self.results, self.prompts, self.out = results, prompts, asyncio.Queue()

    async def write(self, data):
        sent = json.loads(data)
        if sent["type"] == "control_request":
            response = {"subtype": "success", "request_id": sent["request_id"], "response": {}}
            return self.out.put_nowait({"type": "control_response", "response": response})
        self.prompts.append(sent)
        self.out.put_nowait(self.results.pop(0))
        return self.out.put_nowait(None)

    async def read_messages(self):
        while (item := await self.out.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item

    async def connect(self):
        pass

    end_input = close = connect

    def is_ready(self):
        return True


def ended(subtype="success", **fields):
    times = {"duration_ms": 1, "duration_api_ms": 1, "num_turns": 1, "session_id": "s", "total_cost_usd": 0.01}
    return {"type": "result", "subtype": subtype, "is_error": subtype != "success", **times, **fields}


def test_agent_sdk(user, monkeypatch):
    sdk = pytest.importorskip("claude_agent_sdk", reason="the agent-sdk extra is not installed")
    subtypes = [
        "error_max_turns",
        "error_max_budget_usd",
        "error_during_execution",
        "error_max_structured_output_retries",
    ]
    faults = [*map(ended, subtypes), ended(), sdk.ProcessError("It crashed.", 1)]
    good = ended(structured_output=verdict("pass"))
    results, prompts, given = [fault for fault in faults for _ in range(2)] + [faults[0], good], [], []

    def query(real, prompt, options):
        given.append(options)
        return real(prompt=prompt, options=options, transport=Cli(results, prompts))

    monkeypatch.setattr(sdk, "query", partial(query, sdk.query))
    user.add_outputs(*(f"See @/etc/hostname {i}" for i in range(7)))
    found = list(user.verdicts("{kind: judge, provider: agent-sdk, model: claude-opus-5-5, concurrency: 1}").values())
    assert ([one["status"] for one in found], results) == (["error"] * 6 + ["ok"], [])
    assert all(subtype in one["error"] for subtype, one in zip(subtypes, found, strict=False))
    assert found[-1]["cost_usd"] == 0.02
    options = vars(given[0])
    wanted = {"max_turns": 1, "tools": [], "strict_mcp_config": True, "setting_sources": [], "verbatim_prompts": True}
    assert {key: options[key] for key in wanted} == wanted
    assert (options["output_format"]["type"], options["max_budget_usd"]) == ("json_schema", 1)
    assert "@/etc/hostname 0" in prompts[0]["message"]["content"]
