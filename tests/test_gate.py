"""Worked values of the gate, from imported labels and verdicts."""

import pytest

from support.user import counts, planted

CATEGORIES = """
rule: A run passes when it does the job.
categories: {success: pass, loop: fail, silent-skip: fail, context-loss: fail, scope-creep: fail}
"""


def measure(user, pairs, field="outcome"):
    """`pairs` maps (judge, human) to a count."""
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
    assert lines[0].startswith("Of 20 runs that people failed, old would wave through 3 (15%).")
    assert lines[-1] == "Next: judgeflow certify old"


@pytest.mark.parametrize(
    ("cells", "gate", "needed"),
    [((27, 3, 4, 16), "fail", 0), ((20, 0, 0, 19), "insufficient", 1), ((39, 0, 0, 1), "insufficient", 9)],
)
def test_gates_that_do_not_pass(user, cells, gate, needed):
    result = measure(user, matrix(*cells))
    assert (result["gate"], result["labels_needed"]) == (gate, needed)


def test_a_missing_class_has_no_rate(user):
    result = measure(user, matrix(45, 0, 0, 0))
    assert (result["tnr"]["value"], result["kappa"]["value"], result["gate"]) == (None, None, "insufficient")


def test_errors_are_beside_the_rates_and_wrong_in_the_gate(user):
    result = measure(user, matrix(30, 0, 0, 16) | {("", "fail"): 4})
    assert (result["n"], result["errors"], result["tnr"]["value"], result["gate"]) == (46, 4, 1, "fail")
    assert "counting 4 errors as wrong" in result["gate_reason"]


def test_require_confirmed_needs_the_lower_bounds(user):
    user.write("judgeflow.yaml", "trust: {require: confirmed}")
    assert measure(user, matrix(27, 3, 3, 17))["gate"] == "insufficient"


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
def test_kappa_on_categories(user, pairs, kappa, gate):
    user.write("criteria/overall.yaml", CATEGORIES)
    result = measure(user, pairs, "category")
    assert (round(result["kappa"]["value"], 3), result["kappa"]["on"], result["gate"]) == (kappa, "category", gate)
