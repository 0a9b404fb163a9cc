"""Comparisons and release gates, where the tasks differ or the judge errs more on one run. The truth is planted."""

import json
import shutil

import pytest

from support.traffic import Traffic, holds
from support.user import User, planted

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def trusted_project(tmp_path_factory):
    traffic = Traffic(User(tmp_path_factory.mktemp("trusted")))
    traffic.user.run("init")
    traffic.label(traffic.add("c", 500, 0.6, dataset="labelled"), "--sampling random")
    assert traffic.user.json("certify r")["trust"] == "trusted"
    return traffic.user.folder


@pytest.fixture
def traffic(trusted_project, tmp_path):
    """With `r`, a trusted judge."""
    return Traffic(User(shutil.copytree(trusted_project, tmp_path / "project")))


def by_task(number):
    return {"group": number}


def test_runs_are_compared_on_the_tasks_that_they_share_or_not_at_all(user):
    user.write("graders/right.yaml", "{kind: contains, value: right}")
    for name, tasks in {"main": range(400), "easy": range(100), "others": range(400, 500)}.items():
        rows = [planted(f"{name}{n}", "fail" if 300 <= n < 400 else "pass") | by_task(n) for n in tasks]
        user.ingest(rows, f"--dataset {name}")
    result = user.json("gate runs main easy", code=3)
    assert (result["comparison"]["tasks"], result["comparison"]["difference"]["value"]) == (100, 0)
    assert "lacks 300 of the tasks" in result["checks"][0]["reason"]
    assert "share no task" in user.run("gate runs main others", code=3).out
    assert user.run("compare runs main others").out.startswith("main and others cannot be compared.")
    assert "share no task" in user.refused("sample --compare main others")


def test_trials_that_the_candidate_lost_keep_the_gate_shut(user):
    user.write("graders/right.yaml", "{kind: contains, value: right}")
    kept = {"main": lambda n: range(5), "fewer": lambda n: (0, 4), "crashed": lambda n: range(3 if n % 3 else 5)}
    for name, trials in kept.items():
        rows = [
            planted(f"{name}{n}-{t}", "pass" if t < 3 else "fail") | by_task(n) for n in range(99) for t in trials(n)
        ]
        user.ingest(rows, f"--dataset {name}")
    assert "lacks 132 trials" in user.json("gate runs main crashed", code=3)["checks"][0]["reason"]
    assert user.json("gate runs main fewer --margin 0.3")["gate"] == "pass"


def test_a_gate_says_how_many_traces_the_grader_does_not_apply_to(user):
    user.write("graders/right.yaml", """{kind: contains, value: right, when: "trace_id < 't3'"}""")
    user.ingest([planted(f"t{n}{m}", "pass") for n in range(5) for m in range(20)], "--dataset new")
    assert "Left out: 40 of 100 traces" in user.json("gate runs new --min-rate 0.8")["checks"][0]["reason"]


def test_a_check_that_labels_contradict_passes_a_gate_only_with_a_mark(user):
    traffic = Traffic(user)
    user.write("graders/right.yaml", "{kind: contains, value: right}")
    traffic.add("a", 600, 0.75, dataset="main", columns=by_task)
    traffic.add("b", 600, 0.55, tnr=0.25, dataset="new", columns=by_task)
    gate = "gate runs main new --grader right --min-rate 0.7"
    assert not any(check["assumptions_unchecked"] for check in user.json(gate)["checks"])
    traffic.sample("--dataset new --size 200")
    assert all(
        check["assumptions_unchecked"] and "people pass 0.5" in check["reason"] for check in user.json(gate)["checks"]
    )
    traffic.sample("--dataset main --size 300")
    assert user.json(gate, code=1)["comparison"]["method"] == "labels-on-each"


def test_a_few_inputs_are_tasks_when_one_run_lacks_some(user):
    user.write("graders/right.yaml", "{kind: contains, value: right}")
    for name, tasks in {"main": range(8), "same": range(8), "easy": range(4)}.items():
        rows = [
            planted(f"{name}{task}-{trial}", "pass" if task < 4 else "fail") | {"input": f"Task {task}"}
            for task in tasks
            for trial in range(50)
        ]
        user.ingest(rows, f"--dataset {name}")
    result = user.json("gate runs main easy", code=3)
    assert result["comparison"]["difference"]["value"] == 0 and "lacks 4 of the tasks" in result["checks"][0]["reason"]
    assert not user.json("compare runs main same")["paired"]


def test_live_traffic_that_repeats_some_questions_is_told_how_to_be_compared(user):
    user.write("graders/right.yaml", "{kind: contains, value: right}")
    for name in ("a", "b"):
        rows = [planted(f"{name}{n}", "pass") | {"input": f"Question {name if n > 40 else ''}{n}"} for n in range(400)]
        user.ingest(rows, f"--dataset {name}")
    assert "--task trace_id" in user.json("gate runs a b", code=3)["checks"][0]["reason"]
    assert user.json("gate runs a b --task trace_id")["gate"] == "pass"


