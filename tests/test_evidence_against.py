"""Evidence against a judge follows it, and no pooling or picking hides it. The truth is planted."""

import json
import shutil

import pytest

from support.traffic import PROMPT, Traffic
from support.user import User

pytestmark = pytest.mark.long

STACK = "{kind: stack, stages: [{name: judge, checks: [j]}]}"
DRIFT = "drift j --dataset prod --size 20"


@pytest.fixture(scope="module")
def sampled_project(tmp_path_factory):
    traffic = Traffic(User(tmp_path_factory.mktemp("sampled")))
    traffic.user.run("init")
    traffic.add_judge()
    traffic.add("a", 3000, 0.6, tnr=0.96)
    traffic.sample("--dataset prod --size 400")
    assert traffic.user.json("certify j")["trust"] == "trusted"
    return traffic


@pytest.fixture
def traffic(sampled_project, tmp_path):
    """With `j`, a judge that is trusted on 400 random labels of `prod`."""
    traffic = Traffic(User(shutil.copytree(sampled_project.user.folder, tmp_path / "project")))
    traffic.truth, traffic.verdicts = dict(sampled_project.truth), dict(sampled_project.verdicts)
    return traffic


def add_broken_week(traffic, labels):
    ids = traffic.add("b", 400, 0.6, tnr=0.35)
    since = traffic.user.column("select max(ingested_at)::varchar from traces")[0]
    traffic.sample(f"--dataset prod --size {labels} --since '{since}'")
    return ids


def test_an_alarm_binds_stacks_and_copies_until_its_own_traffic_answers_it(traffic):
    user = traffic.user
    user.write("graders/s.yaml", STACK)
    traffic.add_judge("twin", f"{PROMPT} Please.")
    traffic.add_judge("other", "Is it any good?")
    assert [user.json(f"certify {name}")["trust"] for name in ("s", "twin", "other")] == ["trusted"] * 3
    broken = add_broken_week(traffic, 100)
    alarm = user.json(DRIFT)
    assert alarm["agreement"]["status"] == "alarm"
    found = {one["grader"]: one for one in user.json("gate judges", code=1)["graders"]}
    assert {name: one["trust"] for name, one in found.items()} == dict.fromkeys(("j", "s", "twin"), "lapsed") | {
        "other": "trusted"
    }
    assert found["other"]["next"] == "judgeflow drift other --dataset prod" and "untried" in found["other"]["warning"]
    assert [one["trust"] for one in json.loads(user.read("judgeflow.lock"))["graders"]["s"].values()] == ["lapsed"]

    traffic.add_judge("copy", f"{PROMPT} Thanks.")
    assert user.json("certify copy")["n"] == 0
    traffic.sample("--dataset prod --size 300")  # mostly old traffic
    assert user.json("certify j")["trust"] != "trusted"
    assert set(traffic.follow(alarm["next"])) <= set(broken)
    assert user.json("certify j")["trust"] == "rejected"


def test_an_alarm_is_not_answered_by_a_sample_of_the_easy_system(traffic):
    user = traffic.user
    hard = traffic.add("b", 400, 0.6, tnr=0.3, columns=lambda n: {"sys": "hard"})
    traffic.add("c", 400, 0.6, tnr=0.99, columns=lambda n: {"sys": "easy"})
    traffic.sample("--dataset prod --size 100 --only sys=hard")
    alarm = user.json(DRIFT)
    traffic.sample("--dataset prod --size 150 --only sys=easy --for-certificate")
    assert user.json("certify j")["trust"] == "lapsed" and "with sys=hard" in user.status("j")["reason"]
    assert set(traffic.follow(alarm["next"])) <= set(hard)
    result = user.json("certify j")
    assert (result["trust"], result["covers"][0]["only"]) == ("rejected", "sys=hard")


def test_easier_traffic_after_an_alarm_does_not_hide_where_it_was_raised(traffic):
    user = traffic.user
    add_broken_week(traffic, 400)
    assert user.json(DRIFT)["next"] == "judgeflow ingest FILE --dataset prod"
    traffic.add("c", 400, 0.6, tnr=0.99)
    traffic.follow(user.status("j")["next"])
    assert user.json("certify j")["trust"] == "trusted"
    assert "still wrong on 116 of 400 labels" in user.status("j")["reason"]


def test_a_renewal_on_too_few_labels_asks_for_more_of_the_same_traffic(traffic):
    user, broken = traffic.user, add_broken_week(traffic, 40)
    user.run("grade j")
    assert user.status("j")["next"] == "judgeflow certify j --renew"
    result = user.json("certify j --renew", code=None)
    assert (result["gate"], result["next"]) == ("insufficient", user.status("j")["next"])
    assert set(traffic.follow(result["next"])) <= set(broken)
    assert user.json("certify j --renew", code=None)["trust"] == "rejected"


def test_a_word_in_the_prompt_does_not_erase_labels_that_contradict_it(traffic):
    user = traffic.user
    traffic.add("b", 100, 0.6, tnr=0.35)
    traffic.label([one for one in traffic.truth if one[0] == "b"][:40], "--sampling random")
    user.run("grade j")
    assert "contradict" in user.status("j")["warning"]
    traffic.add_judge("j", f"{PROMPT} Please.")
    [result] = user.json("revalidate j")
    assert result["trust"] == "rejected" and "cannot make up for that" in result["reason"]
    assert result["certificate"]["conditions"][1]["met"]


