"""True pass rates, and calibrations under oversampling."""

from support.user import add_cells, confusion, figures, planted


def test_random_labels_post_stratify_and_errors_widen(user):
    add_cells(user, confusion(66, 3, 4, 27, 6931, 2969), "random")
    result = user.json("estimate r --dataset default")
    assert (result["observed"], result["errors"], result["method"]) == (0.7, 0, "post-stratified")
    assert figures(result["pass_rate"]) == (0.7083, 0.6539, 0.7586)
    text = user.run("estimate r").out
    assert text.startswith("The pass rate of default is 70.8% (95% interval 65.4% to 75.9%)") and "not trusted" in text

    add_cells(user, {(None, None): 500}, "", prefix="e")
    widened = user.json("estimate r")["pass_rate"]
    assert widened["low"] < 0.63 and widened["high"] > 0.77


def test_labels_from_elsewhere_take_rogan_gladen_and_say_what_they_assume(user):
    add_cells(user, confusion(27, 3, 3, 17), "handpicked")
    add_cells(user, confusion(0, 0, 0, 0, 800, 200), "", "production", "p", columns=lambda n: {"team": n % 2})
    result = user.json("estimate r --dataset production --by team")
    assert (result["method"], result["assumptions_unchecked"]) == ("rogan-gladen", True)
    assert figures(result["pass_rate"]) == (0.8667, 0.7542, 1.0)
    assert [(one["value"], one["traces"]) for one in result["slices"]] == [("0", 500), ("1", 500)]
    assert 'Did you mean "team"?' in user.refused("estimate r --by teams")


def test_random_labels_of_an_earlier_week_are_not_of_these_traces(user):
    add_cells(user, confusion(45, 5, 5, 45, 50, 50), "random")
    add_cells(user, confusion(0, 0, 0, 0, 800, 200), "", prefix="p")
    assert user.json("estimate r")["method"] == "rogan-gladen"


def test_a_judge_no_better_than_chance_gets_no_number(user):
    add_cells(user, confusion(20, 20, 20, 20, 50, 50), "random")
    result = user.json("estimate r")
    assert result["pass_rate"]["value"] is None and "no better than chance" in result["notes"][0]


def test_repeats_of_a_task_widen_the_interval(user):
    user.ingest([planted(f"t{n}", "pass" if n < 200 else "fail") | {"task": n // 10} for n in range(400)])
    user.write("graders/c.yaml", "{kind: contains, value: right}")
    alone, repeated = (user.json(f"estimate c {option}")["pass_rate"] for option in ("", "--task task"))
    assert (round(alone["low"], 2), round(repeated["low"], 2)) == (0.45, 0.35)


def test_labels_that_a_judge_was_shown_or_tuned_on_are_left_out(certified, api):
    certified.ingest([planted(f"p{n}", "pass" if n % 3 else "fail") for n in range(90)], "--dataset production")
    assert "judgeflow grade j --dataset production" in certified.refused("estimate j --dataset production")
    certified.run("calibrate j")
    certified.run("grade j --dataset default")
    certified.run("grade j --dataset production --sample 40")
    result = certified.json("estimate j --dataset production")
    assert (result["labels"], result["traces"] in range(40, 90), result["warning"]) == (120, True, None)
    certified.add_judge("examples: 2")
    certified.run("grade j")
    assert certified.json("estimate j --dataset production")["labels"] == 51


def test_labels_drawn_by_verdict_are_reweighted_and_the_gate_follows(user):
    add_cells(user, confusion(48, 2, 20, 30, 8150, 1750), "by-verdict")
    result = user.json("calibrate r --split all")
    assert (figures(result["tpr"]), figures(result["tnr"])) == ((0.9162, 0.8643, 0.9511), (0.7670, 0.4552, 0.9660))
    assert (result["reweighted"], round(result["kappa"]["value"], 3)) == (True, 0.612)
    assert result["gate_reason"].startswith("TNR 0.76")
    assert figures(user.json("estimate r")["pass_rate"]) == (0.8592, 0.7879, 0.8954)
    assert user.json("certify r")["reweighted"]


def test_with_nothing_to_reweight_by_the_gate_does_not_decide(user):
    add_cells(user, confusion(60, 0, 0, 60), "by-verdict")
    result = user.json("certify r")
    assert (result["trust"], "drawn by verdict" in result["gate_reason"]) == ("insufficient", True)


def test_a_drawn_sample_reweights_a_later_version_too(user):
    truth = {f"t{n:04}": "pass" if n < 900 else "fail" for n in range(1000)}
    user.ingest([planted(*pair) for pair in truth.items()])
    user.write("graders/c.yaml", "{kind: contains, value: right}")
    user.run("grade c")
    drawn = user.json("sample --dataset default --size 100 --by-verdict c")["trace_ids"]
    user.label({trace_id: truth[trace_id] for trace_id in drawn})
    user.write("graders/c.yaml", "{kind: contains, value: Answer}")
    assert round(user.json("calibrate c --split all")["accuracy"]["value"], 6) == 0.9


def test_a_slice_where_the_judge_is_much_worse_is_flagged(user):
    add_cells(user, confusion(100, 30, 0, 100), "random", columns=lambda n: {"lang": "de" if 90 <= n < 135 else "en"})
    slices = user.json("calibrate r --split all --by lang")["slices"]
    assert [(one["value"], one["worse"]) for one in slices] == [("de", ["tnr"]), ("en", [])]
    assert "much worse" in user.run("calibrate r --by lang").out
