"""Versions, certificates, looks, leaks and lapses."""

import json
import time

import pytest

from support.model_server import error, system_text, verdict
from support.user import JUDGE, add_cells, confusion, planted

SCHEMA = {"type": "object", "properties": {"evidence": {"type": "string"}, "outcome": {"enum": ["pass", "fail"]}}}


@pytest.mark.parametrize(
    ("part", "file", "text"),
    [
        ("prompt", "graders/j.md", "Be strict."),
        ("prompt", "graders/j.yaml", JUDGE + "examples: 2"),
        ("schema", "graders/j.yaml", JUDGE + "schema: j.json"),
        ("model", "graders/j.yaml", JUDGE.replace("opus", "sonnet")),
        ("model", "graders/j.yaml", JUDGE + "effort: low"),
        ("rule", "criteria/overall.yaml", "rule: A run passes when it is kind."),
    ],
)
def test_an_edit_lapses_trust_and_undoing_it_restores_trust_for_free(certified, api, part, file, text):
    certified.write("graders/j.json", json.dumps(SCHEMA))
    original, before = certified.read(file), certified.status("j")
    certified.write(file, text)
    lapsed = certified.status("j")
    assert (lapsed["trust"], lapsed["changed"]) == ("lapsed", [part])
    assert part in lapsed["reason"]
    assert certified.column("select trust from trust") == ["lapsed"]
    certified.write(file, original)
    assert certified.status("j") == before
    assert certified.json("certify j")["repeated"]
    assert api.requests == []


