"""Stacks and panels."""

import json
from itertools import product

import pytest

from judgeflow import Trace
from support.user import User

STACK = {"kind": "stack", "stages": [{"name": "gates", "checks": ["right"]}, {"name": "quality", "checks": ["j"]}]}


def test_no_judge_is_paid_for_a_trace_that_failed_the_gate(user, api):
    user.add_labelled(7, 13)
    user.add_judge()
    user.write("graders/right.yaml", "{kind: contains, value: is right}")
    user.write("graders/g.yaml", json.dumps(STACK))
    result = user.json("grade g")
    assert (len(api.requests), result["calls_saved"], result["passes"], result["fails"]) == (7, 13, 7, 13)
    assert [(check["name"], check["pass_rate"], check["skipped"]) for check in result["checks"]] == [
        ("right", 0.35, 0),
        ("j", 1, 13),
    ]
    assert result["cost_usd"] == pytest.approx(7 * 0.006)
    assert user.column("select count(*) from stack_checks where check_name = 'j' and status = 'skipped'") == [13]
    assert user.sql("select evidence, score from verdicts where grader = 'g' and trace_id = 't019'") == [
        {"evidence": 'Failed at stage gates: right. right: Lacks "is right".', "score": 0}
    ]
    assert (user.json("grade j")["graded"], user.json("grade right")["graded"]) == (13, 0)
    user.verdicts({**STACK, "stages": STACK["stages"][::-1]}, "other")
    assert len(api.requests) == 20
    assert user.column("select count(*) from verdict_history where grader = 'right'") == [20]


def test_a_stack_lapses_with_its_members_and_old_versions_still_run(certified, api):
    certified.write("graders/right.yaml", "{kind: contains, value: Answer}")
    certified.write("graders/g.yaml", json.dumps(STACK))
    version = certified.json("certify g")["version"]
    assert (certified.status("g")["needs_trust"], certified.status("right")["needs_trust"]) == (True, False)
    certified.write("graders/j.md", "New.")
    assert certified.status("g")["changed"] == ["member j"]
    assert certified.json(f"calibrate g@{version}")["trust"] == "trusted"
    assert not any("New." in json.dumps(request) for request in api.requests)


def with_letters(project):
    """Checks a, b and c. Returns a trace for every way that they can pass (1), fail (0) or err (x)."""
    for place, name in enumerate("abc", start=1):
        project.write(f"graders/{name}.yaml", f"{{kind: sql, expression: 'output[{place}]::INT = 1'}}")
    return [{"trace_id": "".join(said), "output": "".join(said)} for said in product("10x", repeat=3)]


@pytest.fixture
def lettered(bare):
    bare.traces = [Trace(**fields) for fields in with_letters(bare)]
    return bare


def one_stage(rule):
    return {"kind": "stack", "stages": [{"name": "s", "checks": list("abc"), "pass": rule}]}


@pytest.mark.parametrize(
    ("settings", "passes"),
    [
        (one_stage("all"), lambda a, b, c: a and b and c),
        ({"kind": "stack", "stages": [{"name": n, "checks": n} for n in "abc"]}, lambda a, b, c: a and b and c),
        (one_stage({"must_have": "a", "at_least": 1}), lambda a, b, c: a and (b or c)),
        (one_stage({"weights": {"a": 0.1, "b": 0.2, "c": 0.7}, "threshold": 0.8}), lambda a, b, c: c and (a or b)),
        ({"kind": "panel", "judges": list("abc")}, lambda a, b, c: a + b + c >= 2),
        ({"kind": "panel", "judges": list("abc"), "vote": "any"}, lambda a, b, c: a or b or c),
    ],
)
def test_an_error_decides_only_when_the_outcome_depends_on_it(lettered, settings, passes):
    for said, verdict in lettered.verdicts(settings).items():
        possible = {bool(passes(*map(int, said.replace("x", guess)))) for guess in "01"}
        assert (verdict["outcome"] or "error") == (
            "error" if len(possible) == 2 else "pass" if True in possible else "fail"
        )


def test_an_undecided_stack_is_not_graded_again(user):
    user.ingest(with_letters(user))
    assert "error" in user.states(one_stage("all"))
    stored = user.column("select count(*) from verdict_history")
    assert user.json("grade g")["graded"] == 0
    assert user.column("select count(*) from verdict_history") == stored


def test_a_panels_other_rules_for_errors(lettered):
    abstaining = lettered.verdicts({"kind": "panel", "judges": list("abc"), "on_error": "abstain"})
    assert [abstaining[said]["outcome"] for said in ("1xx", "10x", "xxx")] == ["pass", "fail", None]
    assert lettered.verdicts({"kind": "panel", "judges": list("abc"), "on_error": "error"})["11x"]["status"] == "error"


def test_weights_use_scores_and_stacks_nest(user):
    user.add_outputs(("a b c d", "a b c x"), ("a b c d", "a x y z"))
    user.write("graders/near.yaml", "{kind: similarity, metric: rouge_1, threshold: 1}")
    user.write("graders/has.yaml", "{kind: contains, value: a}")
    user.write("graders/inner.yaml", "{kind: stack, stages: [{name: s, checks: [near, has], pass: {threshold: 0.8}}]}")
    assert user.states("{kind: stack, stages: [{name: s, checks: [has, inner]}]}") == ["pass", "fail"]
    assert user.column("select score from verdicts where grader = 'inner' order by trace_id") == [0.875, 0.625]
    assert user.column("select count(*) from verdicts where grader = 'has'") == [2]
    user.write("graders/has.yaml", "{kind: stack, stages: [{name: s, checks: [g]}]}")
    assert "contains itself: g > has > g" in user.refused("grade g")


def test_the_support_template_runs_with_no_key(tmp_path, api):
    user = User(tmp_path)
    for command in user.json("init --template support-agent")["next"]:
        printed = user.run(command.removeprefix("judgeflow ")).out
    assert "Judge calls saved by earlier stages: 48" in printed
    assert all(check["fails"] >= 6 for check in user.json("grade support")["checks"])
    assert user.json("certify support")["trust"] == "trusted"
    assert api.requests == []
