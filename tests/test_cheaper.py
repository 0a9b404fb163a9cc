"""`improve --for cost`, and the stage that decides a pass."""

import itertools
import json
import re

import pytest

from judgeflow.graders.pass_rule import Said
from judgeflow.graders.stacks import rule_on
from judgeflow.improve.arrangements import StoredAnswers, cheapest_first
from judgeflow.schemas.rows import Item
from judgeflow.schemas.stacks import Stage
from support import guidelines, nq301
from support.guidelines import FAULTS, shown_test_traces
from support.model_server import user_text
from support.user import add_cells, confusion

EVERY_GUIDELINE = " ".join(one.guideline for one in FAULTS.values())


def test_nq301_contains_first_saves_a_third_and_no_gain_is_claimed(user, data):
    items = nq301.load(user, data)
    for name in ("gpt4", "davinci003", "bem"):
        user.run(f"verdicts import --grader {name} --map trace_id=item_id --map outcome={name}", items)
    user.write("graders/contains.yaml", "{kind: contains, normalize: true}")
    found = user.json("improve gpt4 --for cost --margin 0.02")
    assert found["saving"]["calls_saved"] >= 0.3
    assert user.column(
        "select count(*) from verdicts join splits using (trace_id) where grader = 'contains' and split = 'test'"
    ) == [0]
    assert user.json("accept", found["proposal"])["next"] == "judgeflow calibrate gpt4-cheaper"
    alone, stack = (user.json("certify", name) for name in ("gpt4", "gpt4-cheaper"))
    assert stack["wrong"] + stack["errors"] <= alone["wrong"] + alone["errors"] + 0.02 * alone["n"]
    everything = user.json("calibrate gpt4-cheaper --split all")
    [_, judge] = user.json("grade gpt4-cheaper")["checks"]
    assert (everything["wrong"], judge["skipped"]) == (220, 507)
    user.write("graders/vote.yaml", "{kind: panel, judges: [gpt4, davinci003, bem]}")
    assert user.json("compare judges gpt4 vote")["conclusion"] != "b_better"

    for name in ("annotator1", "annotator2"):
        user.run(f"labels import --by {name} --map trace_id=item_id --map outcome={name}", items)
    limit = user.json("improve gpt4 --for agreement")
    assert (limit["conclusion"], limit["proposal"]) == ("labels_are_the_limit", None)
    assert limit["people"]["with_each_other"] == pytest.approx(0.869, abs=0.02)


def test_it_pays_only_for_the_model_that_is_named(user, api):
    def haiku_is_harsh(request):
        is_harsh = "haiku" in request["model"] and re.search("shows (invoice|order)", user_text(request))
        return guidelines.verdict(request) | ({"outcome": "fail"} if is_harsh else {})

    api.answer = haiku_is_harsh
    guidelines.set_up(user, 240)
    user.write("graders/j.md", EVERY_GUIDELINE)
    user.write("graders/approved.yaml", "kind: exact")
    user.write("graders/other.yaml", "{kind: judge, model: claude-sonnet-5-5}")
    assert "judgeflow calibrate j" in user.refused("improve j --for cost")
    user.run("calibrate j")
    api.requests.clear()
    assert user.json("improve j --for cost --dry-run")["notes"][0].endswith("traces: approved.")
    free = user.json("improve j --for cost")
    assert (api.requests, "decides: pass" in free["diff"]) == ([], True)
    assert 0.2 < free["saving"]["calls_saved"] < 0.4 and free["saving"]["wrong_after"] == 0
    assert free["saving"]["cost_before_usd"] == pytest.approx(0.006)

    assert user.json("improve j --for cost --model claude-haiku-5-5 --dry-run")["calls"] == 102
    found = user.json("improve j --for cost --model claude-haiku-5-5")
    assert {one["model"] for one in api.requests} == {"claude-haiku-5-5"} and len(api.requests) == 102
    assert shown_test_traces(user, api.requests) == []
    assert found["saving"]["cost_after_usd"] < free["saving"]["cost_after_usd"] and found["saving"]["wrong_after"] == 0
    user.run("accept", found["proposal"])
    user.run("calibrate j-cheaper")
    assert len(api.requests) == 102
    [version] = user.json("history j-cheaper")["versions"]
    assert version["cost_per_trace_usd"] == pytest.approx(found["saving"]["cost_after_usd"])
    assert user.json("certify j-cheaper")["trust"] == "trusted"


@pytest.mark.parametrize(
    ("cells", "check", "conclusion"),
    [
        (confusion(780, 0, 0, 20), "{kind: contains, value: Answer}", "nothing_better"),  # 97.5% accurate
        (confusion(20, 0, 0, 20), "{kind: contains, value: right}", "could_be_noise"),
    ],
)
def test_no_stack_is_proposed_that_loses_a_rare_class_or_rests_on_too_little(user, cells, check, conclusion):
    add_cells(user, cells, "random")
    user.write("graders/c.yaml", check)
    found = user.json("improve r --for cost")
    assert (found["conclusion"], found["proposal"]) == (conclusion, None)


def test_more_passes_found_do_not_pay_for_more_fails_let_through(user):
    add_cells(user, confusion(280, 8, 70, 142), "random")
    user.write(
        "graders/c.yaml", json.dumps({"kind": "sql", "expression": "output like '%right%' or trace_id[-1] < '2'"})
    )
    found = user.json("improve r --for cost")
    assert found["saving"]["calls_saved"] < 0.5 and "decides: pass" not in found["diff"]


