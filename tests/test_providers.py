"""Cloud platforms, OpenAI-compatible servers and a real model on llama.cpp."""

import json
import os

import pytest

from support.model_server import completion, error, user_text, verdict


@pytest.mark.parametrize(
    ("platform", "path"),
    [
        ("bedrock", "/model/claude-opus-5-5/invoke"),
        ("bedrock-mantle", "/v1/messages"),
        ("vertex", "/publishers/anthropic/models/claude-opus-5-5:rawPredict"),
        ("foundry", "/v1/messages"),
    ],
)
def test_cloud_platforms(user, api, cloud, platform, path):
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
    sums = {f"s{i:02}": (i + 3, i % 7 + 2, 0 if i % 2 else i % 3 + 1) for i in range(48)}
    user.write("judgeflow.yaml", "trust: {min_labels: 20, min_per_class: 8}")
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
    assert (result["n"] >= 20, result["errors"], result["trust"]) == (True, 0, "rejected"), result
