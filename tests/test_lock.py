"""The gate in a checkout that has no store and no key."""

import shutil
import time

import pytest

from support.user import User


def checkout(user, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    bare = user.folder.parent / "checkout"
    return User(shutil.copytree(user.folder, bare, ignore=shutil.ignore_patterns(".judgeflow")))


@pytest.mark.parametrize(
    ("file", "text", "reason"),
    [
        ("graders/j.md", "Another prompt.", "Its prompt changed"),
        ("criteria/overall.yaml", "rule: Another rule.", "Its rule changed"),
        ("judgeflow.yaml", "trust: {valid_for: 1s}", "expired"),
        ("judgeflow.yaml", "trust: {min_tnr: 0.99}", "stricter"),
        ("graders/k.yaml", "{kind: judge, model: claude-opus-5-5}", "no certificate"),
    ],
)
def test_the_lock_file_opens_the_gate_only_for_what_was_certified(certified, monkeypatch, file, text, reason):
    bare = checkout(certified, monkeypatch)
    assert bare.json("gate judges")["from_lock"] == ["j"]
    bare.write(file, text)
    time.sleep(reason == "expired")
    assert reason in bare.run("gate judges --markdown gate.md", code=1).out
    assert reason in bare.read("gate.md")
    assert not (bare.folder / ".judgeflow").exists()


def test_examples_and_lapses_reach_the_lock_file(certified, monkeypatch, api):
    certified.add_judge("examples: 2\n")
    certified.run("certify j")
    certified.label(dict.fromkeys(certified.column("select trace_id from labels where split = 'test'"), "pass"))
    lapsed = certified.read("judgeflow.lock")
    certified.label({f"t{i:03}": "pass" if i < 70 else "fail" for i in range(120)}, "--again")
    bare = checkout(certified, monkeypatch)
    bare.run("gate judges")
    bare.write("judgeflow.lock", lapsed)
    assert "corrected" in bare.run("gate judges", code=1).out
    bare.write("judgeflow.lock", "<<<<<<< HEAD")
    assert "damaged" in bare.refused("gate judges")
