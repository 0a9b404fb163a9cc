"""Worked values of the gate, on items and, for a few cases, from imported labels and verdicts."""

import json
import re

import pytest

from judgeflow.schemas.config import Criterion, TrustPolicy
from judgeflow.schemas.decisions import Why
from judgeflow.schemas.rows import Item
from judgeflow.trust.gate import compare
from support.user import counts, planted

CATEGORIES = {"success": "pass", **dict.fromkeys(("loop", "silent-skip", "context-loss", "scope-creep"), "fail")}


def on_outcomes(pairs, **policy):
    """`pairs` maps (judge, human) to a count."""
    items = [Item(label_outcome=human, outcome=judge) for (judge, human), count in pairs.items() for _ in range(count)]
    return compare(items, Criterion(rule="It holds."), TrustPolicy(**policy))


def on_categories(pairs):
    items = [
        Item(label_outcome=CATEGORIES[human], label_category=human, outcome=CATEGORIES[judge], category=judge)
        for (judge, human), count in pairs.items()
        for _ in range(count)
    ]
    return compare(items, Criterion(rule="It holds.", categories=CATEGORIES), TrustPolicy())


def measure(user, pairs, field="outcome"):
    rows = [pair for pair, count in pairs.items() for _ in range(count)]
    user.ingest([planted(f"t{i}", "pass") for i in range(len(rows))])
    for side, command in enumerate(("verdicts import --grader old", "labels import")):
        user.run(
            command, user.csv("sheet.csv", [("trace_id", field), *((f"t{i}", r[side]) for i, r in enumerate(rows))])
        )
    return user.json("calibrate old --split all")


def matrix(tp, fn, fp, tn):
    return {("pass", "pass"): tp, ("fail", "pass"): fn, ("pass", "fail"): fp, ("fail", "fail"): tn}


def test_seventeen_of_twenty_meets_the_threshold_exactly(user):
    result = measure(user, matrix(27, 3, 3, 17))
    assert (result["n"], counts(result)) == (50, (27, 3, 3, 17))
    assert (result["tpr"]["value"], result["tnr"]["value"], result["kappa"]["value"]) == (0.9, 0.85, 0.75)
    assert (result["kappa"]["on"], result["gate"], result["evidence"]) == ("outcome", "pass", "inconclusive")
    assert result["trust"] == "unvalidated"
    lines = user.run("calibrate old --split all").out.splitlines()
    assert lines[0].startswith("Of 20 traces that people failed, old would wave through 3 (15%).")
    assert lines[-1] == "Next: judgeflow certify old"


@pytest.mark.parametrize(
    ("cells", "gate", "why", "needed"),
    [
        ((27, 3, 3, 17), "pass", Why.RATES_MET, 0),
        ((27, 3, 4, 16), "fail", Why.BELOW_THRESHOLDS, 0),
        ((20, 0, 0, 19), "insufficient", Why.TOO_FEW_LABELS, 1),
        ((39, 0, 0, 1), "insufficient", Why.TOO_FEW_OF_A_CLASS, 9),
        ((40, 0, 0, 9), "insufficient", Why.TOO_FEW_OF_A_CLASS, 1),
    ],
)
def test_the_gate_its_reason_and_the_labels_that_it_needs(cells, gate, why, needed):
    decision = on_outcomes(matrix(*cells)).decide()
    assert (decision.gate, decision.reason.why, decision.labels_needed) == (gate, why, needed)


def test_a_missing_class_has_no_rate():
    comparison = on_outcomes(matrix(45, 0, 0, 0))
    values = {condition.name: condition.value for condition in comparison.conditions()}
    assert (values["tnr"], values["kappa"], comparison.decide().gate) == (None, None, "insufficient")


def test_errors_are_beside_the_rates_and_wrong_in_the_gate(user):
    result = measure(user, matrix(30, 0, 0, 16) | {("", "fail"): 4})
    assert (result["n"], result["errors"], result["tnr"]["value"], result["gate"]) == (46, 4, 1, "fail")
    assert "counting 4 errors as wrong" in result["gate_reason"]


def test_require_confirmed_needs_the_lower_bounds():
    decision = on_outcomes(matrix(27, 3, 3, 17), require="confirmed").decide()
    assert (decision.gate, decision.reason.why) == ("insufficient", Why.RATES_UNCONFIRMED)


@pytest.mark.parametrize(
    ("pairs", "kappa", "gate"),
    [
        (
            {
                ("success", "success"): 26,
                ("loop", "loop"): 6,
                ("silent-skip", "silent-skip"): 5,
                ("success", "silent-skip"): 3,
                ("context-loss", "context-loss"): 4,
                ("loop", "context-loss"): 2,
                ("scope-creep", "scope-creep"): 3,
                ("success", "scope-creep"): 1,
            },
            0.812,
            "fail",  # TNR is 20 of 24
        ),
        ({("success", "success"): 45, ("success", "loop"): 5}, 0, "fail"),
        # Right on every outcome, and wrong on why: observed 0.4, chance 0.34.
        ({("success", "success"): 20, ("loop", "scope-creep"): 15, ("scope-creep", "loop"): 15}, 0.091, "fail"),
    ],
)
def test_kappa_on_categories(pairs, kappa, gate):
    comparison = on_categories(pairs)
    [found] = [condition.value for condition in comparison.conditions() if condition.name == "kappa"]
    assert (round(found, 3), comparison.on, comparison.decide().gate) == (kappa, "category", gate)


def test_imported_categories_reach_the_gate(user):
    user.write("criteria/overall.yaml", json.dumps({"rule": "It holds.", "categories": CATEGORIES}))
    pairs = {("success", "success"): 20, ("loop", "scope-creep"): 15, ("scope-creep", "loop"): 15}
    result = measure(user, pairs, "category")
    assert (round(result["kappa"]["value"], 3), result["kappa"]["on"], result["gate"]) == (0.091, "category", "fail")


@pytest.mark.parametrize(("named", "kappa", "gate"), [("loop", 1, "pass"), ("scope-creep", 0.333, "fail")])
def test_a_label_with_no_category_is_neither_for_nor_against_the_judge(named, kappa, gate):
    items = [Item(label_outcome="pass", outcome="pass", category="success")] * 30
    items += [Item(label_outcome="fail", label_category="loop", outcome="fail", category=named)] * 5
    items += [Item(label_outcome="fail", outcome="fail", category="loop")] * 25
    comparison = compare(items, Criterion(rule="It holds.", categories=CATEGORIES), TrustPolicy())
    assert (round(comparison.conditions()[2].value, 3), comparison.decide().gate) == (kappa, gate)


@pytest.mark.parametrize(("caught", "fails", "shown"), [(38, 73, "0.521"), (96, 113, "0.8496")])
def test_a_rate_has_one_rounding(user, caught, fails, shown):
    measure(user, matrix(60, 0, fails - caught, caught))
    text = user.run("calibrate old --split all").out
    assert f"TNR {shown} is below 0.85" in text and re.search(rf"caught\) +{shown} ", text)
