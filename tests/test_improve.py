"""`improve --for agreement`: a better prompt, shown to be better on labels that the search never saw."""

import json
import os
import random
import re
import shutil

import pytest

from judgeflow.improve.scoring import Scorer
from judgeflow.schemas.config import Criterion, TrustPolicy
from judgeflow.schemas.rows import Item
from support import guidelines
from support.guidelines import FAULTS, asked_for, shown_test_traces
from support.model_server import error, message, system_text, user_text
from support.user import User, add_cells, confusion


@pytest.fixture(scope="module")
def labelled_chats(tmp_path_factory, model_server):
    user = User(tmp_path_factory.mktemp("chats"))
    user.run("init")
    guidelines.set_up(user)
    user.run("split")
    return user.folder


@pytest.fixture
def chats(labelled_chats, tmp_path, api):
    api.answer = guidelines.answer
    return User(shutil.copytree(labelled_chats, tmp_path / "project"))


def files_of(user):
    return {path.name: path.read_text() for path in (user.folder / "graders").iterdir()}


def with_writer(api, write):
    api.answer = lambda r: (
        {"prompt": write(json.loads(user_text(r)))} if "prompt" in asked_for(r) else guidelines.verdict(r)
    )


def test_a_rejected_judge_is_taken_to_a_certificate(chats, api):
    rejected = chats.json("certify j")
    assert (rejected["trust"], rejected["next"]) == ("rejected", "judgeflow improve j --dry-run")
    api.requests.clear()
    before, planned = files_of(chats), chats.json("improve j --dry-run")
    assert (planned["conclusion"], api.requests, chats.sql("from tuned_labels")) == ("planned", [], [])

    found = chats.json("improve j --for agreement")
    assert (found["conclusion"], files_of(chats), chats.status("j")["trust"]) == ("proposed", before, "rejected")
    assert found["calls"] == len(api.requests) <= planned["calls"]
    assert found["cost_usd"] == pytest.approx(found["calls"] * 0.006)
    assert shown_test_traces(chats, api.requests) == []
    held_out = chats.column("select input from traces join tuned_labels using (trace_id) where part = 'held_out'")
    to_the_writer = json.dumps([one for one in api.requests if "prompt" in asked_for(one)])
    assert len(held_out) == found["held_out"]["labels"] == 35 and not any(one in to_the_writer for one in held_out)
    tnr = next(one for one in found["held_out"]["measures"] if one["name"] == "tnr")
    gain = found["held_out"]["gain"]
    assert tnr["after"] == 1 and gain["value"] == pytest.approx(1 - tnr["before"]) and 0 < gain["low"] < gain["value"]
    assert all(f"+{one.guideline}" in found["diff"] for name, one in FAULTS.items() if name != "gave-up")
    assert [one["name"] for one in chats.json("history j")["versions"]] == ["v1"]

    chats.run(found["next"].removeprefix("judgeflow "))
    assert chats.read("graders/j.md").startswith("{# Kept by the support team. #}\n")
    assert chats.read("graders/j.yaml") == before["j.yaml"] and chats.status("j")["trust"] != "trusted"
    api.requests.clear()
    assert (chats.json("calibrate j")["gate"], api.requests) == ("pass", [])
    assert chats.json("certify j")["trust"] == "trusted"
    chats.run("grade j")
    assert "error rates: 92 labels" in " ".join(chats.json("estimate j")["notes"])
    assert chats.json(f"accept {found['proposal']}")["files"] == []
    chats.run("labels export out.csv")
    assert chats.json("labels import out.csv")["looks"] == 0


def test_a_search_that_the_budget_stops_goes_on_and_pays_for_nothing_twice(chats, api):
    stops = 0
    while (result := chats.run("improve j --budget 0.6 --json", code=None)).code == 3:
        stops += 1
        assert float(re.search(r"for \$([\d.]+\d)", result.out + result.err)[1]) > 0.5
    found = json.loads(result.out)
    sent = [json.dumps(one | {"max_tokens": 0}) for one in api.requests]
    assert stops and found["conclusion"] == "proposed" and len(set(sent)) == len(sent)
    again = chats.json("improve j")
    assert (again["proposal"], again["calls"], again["held_out"]) == (found["proposal"], 0, found["held_out"])
    assert chats.column("select count(*) from calls") == [len(sent)]

    chats.write("graders/j.md", "An edit of my own.")
    assert "graders/j.md has changed" in chats.refused("accept", found["proposal"])
    assert chats.read("graders/j.md") == "An edit of my own."
    chats.run("forget", chats.column("select trace_id from tuned_labels where part = 'searched'")[0])
    assert "was erased" in chats.refused("accept", found["proposal"])


