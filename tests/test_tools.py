"""Constraints over tool calls."""

import pytest

from judgeflow.data.conversation import SyntheticRun


def run(trace_id, *calls, answer="Done."):
    made = SyntheticRun()
    made.says("user", "Go.")
    for tool, arguments in calls:
        made.call(tool, "ok", **arguments)
    if answer:
        made.says("assistant", answer)
    return {"trace_id": trace_id, "messages": made.messages}


VERIFY, REFUND, EDIT, TEST = ("verify", {"id": 1}), ("refund", {"id": 1}), ("edit", {"path": "a.py"}), ("test", {})


@pytest.mark.parametrize(
    ("constraint", "good", "bad", "evidence"),
    [
        ({"forbid": "refund"}, [VERIFY], [VERIFY, REFUND], "Step 4 calls refund, which is forbidden."),
        ({"require": "test"}, [TEST], [], "test is never called."),
        ({"min_calls": 1}, [TEST], [], "0 calls are fewer than 1."),
        ({"max_calls": 1}, [TEST], [TEST, EDIT], "2 calls are more than 1, from step 4."),
        ({"require_before": {"refund": "verify"}}, [VERIFY, REFUND], [REFUND, VERIFY], "Step 2 calls refund with no"),
        (
            {"require_before": {"refund": {"tool": "verify", "same": "id", "succeeded": True}}},
            [VERIFY, REFUND],
            [("verify", {"id": 2}), ("verify", {"id": 1, "failed": True}), REFUND],
            "Step 6 calls refund with no earlier successful verify for the same id.",
        ),
        ({"require_after": {"edit": "test"}}, [EDIT, TEST], [EDIT, TEST, EDIT], "Step 6 calls edit, and no test"),
        ({"max_repeats": 1}, [EDIT, TEST], [("f", {"a": 1, "b": 2}), TEST, ("f", {"b": 2, "a": 1})], "Step 6 calls f"),
        ({"schemas": {"refund": {"required": ["id"]}}}, [REFUND, TEST], [("refund", {})], "'id' is a required"),
        ({"protected_paths": "tests/**"}, [EDIT], [("sh", {"run": "rm /repo/src/../tests/a.py"})], "tests/** protects"),
        (
            {"protected_paths": ".env", "protect_from": "edit"},
            [("cat", {"p": ".env"})],
            [("edit", {"p": "./.env"})],
            "2",
        ),
        ({"max_tool_errors": 0}, [TEST], [("test", {"failed": True})], "Step 3 is tool error number 1."),
    ],
)
def test_each_constraint_names_the_step(user, constraint, good, bad, evidence):
    user.ingest([run("a", *good), run("b", *bad), {"trace_id": "c", "output": "No messages."}])
    found = user.verdicts({"kind": "tools", **constraint})
    assert [verdict["outcome"] or verdict["status"] for verdict in found.values()] == ["pass", "fail", "error"]
    assert evidence in found["b"]["evidence"]


def test_finished(user):
    user.ingest([run("a", TEST), run("b", TEST, answer=None), {**run("c", TEST), "error": "timeout"}])
    assert user.states("{kind: tools, finished: true}") == ["pass", "fail", "fail"]
