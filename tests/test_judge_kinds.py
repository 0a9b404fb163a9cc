"""Rubric, label, score, reference and pairwise judges, and attachments."""

import base64
import json
import re

from support.model_server import error, system_text, user_text, verdict

MODEL = {"model": "claude-opus-5-5"}
WHY = {"evidence": "Line [1] holds the answer that decides it."}
RUBRIC = {
    "kind": "rubric",
    **MODEL,
    "items": [{"name": name, "definition": f"It is {name}.", "fail_examples": f"Not {name}."} for name in "abc"],
    "pass": {"must_have": "a", "at_least": 1},
}


def said(request, tag="trace"):
    return re.search(f"<{tag}>\n(.*)\n</{tag}>", user_text(request), re.DOTALL)[1].rpartition(": ")[2]


def answer_rubric(request):
    words = {"P": "pass", "F": "fail", "U": "unsure"}
    return {name: verdict(words[letter]) for name, letter in zip("abc", said(request), strict=False)}


def test_a_rubric_is_one_call_and_code_decides(user, api):
    user.add_outputs("PPF", "FPP", "PFF", "PUF", "PUP")
    api.answer = answer_rubric
    assert user.states(RUBRIC) == ["pass", "fail", "fail", "fail", "pass"]
    assert "b: It is b.\n  Fails: Not b." in system_text(api.requests[0])
    assert user.column("select trace_id from rubric_items where unsure order by 1") == ["0003", "0004"]
    assert user.states({**RUBRIC, "unsure": "error"})[3:] == ["error", "pass"]
    assert user.states({**RUBRIC, "unsure": "pass"})[3:] == ["pass", "pass"]
    assert len(api.requests) == 5


def test_a_rubric_item_is_calibrated_on_its_own_labels(user, api):
    user.add_outputs(*(f"P{'PF'[i % 2]}P {i}" for i in range(100)))
    api.answer = answer_rubric
    user.states(RUBRIC)
    user.label({f"{i:04}": "fail" if i % 2 else "pass" for i in range(100)}, "--criterion g.b")
    result = user.json("certify g.b")
    assert (result["criterion"], result["trust"], result["tnr"]["value"], len(api.requests)) == (
        "g.b",
        "trusted",
        1,
        100,
    )
    user.write("graders/g.yaml", json.dumps(RUBRIC).replace("It is b.", "It is very b."))
    assert "rule" in user.status("g.b")["changed"]


def test_label_and_score_judges(user, api):
    user.add_outputs("Polite", "rude", "4", "3.5", "9")
    api.answer = lambda request: {**WHY, "label": said(request)}
    labels = {"kind": "label", **MODEL, "labels": ["polite", "rude"], "passing": "polite"}
    assert user.states(labels) == ["pass", "fail", "error", "error", "error"]
    api.answer = lambda request: f'{{"evidence": "{WHY["evidence"]}", "score": {said(request)}}}'
    score = {"kind": "score", **MODEL, "range": [1, 5], "threshold": 4}
    assert user.states(score) == ["error", "error", "pass", "fail", "error"]
    assert user.column("select score from verdicts where score > 0 order by 1") == [3.5, 4]


def test_a_reference_judge_and_a_schema_with_other_names(user, api):
    user.add_outputs(("7", "seven"), "7")
    user.write(
        "graders/s.json",
        json.dumps(
            {"type": "object", "properties": {"why": {"type": "string"}, "verdict": {"enum": ["PASS", "FAIL"]}}}
        ),
    )
    api.answer = lambda request: {"why": said(request, "reference"), "verdict": "PASS"}
    settings = {"kind": "reference", **MODEL, "schema": "s.json"}
    found = user.verdicts({**settings, "fields": {"outcome": "verdict", "evidence": "why"}}).values()
    assert [(v["outcome"], v["evidence"], v["error_cause"]) for v in found] == [
        ("pass", "seven", None),
        (None, None, "missing_field"),
    ]
    user.write("graders/g.yaml", json.dumps(settings))
    assert "fields: {outcome: NAME}" in user.refused("grade g")