def test_hand_picked_misses_warn_through_an_edit_and_never_alarm(traffic):
    user, labelled = traffic.user, set(traffic.user.column("select trace_id from labels"))
    traffic.label(misses := [one for one in traffic.having(traffic.truth, "fail", "pass") if one not in labelled][:10])
    result = user.json(DRIFT)
    assert (result["agreement"]["status"], result["trust"]) == ("warning", "trusted")
    assert "--sampling random" in result["agreement"]["reason"] and result["next"] in result["agreement"]["reason"]
    traffic.add_judge("j", f"{PROMPT} Please.")
    [again] = user.json("revalidate j")
    assert (again["trust"], again["certificate"]["n"], again["certificate"]["hand_picked"]) == ("trusted", 170, 0)
    assert "wrong on" in user.status("j")["warning"]

    declared = Traffic(User(shutil.copytree(user.folder, user.folder.parent / "declared")))
    declared.user.label(dict.fromkeys(misses, "fail"), "--sampling random")
    assert declared.user.json(DRIFT)["agreement"]["status"] == "alarm"
    traffic.follow(result["next"])
    assert user.json(DRIFT)["agreement"]["status"] == "ok" and user.status("j")["warning"] is None


def test_every_label_of_a_sample_for_a_certificate_goes_to_test_and_is_a_new_look(traffic):
    user = traffic.user
    drawn = traffic.draw("--dataset prod --size 50 --for-certificate")
    assert user.json(DRIFT)["next"].startswith("judgeflow review --sample")
    traffic.label(drawn)
    result = user.json("certify j")
    assert (result["n"], result["looks"], user.json("certify j")["looks"]) == (220, 2, 2)
    traffic.sample("--dataset prod --size 40")
    assert user.json("certify j")["n"] == 238
    [covered] = result["covers"]
    assert (covered["dataset"], covered["labels"]) == ("prod", 220)
    assert f"It covers prod ({covered['since'][:10]}" in user.status("j")["reason"]


def test_labels_under_a_new_name_have_had_their_looks(traffic):
    user = traffic.user
    user.write("criteria/quality.yaml", "rule: A run passes when all is well.")
    user.run("labels export all.csv")
    user.run("labels import all.csv --criterion quality --sampling random")
    user.write("graders/j.yaml", user.read("graders/j.yaml").replace("}", ", criterion: quality}"))
    assert user.json("certify j")["looks"] == 2


def test_a_judge_that_failed_does_not_pass_by_being_tried_until_it_does(user):
    traffic = Traffic(user)

    def certified_after(prefix, size, tnr):
        traffic.add(prefix, size, 0.5, tpr=1, tnr=tnr)
        traffic.sample(f"--dataset prod --size {size} --for-certificate")
        return user.json("certify r")

    assert certified_after("a", 60, 0.8)["gate"] == "fail"
    result = certified_after("b", 40, 1)
    assert (result["tnr"]["value"], result["gate"]) == (0.88, "insufficient")
    assert certified_after("c", 300, 1)["trust"] == "trusted"


def test_a_judges_own_catches_do_not_show_what_it_misses(user):
    traffic = Traffic(user, seed=2)
    traffic.add("t", 5000, 0.98, tpr=1, tnr=0.5)
    traffic.sample("--dataset prod --size 100 --by-verdict r")
    result = user.json("certify r")
    assert (result["tnr"]["value"], result["tn"] >= 10, result["trust"]) == (1, True, "insufficient")
    assert "--for-certificate" in result["next"] and "--by-verdict" not in result["next"]


@pytest.mark.parametrize("named_by", ["group", "input"])
def test_trials_of_a_task_that_share_their_errors_do_not_confirm(user, named_by):
    traffic, rows = Traffic(user), []
    for task in range(50):
        truth = "pass" if task < 30 else "fail"
        rows += [traffic.row(f"t{task}-{n}", truth, truth) | {named_by: f"task {task}"} for n in range(10)]
    traffic.label(traffic.ingest(rows), "--sampling random")
    result = user.json("calibrate r")
    assert (result["tn"] >= 60, result["evidence"], result["tnr"]["low"] < 0.85) == (True, "inconclusive", True)


def test_a_certificate_on_picked_labels_says_so_wherever_it_is_shown(user):
    traffic = Traffic(user)
    ids = traffic.add("t", 2000, 0.8, tpr=0.99, tnr=0.6)
    traffic.label(traffic.having(ids, verdict="fail") + traffic.having(ids, verdict="pass")[:160])
    result = user.json("certify r")
    assert (result["trust"], result["hand_picked"], result["evidence"]) == ("trusted", result["n"], "inconclusive")
    user.run("gate judges --markdown gate.md")
    for shown in (" ".join(result["notes"]), user.run("status").out, user.read("judgeflow.lock"), user.read("gate.md")):
        said = " ".join(shown.split())
        assert "hand-picked" in said and "mix of verdicts differs" in said
    assert user.column("select hand_picked from calibrations") == [result["n"]]


def test_skipping_the_hardest_earns_no_certificate(user):
    traffic = Traffic(user)
    traffic.add("t", 2000, 0.65, tnr=0.6)
    drawn = traffic.draw("--dataset prod --size 400")
    hardest = traffic.having(drawn[:-1], "fail", "pass")[:50]
    traffic.label([one for one in drawn if one not in hardest])
    result = user.json("certify r")
    assert (result["tnr"]["value"] > 0.85, result["trust"], result["skipped"]) == (True, "insufficient", len(hardest))
    assert result["next"].startswith("judgeflow review --sample")
    traffic.label(hardest)
    assert user.json("certify r")["trust"] == "rejected"