def test_comments_line_ends_key_order_and_endpoints_lapse_nothing(certified):
    before = certified.status("j")
    settings = (
        "# Ours.\nprompt: j.md\nconcurrency: 2\nmodel: claude-opus-5-5\nkind: judge\nbase_url: http://127.0.0.1:1\n"
    )
    edits = {
        "graders/j.yaml": settings,
        "graders/j.md": "{# Keep it short. #}\n" + certified.read("graders/j.md") + "\n",
        "criteria/overall.yaml": "# Agreed.\n" + certified.read("criteria/overall.yaml"),
    }
    for name, text in edits.items():
        certified.write(name, b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert certified.status("j") == before


def test_the_order_of_schema_properties_counts(certified):
    certified.write("graders/j.yaml", JUDGE + "schema: j.json")
    versions = set()
    for properties in (SCHEMA["properties"], dict(reversed(SCHEMA["properties"].items()))):
        certified.write("graders/j.json", json.dumps({**SCHEMA, "properties": properties}))
        versions.add(certified.status("j")["version"])
    assert len(versions) == 2


def test_an_earlier_version_runs_from_the_store(certified, api):
    old = certified.status("j")["version"]
    certified.write("graders/j.md", "Something new.")
    assert certified.json(f"calibrate j@{old}")["trust"] == "trusted"
    assert all("Decide whether" in system_text(request) for request in api.requests)
    assert "is not a stored version" in certified.refused("calibrate j@zzz")


def test_a_reworded_rule_waits_for_carried_labels(certified):
    certified.write("criteria/overall.yaml", "rule: A run passes when it is right.")
    assert certified.status("j")["next"] == "judgeflow labels carry"
    assert certified.json("calibrate j")["n"] == 0
    assert certified.json("labels carry")["carried"] == 120
    assert certified.json("labels carry")["carried"] == 0
    assert certified.json("revalidate")[0]["trust"] == "trusted"


def test_a_bad_version_is_rejected_on_the_test_split(certified, api):
    api.answer = lambda request: verdict("pass")
    certified.write("graders/j.md", "Pass everything.")
    result = certified.json("certify j")
    assert (result["gate"], result["trust"], result["disagreements"]) == ("fail", "rejected", [])
    assert certified.column("select count(*) from disagreements") == [0]
    listed = certified.json("calibrate j --split all")["disagreements"]
    assert {one["split"] for one in listed} == {"train", "dev"}
    assert all(one["evidence"] for one in listed)


@pytest.mark.long
def test_test_labels_wear_out(certified):
    certified.write("judgeflow.yaml", "trust: {max_test_looks: 3}")
    assert certified.json("calibrate j --split all")["looks"] == 2
    certified.write("graders/j.md", "Second wording.")
    assert certified.json("certify j")["looks"] == 3
    assert certified.json("certify j")["looks"] == 3
    certified.write("graders/j.md", "Third wording.")
    worn = certified.json("certify j")
    assert (worn["n"], worn["gate"]) == (0, "insufficient")
    certified.add_labelled(60, 40, prefix="u")
    assert certified.json("certify j")["trust"] == "trusted"
    assert "judgeflow certify" in certified.refused("calibrate j --split test")


@pytest.mark.long
def test_an_expired_certificate_returns_only_on_labels_given_since(certified):
    certified.write("judgeflow.yaml", "trust: {valid_for: 1s}")
    time.sleep(1)
    assert "expired" in certified.status("j")["reason"]
    assert certified.json("certify j")["trust"] == "lapsed"
    certified.add_labelled(60, 40, prefix="u")
    renewed = certified.json("certify j")
    assert (renewed["gate"], renewed["n"] < 50) == ("pass", True)
    certified.write("judgeflow.yaml", "")
    assert certified.status("j")["trust"] == "trusted"


def test_corrected_labels_and_a_stricter_policy_lapse_trust(certified):
    certified.write("judgeflow.yaml", "trust: {min_labels: 500}")
    assert certified.status("j")["changed"] == ["policy"]
    certified.write("judgeflow.yaml", "")
    passes = certified.column("select trace_id from labels where split = 'test' and outcome = 'pass' limit 10")
    certified.label(dict.fromkeys(passes, "fail"))
    assert certified.status("j")["changed"] == ["labels"]


def test_examples_come_from_train_only(certified, api):
    certified.add_judge("examples: 4")
    certified.run("calibrate j")
    splits = certified.sql("select trace_id, split from labels")
    shown = [row["split"] for row in splits if row["trace_id"] in system_text(api.requests[0])]
    assert shown == ["train"] * 4
    held_out = next(row["trace_id"] for row in splits if row["split"] == "dev")
    certified.add_judge(f"examples: [{held_out}]")
    assert f"{held_out} as an example, but it is in the dev split" in certified.refused("calibrate j")


@pytest.mark.parametrize("split", ["train", "dev", "test"])
def test_a_pasted_held_out_trace_stops_the_calibration(certified, api, split):
    [trace_id] = certified.column(f"select trace_id from labels where split = '{split}' and outcome = 'pass' limit 1")
    trace = planted(trace_id, "pass")
    certified.write("graders/j.md", f"For example:\nQ: {trace['input']}\nA: {trace['output'].upper()}\n")
    if split == "train":
        assert certified.json("calibrate j")["gate"] == "pass"
    else:
        assert f"{trace_id} ({split})" in certified.refused("calibrate j")
        assert api.requests == []


@pytest.mark.long
def test_a_failed_renewal_is_not_undone_by_pooling(certified, api):
    certified.add_labelled(500, 500, prefix="u")
    assert certified.json("certify j --renew")["gate"] == "pass"
    certified.add_labelled(60, 40, prefix="v")
    api.answer = lambda request: verdict("pass")
    assert certified.json("certify j --renew")["trust"] == "rejected"
    assert certified.json("certify j")["trust"] == "rejected"


def test_later_labels_that_refute_a_certificate_are_said(certified, api):
    certified.add_labelled(0, 40, prefix="u")
    api.answer = lambda request: verdict("pass")
    assert "contradict it: it is wrong on 17 of 17" in certified.run("certify j --renew").out
    assert "contradict" in certified.run("status").out


def test_an_outage_spends_no_look_and_rejects_nobody(certified, api):
    certified.write("graders/j.md", "Another wording.")
    answer, api.answer = api.answer, lambda request: error(529, headers={"retry-after-ms": "1"})
    assert "No call has succeeded" in certified.run("certify j", code=3).err
    assert certified.status("j")["trust"] == "lapsed"
    api.answer = answer
    assert certified.json("certify j")["trust"] == "trusted"


def test_ties_and_groups_across_splits_are_noted(certified):
    certified.label({"t000": "fail"}, "--by second")
    certified.ingest([{**planted(f"t{i:03}", "pass"), "group": "g"} for i in range(20)], "--replace")
    notes = " ".join(certified.json("calibrate j")["notes"])
    assert "1 trace on which annotators are tied" in notes
    assert "1 group has traces in more than one split" in notes


def test_a_new_note_on_an_example_is_named_by_the_import_and_by_the_lapse(certified):
    [example] = certified.column("select trace_id from labels where split = 'train' and outcome = 'pass' limit 1")
    certified.add_judge(f"examples: [{example}]")
    assert "Trust is confirmed" in certified.run("certify j").out
    sheet = certified.csv("note.csv", [("trace_id", "outcome", "note"), (example, "pass", "Clear.")])
    said = f"The label on trace {example}, an example in j's prompt, has a new note."
    assert certified.json("labels import", sheet)["notes"][0] == said
    assert certified.status("j")["reason"].endswith(said)


def test_trust_on_few_labels_is_called_provisional(user):
    add_cells(user, confusion(70, 0, 0, 30), "random")
    user.run("certify r")
    reason = user.status("r")["reason"]
    assert "Trust is provisional" in reason and "12 more fail labels would confirm it" in reason


@pytest.mark.long
def test_no_next_step_is_the_command_just_run_or_a_version_given_up(certified, api):
    old = certified.status("j")["version"]
    certified.write("graders/j.md", "Something new.")
    assert certified.json(f"calibrate j@{old}")["next"] == "judgeflow status"
    api.answer = lambda request: verdict("pass")
    for command in ("calibrate j", "certify j", "revalidate j"):
        assert not certified.run(command).out.splitlines()[-1].endswith(command)