@pytest.mark.parametrize(
    ("cheat", "said"),
    [
        ("{dev}", "quotes the dev trace"),
        ("{short}", "quotes the dev trace"),
        ("{{{{ metadata.human }}}}", "a placeholder"),
    ],
)
def test_a_revision_that_could_cheat_is_never_tried(chats, api, cheat, said):
    [quotes] = chats.sql(
        "select min(input) as dev, min(output) filter (output like 'The status%') as short "
        "from traces join splits using (trace_id) where split = 'dev'"
    )
    with_writer(api, lambda given: " ".join([cheat.format(**quotes), *(one.guideline for one in FAULTS.values())]))
    found = chats.json("improve j --examples 0")
    assert (found["conclusion"], found["proposal"], found["tried"]) == ("nothing_better", None, 0)
    assert said in found["notes"][0]


def test_examples_from_train_are_proposed_when_they_are_what_helps(chats, api):
    def learns_from_examples(request):
        shown = [one.guideline for one in FAULTS.values() if one.sign in system_text(request)]
        return guidelines.verdict(request | {"system": [{"text": " ".join([system_text(request), *shown])}]})

    api.answer = learns_from_examples
    found = chats.json("improve j --rounds 0 --examples 12")
    chats.run("accept", found["proposal"])
    examples = chats.column("select unnest(definition ->> '$.examples[*].trace_id') from graders")
    assert len(examples) == 12 and set(examples) <= set(
        chats.column("select trace_id from splits where split = 'train'")
    )
    assert chats.read("graders/j.yaml").startswith("# Ours.\n")


def test_a_prompt_that_another_judge_reads_is_left_to_it(chats):
    earlier = chats.json("improve j")["proposal"]
    chats.write("graders/twin.yaml", chats.read("graders/j.yaml"))
    assert "twin has come to read graders/j.md" in chats.refused("accept", earlier)
    version = chats.status("twin")["version"]
    assert chats.json("accept", chats.json("improve j")["proposal"])["files"] == ["graders/j-2.md", "graders/j.yaml"]
    assert chats.status("twin")["version"] == version


def test_a_better_model_is_not_taken_for_a_better_prompt(chats, api):
    def newer(request):
        if "prompt" in asked_for(request):
            return {"prompt": "Be careful."}
        knowing = request | {"system": [{"text": " ".join(one.guideline for one in FAULTS.values())}]}
        return message(guidelines.verdict(knowing), model="claude-opus-5-6")

    for split in ("train", "dev"):
        chats.run("calibrate j --split", split)
    api.answer = newer
    assert "Another model answers" in chats.run("improve j", code=3).err
    assert chats.json("improve j")["conclusion"] == "nothing_better"


def test_an_outage_is_not_taken_for_a_worse_prompt(chats, api):
    chats.run("improve j --rounds 0 --examples 0")
    query = "select input from traces join tuned_labels using (trace_id) join labels using (trace_id)"
    held_out_passes = chats.column(f"{query} where part = 'held_out' and outcome = 'pass' order by 1")

    def is_down_for_the_first_prompt(request):
        is_first = "prompt" not in asked_for(request) and "refund" not in system_text(request)
        is_down = is_first and any(one in user_text(request) for one in held_out_passes[::5])
        return error(400) if is_down else guidelines.answer(request)

    api.answer = is_down_for_the_first_prompt
    chats.write("graders/j.md", f"Be fair. {guidelines.PROMPT}")
    found = chats.json("improve j --examples 0")
    failed = len(held_out_passes[::5])
    tpr = next(one for one in found["held_out"]["measures"] if one["name"] == "tpr")
    assert (found["held_out"]["labels"], tpr["before"]) == (35 - failed, 1)
    assert f"{failed} held-out labels are left out" in " ".join(found["notes"])


def test_the_dry_run_prices_the_examples(chats):
    without, with_twelve = (chats.json(f"improve j --dry-run --rounds 0 --examples {n}") for n in (0, 12))
    assert with_twelve["estimated_cost_usd"] > without["estimated_cost_usd"]


def test_a_judge_that_guesses_gains_nothing(chats, api):
    api.answer = guidelines.at_random(1)
    found = chats.json("improve j --rounds 2")
    assert (found["conclusion"], found["proposal"], found["diff"]) == ("could_be_noise", None, "")
    assert "noise" in found["reason"] and shown_test_traces(chats, api.requests) == []