def test_a_cheaper_stack_applies_to_the_same_traces(user, api):
    user.add_labelled(100, 100)
    user.add_judge("when: trace_id[-1] <> '0' -- not these\n")
    most_passes = "output like '%right%' and trace_id[-2] < '7'"
    user.write("graders/c.yaml", json.dumps({"kind": "sql", "expression": most_passes}))
    wrapped = {"kind": "stack", "when": "trace_id[-1] <> '1'", "stages": [{"name": "only", "checks": "j"}]}
    alone = user.states(wrapped, "wrap")
    user.run("accept", user.json("improve wrap --for cost")["proposal"])
    assert user.states(user.read("graders/wrap-cheaper.yaml"), "wrap-cheaper") == alone
    assert alone.count("not_applicable") == 40
    again = user.json("improve wrap --for cost")
    assert (again["saving"]["stack"], again["diff"]) == ("wrap-cheaper", "")


@pytest.mark.parametrize(
    ("early", "ruled"),
    [("pass", "pass"), ("fail", "fail"), ("error", "error"), ("not_applicable", "not_applicable")],
)
def test_an_early_stage_has_the_last_word_where_no_other_applies(early, ruled):
    stages = [Stage(name="early", checks=["a"], decides="pass"), Stage(name="last", checks=["b"])]
    assert rule_on(stages, {"a": Said(early), "b": Said("not_applicable")}).state == ruled


def stored_answers(said, prices):
    """Of a judge that is always right on 2,000 labels. `said` gives the others' outcomes by number and label."""
    items = [Item(trace_id=str(n), label_outcome=one, outcome=one) for n, one in enumerate(["pass", "fail"] * 1000)]
    said = {"judge": lambda n, label: label, **said}
    outcomes = {name: {i.trace_id: say(int(i.trace_id), i.label_outcome) for i in items} for name, say in said.items()}
    asked = {name: dict.fromkeys(outcomes[name], frozenset({name} & prices.keys())) for name in said}
    return StoredAnswers("judge", outcomes, asked, prices, frozenset(prices)), items


def test_a_cheap_model_does_not_crowd_out_a_stack_that_does_without():
    checks = {f"c{k}": lambda n, label, k=k: label if n % 10 == 2 * k else "fail" for k in range(3)}
    alone = cheapest_first(*stored_answers(checks, {"judge": 1}), margin=0.05)
    beside = cheapest_first(*stored_answers(checks | {"mini": lambda n, label: label}, {"judge": 1, "mini": 0.1}), 0.05)
    assert len(alone) == 3 and set(alone) < set(beside) and beside[0][-1] == ("mini", "fail")


def test_many_labels_let_a_stack_use_most_of_the_margin():
    other = {"pass": "fail", "fail": "pass"}
    said = {"mini": lambda n, label: other[label] if n % 200 < 6 else label}  # wrong on 3% of each class
    record, items = stored_answers(said, {"judge": 1, "mini": 0.1})
    assert cheapest_first(record, items, margin=0.05)[0] == (("mini", "fail"),)
    assert (("mini", "fail"),) not in cheapest_first(record, items[:200], margin=0.05)


def test_a_stack_is_an_error_exactly_when_an_error_could_have_failed_it():
    def outcome(kinds, states):
        return next((state for kind, state in zip(kinds, states, strict=True) if kind == state), "pass")

    could_be = {"fail": ["pass", "fail"], "pass": ["fail"]}  # a short cut that gives no answer is not taken
    for kinds in ((*early, "fail") for early in itertools.product(["pass", "fail"], repeat=2)):
        stages = [Stage(name=str(n), checks=[str(n)], decides=kind) for n, kind in enumerate(kinds)]
        for states in itertools.product(["pass", "fail", "error"], repeat=3):
            either_way = itertools.product(
                *(could_be[kind] if one == "error" else [one] for kind, one in zip(kinds, states, strict=True))
            )
            possible = {outcome(kinds, one) for one in either_way}
            ruling = rule_on(stages, {str(n): Said(state) for n, state in enumerate(states)})
            assert ruling.state == (possible.pop() if len(possible) == 1 else "error"), (kinds, states)


def test_an_early_pass_spares_the_judge(user, api):
    user.add_outputs("Sure thing.", "It is right.", "It is wrong.")
    user.add_judge()
    user.write("graders/sure.yaml", "{kind: python, function: 'sure.py:check'}")
    user.write("graders/sure.py", "def check(trace):\n    return 'Sure' in trace.output\n")
    early = {"name": "early", "checks": "sure", "decides": "pass"}
    user.write("graders/g.yaml", json.dumps({"kind": "stack", "stages": [early, {"name": "last", "checks": "j"}]}))
    assert user.json("grade g --dry-run")["calls"] == 3
    assert (user.json("grade g")["calls_saved"], len(api.requests)) == (1, 2)
    found = user.sql("select outcome, score from verdicts where grader = 'g' order by trace_id")
    assert [tuple(row.values()) for row in found] == [("pass", 1), ("pass", 1), ("fail", 0)]
    assert [mode["name"] for mode in user.json("failures g")["modes"]] == ["j"]
    user.write("graders/g.yaml", json.dumps({"kind": "stack", "stages": [early]}))
    assert "nothing could fail" in user.refused("grade g")