def test_random_labels_on_the_runs_overrule_a_judge_that_the_candidate_fools(traffic):
    traffic.add("a", 1000, 0.75, dataset="main", columns=by_task)
    traffic.add("b", 1000, 0.55, tnr=0.4, dataset="new", columns=by_task)
    assumed = traffic.user.json("gate runs main new")
    assert assumed["checks"][0]["assumptions_unchecked"] and assumed["comparison"]["method"] == "equal-errors"
    traffic.sample("--dataset new --size 200")
    assert traffic.user.run("gate runs main new", code=None).code in (1, 3)
    traffic.sample("--dataset main --size 200")
    result = traffic.user.json("gate runs main new", code=1)
    assert holds(result["comparison"]["corrected_difference"], -0.2)
    assert (result["comparison"]["conclusion"], result["comparison"]["method"]) == ("a_better", "labels-on-each")
    assert "does not err alike" in result["checks"][0]["reason"]


def test_a_few_labels_that_agree_with_the_judge_do_not_close_an_open_gate(traffic):
    for prefix, name in (("a", "main"), ("b", "new")):
        traffic.add(prefix, 3000, 0.7, tpr=1, tnr=1, dataset=name, columns=by_task)
        traffic.sample(f"--dataset {name} --size 40")
    assert traffic.user.json("gate runs main new")["checks"][0]["assumptions_unchecked"]


def test_people_find_few_shot_no_worse_than_zero_shot_on_nq301(user, data):
    runs = data / "nq301" / "runs.jsonl"
    user.write("judgeflow.yaml", "trust: {min_tnr: 0.75}")
    user.run("ingest --map trace_id=run_id --map input=question --map output=answer --map group=question_id", runs)
    user.run("labels import --map trace_id=run_id --map outcome=human", runs)
    user.run("verdicts import --grader davinci003 --map trace_id=run_id --map outcome=davinci003", runs)
    assert user.json("certify davinci003")["trust"] == "trusted"
    result = user.json("gate runs instructgpt-zeroshot instructgpt-fewshot")["comparison"]
    assert (round(result["difference"]["value"], 2), round(result["corrected_difference"]["value"], 2)) == (-0.09, 0.04)


def test_a_gate_that_cannot_tell_names_the_sample_that_settles_it(traffic):
    user, rows = traffic.user, traffic.rows("a", 400, 0.7, columns=by_task)
    traffic.ingest(rows, "main")
    same = [
        traffic.row(f"b{n:05}", traffic.truth[row["trace_id"]], traffic.verdicts[row["trace_id"]])
        | row
        | {"trace_id": f"b{n:05}"}
        for n, row in enumerate(rows[:200])
    ]
    traffic.ingest(same + traffic.rows("n", 200, 0.38, tnr=0.62, columns=lambda n: by_task(n + 200)), "new")
    printed = user.run("gate runs main new", code=3).out.splitlines()[-1].removeprefix("Next: ")
    assert printed.startswith("judgeflow sample --compare main new --grader r --size")

    sample = user.json("sample --compare main new --grader r --size 300 --seed 1")
    drawn = sample["trace_ids"]
    assert (sample["identical"], len(drawn)) == (200, 300)
    assert all(int(max(pair)[1:]) + 200 == int(min(pair)[1:]) for pair in zip(drawn[::2], drawn[1::2], strict=True))
    traffic.label(drawn[:24])
    waiting = user.json("gate runs main new", code=3)
    assert waiting["next"] == f"judgeflow review --sample {sample['sample']}"
    traffic.label(drawn[:260])
    result = user.json("gate runs main new", code=1)
    assert holds(result["comparison"]["corrected_difference"], traffic.rate([*traffic.truth][400:]) - 0.7)
    assert "asked before" in result["checks"][0]["reason"] and result["checks"][0]["reason"].endswith("can stop.")
    assert user.json("gate runs main new", code=1) == result
    user.run(f"labels export sheet.json --sample {sample['sample']}")
    assert [row["trace_id"] for row in json.loads(user.read("sheet.json"))] == drawn


def test_a_minimum_rate_is_settled_by_following_the_advice(traffic):
    traffic.add("a", 3000, 0.85, dataset="new")
    traffic.sample("--dataset new --size 30")
    for _ in range(3):
        result = json.loads(traffic.user.run("gate runs new --min-rate 0.8 --json", code=None).out)
        if result["gate"] != "inconclusive":
            break
        traffic.follow(result["next"])
    assert (result["gate"], result["next"], result["estimate"]["labels"] < 900) == ("pass", None, True)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--size 5", "--dataset NAME, or --compare A B"),
        ("--compare a a", "two different names"),
        ("--compare a b --since 7d", "Leave out --since"),
        ("--dataset a --grader r", "Add --compare A B"),
        ("--dataset a --only system", "COLUMN=VALUE"),
    ],
)
def test_options_of_a_sample_that_do_not_go_together(user, options, said):
    assert said in user.refused(f"sample {options}")