def scorer_for(items, group=lambda item: item.trace_id):
    return Scorer(Criterion(rule="r"), TrustPolicy(), {item.trace_id: group(item) for item in items})


def judged(passes, fails, is_right):
    labels = ["pass"] * passes + ["fail"] * fails
    other = {"pass": "fail", "fail": "pass"}
    return [
        Item(trace_id=str(n), label_outcome=one, outcome=one if is_right(n, one) else other[one])
        for n, one in enumerate(labels)
    ]


@pytest.mark.parametrize("accuracy", [0.5, 0.8])
def test_two_judges_that_are_as_good_seldom_show_a_gain(accuracy):
    chance, claims = random.Random(0), 0
    for _ in range(150):
        before, after = (judged(20, 14, lambda *_: chance.random() < accuracy) for _ in range(2))
        claims += scorer_for(before).shows_gain(scorer_for(before).held_out(before, after), after)
    assert claims <= 0.05 * 150


def test_the_weakest_measure_decides_and_a_group_counts_once():
    lazy = judged(90, 10, lambda n, label: label == "pass" or n < 92)
    strict = judged(90, 10, lambda n, label: label == "fail" or n >= 9)
    scorer = scorer_for(lazy)
    assert sum(i.outcome == i.label_outcome for i in lazy) > sum(i.outcome == i.label_outcome for i in strict)
    assert scorer.merit(strict) > scorer.merit(lazy) and scorer.held_out(lazy, strict).gain.low > 0
    assert scorer.held_out(lazy, judged(90, 10, lambda n, label: label == "fail")).gain.value < 0
    one_task = scorer_for(lazy, lambda item: "one" if int(item.trace_id) >= 92 else item.trace_id)
    assert one_task.held_out(lazy, strict).gain.low < scorer.held_out(lazy, strict).gain.low
    assert scorer.held_out(lazy, strict, tries=5).gain.low < scorer.held_out(lazy, strict).gain.low


def test_where_people_disagree_as_often_nothing_is_searched(chats, api):
    chats.write("graders/j.md", " ".join(one.guideline for one in FAULTS.values()))
    truth = {row["trace_id"]: row["outcome"] for row in chats.sql("from labels order by trace_id")}
    doubted = list(truth)[::6]
    for name in ("second", "third"):
        other = {one: {"pass": "fail", "fail": "pass"}[truth[one]] for one in doubted}
        chats.label(truth | other if name == "second" else other, f"--by {name}")
    found = chats.json("improve j")
    assert (found["conclusion"], found["people"]["is_the_limit"]) == ("labels_are_the_limit", True)
    open_ones = chats.column("select trace_id from splits where split <> 'test'")
    assert {one["trace_id"] for one in found["second_look"]} == set(doubted) & set(open_ones)
    assert not any("prompt" in asked_for(one) for one in api.requests)


def test_ties_count_for_no_more_than_their_share(user):
    add_cells(user, confusion(100, 0, 0, 100), "random")
    truth = {f"t{n:05}": "pass" if n < 100 else "fail" for n in range(200)}
    user.label(truth | {f"t{n:05}": "fail" for n in range(40)}, "--by second")
    found = user.json("improve r")
    people = found["people"]
    assert (people["with_each_other"], people["with_grader"]) == pytest.approx((0.8, 0.9), abs=0.01)

    user.label({f"t{n:05}": "pass" for n in range(40)}, "--by third --adjudicate")
    user.run("split")
    in_test = set(user.column("select trace_id from splits where split = 'test'"))
    assert len(found["second_look"]) == 20 and in_test.isdisjoint(one["trace_id"] for one in found["second_look"])
    assert (len(in_test & {f"t{n:05}" for n in range(40)}), people["traces"]) == (17, 200 - len(in_test))


@pytest.mark.skipif(not os.environ.get("JUDGEFLOW_TEST_LLAMA"), reason="JUDGEFLOW_TEST_LLAMA names no llama.cpp server")
def test_it_runs_to_the_end_on_a_real_model(user):
    found = guidelines.improve_on_a_real_model(
        user, os.environ["JUDGEFLOW_TEST_LLAMA"], labels=12, rounds=1, max_tokens=60
    )
    assert found["conclusion"] in ("nothing_better", "could_be_noise")
    assert user.column("select count(*) from calls where grader is null and output_tokens > 0") >= [1]
