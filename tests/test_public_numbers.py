"""Published figures, from public data through the command line."""

import json
from itertools import combinations

import numpy as np
import pytest

from judgeflow.stats.agreement import Rate
from judgeflow.stats.intervals import wilson
from judgeflow.stats.pass_rate import PostStratified
from support import nq301


def read(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def kappas(user, file, key, people):
    for number in people:
        user.run(f"labels import --map trace_id={key} --map outcome=annotator{number} --by a{number}", file)
    return [round(pair["kappa"]["value"], 4) for pair in user.json("labels agreement")["pairs"]]


def test_nq301_resampled_covers_the_human_rate_more_narrowly_than_labels_alone(data):
    items = [item for item in read(data / "nq301" / "items.jsonl") if item["gpt4"]]
    human, judge = (np.array([item[key] == "pass" for item in items]) for key in ("human", "gpt4"))
    chance, found, alone = np.random.default_rng(0), [], []
    for _ in range(2000):
        drawn = chance.integers(len(items), size=360)
        h, j = human[drawn[:60]], judge[drawn[:60]]
        strata = (Rate(int(h[side].sum()), int(side.sum())) for side in (j, ~j))
        found.append(PostStratified(Rate(int(judge[drawn].sum()), 360), *strata).interval())
        alone.append(np.diff(wilson(h.sum(), 60)))
    assert np.mean([one.low <= human.mean() <= one.high for one in found]) >= 0.935
    assert np.mean([one.high - one.low for one in found]) < 0.85 * np.mean(alone)


def test_nq301_annotators_stand_beside_the_judge(user, data):
    items = data / "nq301" / "items.jsonl"
    user.run(f"ingest {nq301.FIELDS}", items)
    assert kappas(user, items, "item_id", "12") == [0.7347]
    user.run("verdicts import --grader gpt4 --map trace_id=item_id --map outcome=gpt4", items)
    people = user.json("calibrate gpt4")["annotators"]
    assert (len(people["with_grader"]), len(people["ties"]), "second person" in people["finding"]) == (2, 195, True)


def test_pandalm(user, data):
    pairs = data / "pandalm" / "pairs.jsonl"
    user.write("criteria/overall.yaml", "{rule: The better answer wins., pairwise: true}")
    user.run("ingest --map trace_id=pair_id --map input=instruction", pairs)
    assert kappas(user, pairs, "pair_id", "123") == [0.8520, 0.8789, 0.8617]
    user.run("verdicts import --grader gpt35 --map trace_id=pair_id --map outcome=gpt35", pairs)
    for command, strengths in {
        "rank": [-0.0182, -0.5368, 0.7243, -0.2430, 0.0736],
        "rank --ties drop": [-0.0184, -0.5953, 0.8046, -0.2808, 0.0899],
        "rank gpt35": [0.0686, -0.5687, 0.6978, -0.2120, 0.0141],
    }.items():
        result = user.json(command)
        by_name = sorted((one["system"], one["strength"]) for one in result["systems"])
        assert [strength for _, strength in by_name] == pytest.approx(strengths, abs=1e-4)
        assert list(result["style_controlled"]["style"]) == ["length", "markdown"]
    assert user.run("rank").out.startswith("llama-7b ranks first")


def test_tau_airline(user, data):
    file = data / "tau-airline" / "traces.jsonl"
    user.run("ingest --map group=task_id", file)
    user.write("graders/reward.yaml", "{kind: recorded, needs_trust: false}")
    user.run("verdicts import --grader reward", file)
    assert [round(k["pass_hat_k"], 3) for k in user.json("estimate reward")["trials"]] == [0.420, 0.273, 0.220, 0.200]
    for a, b in combinations("0123", 2):
        user.run(f"gate runs {a} {b} --by trial --margin 0.05", code=3)

    trial = sorted((row for row in read(file) if row["trial"] == 0), key=lambda row: row["outcome"] == "fail")
    copy = [
        row | {"trace_id": f"copy-{n}", "trial": 9} | ({"outcome": "fail"} if n < 15 else {})
        for n, row in enumerate(trial)
    ]
    user.ingest(copy, "--map group=task_id")
    user.run("verdicts import traces.jsonl --grader reward")
    user.run("gate runs 0 9 --by trial --margin 0.05", code=1)