def add_pairs(user, pairs):
    user.write("criteria/overall.yaml", "rule: Which is better?\npairwise: true")
    systems = {"system_1": "old-system", "system_2": "new-system"}
    user.ingest(
        [
            {"trace_id": f"{i:03}", "input": str(i), "output_1": a, "output_2": b, **systems}
            for i, (a, b) in enumerate(pairs)
        ]
    )


def prefers_good_else_first(request):
    return {**WHY, "winner": "B" if (said(request, "output_a"), said(request, "output_b")) == ("bad", "good") else "A"}


def test_pairs_are_judged_in_both_orders(user, api):
    add_pairs(user, [("good", "bad"), ("bad", "good"), ("bad", "bad"), ("good", "bad")] * 25)
    user.label({f"{i:03}": ["1", "2", "tie", "1"][i % 4] for i in range(100)})
    api.answer = prefers_good_else_first
    found = list(user.verdicts({"kind": "pairwise", **MODEL}).values())[:3]
    assert [(v["outcome"], v["details"]["consistent"]) for v in found] == [("1", True), ("2", True), ("tie", False)]
    assert found[0]["input_tokens"] == 2000
    assert not any("-system" in json.dumps(request) for request in api.requests)
    result = user.json("calibrate g --split all")
    rates = {name: rate["value"] for name, rate in result["pairwise"].items()}
    assert rates == {"agreement": 1, "order_consistency": 0.75, "first_shown_wins": 0.625}
    assert (result["kappa"]["value"], result["accuracy"]["value"], result["tp"]) == (1, 0.75, None)
    assert "order consistency" in user.run("certify g").out
    assert user.status("g")["trust"] == "trusted"


def test_a_failed_second_order_does_not_pay_for_the_first_again(user, api):
    add_pairs(user, [("good", "bad")])
    api.answer = lambda r: error(413) if said(r, "output_a") == "bad" else prefers_good_else_first(r)
    assert user.states({"kind": "pairwise", **MODEL}) == ["error"]
    api.answer = prefers_good_else_first
    assert user.json("grade g --retry-errors")["winners"] == {"1": 1}
    assert len(api.requests) == 3


def test_images_and_pdfs_reach_the_judge_only_from_allowed_folders(user, api):
    user.write("shots/a.pdf", b"%PDF-1")
    user.write("secret.png", b"secret")
    (user.folder / "shots/link.png").symlink_to(user.folder / "secret.png")
    inline = {"type": "image_url", "image_url": {"url": "data:image/png;base64,aGk="}}
    remote = {"type": "image", "source": {"type": "url", "url": f"{api.url}/x.png"}}
    traces = [
        {"trace_id": "a", "messages": [{"role": "user", "content": [{"type": "tool_result", "content": [inline]}]}]},
        {"trace_id": "b", "output": "x", "attachments": ["shots/a.pdf"]},
        {"trace_id": "c", "output": "x", "attachments": "shots/link.png"},
        {"trace_id": "d", "messages": [{"role": "user", "content": [remote]}]},
    ]
    user.ingest(traces)
    assert user.states({"kind": "judge", **MODEL}) == ["fail", "error", "error", "error"]
    assert user.ingest(traces, "--allow-files shots --replace")["replaced"] == 1
    assert user.states({"kind": "judge", **MODEL}) == ["fail", "fail", "error", "error"]
    blocks = [request["messages"][0]["content"][0] for request in api.requests]
    assert [(b["type"], base64.b64decode(b["source"]["data"])) for b in blocks] == [
        ("image", b"hi"),
        ("document", b"%PDF-1"),
    ]
    user.write("shots/a.pdf", b"%PDF-2")
    assert "different content (files)" in user.refused("ingest traces.jsonl --allow-files shots")
    assert user.states({"kind": "judge", **MODEL, "attachments": "ignore"}) == ["fail"] * 4
