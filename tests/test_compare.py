"""Comparisons and the release gate."""

from xml.etree import ElementTree

from support.model_server import system_text, user_text, verdict
from support.user import add_cells, confusion, planted


def add_run(user, name, passes, tasks=200):
    rows = [planted(f"{name}{n}", "pass" if n < passes else "fail") | {"group": n} for n in range(tasks)]
    user.ingest(rows, f"--dataset {name}")


def test_two_versions_of_a_judge(certified, api):
    old = certified.status("j")["version"]
    api.answer = lambda r: verdict("pass" if "is right" in user_text(r) or "kind" in system_text(r) else "fail")
    certified.write("graders/j.md", "Be kind.")
    result = certified.json(f"compare judges j@{old} j")
    assert [(one["label"], len(one["broken"])) for one in result["classes"]] == [("pass", 0), ("fail", 21)]
    assert (result["conclusion"], result["cost_b_usd"] > 0) == ("a_better", True)
    assert "cannot be told apart" in certified.run("compare judges j j").out


def test_runs_are_paired_by_task_with_a_change_for_each_check(user):
    user.write("graders/right.yaml", "{kind: contains, value: right}")
    user.write("graders/all.yaml", "{kind: stack, stages: [{name: s, checks: [right]}]}")
    for name, passes in {"old": 120, "same": 120, "worse": 90}.items():
        add_run(user, name, passes)
    result = user.json("compare runs old worse")
    assert (result["paired"], result["conclusion"], result["difference"]["value"]) == (True, "a_better", -0.15)
    assert result["checks"][0]["difference"] == result["difference"]
    assert user.run("compare runs old worse --task trace_id").out.count("unpaired") == 1

    user.run("gate runs old same --margin 0.05")
    user.run("gate runs old worse --junit gate.xml --markdown gate.md", code=1)
    assert ElementTree.fromstring(user.read("gate.xml")).find("testcase/failure").get("message").startswith("worse")
    assert "The gate is closed" in user.read("gate.md")
    for least, code in {0.5: 0, 0.62: 3, 0.7: 1}.items():
        user.run(f"gate runs old --min-rate {least}", code=code)
    assert "share from 0 to 1" in user.refused("gate runs old --min-rate 80")
    add_run(user, "crashed", 120, tasks=170)
    assert "lacks 30 of the tasks" in user.run("gate runs old crashed", code=3).out


def test_the_gate_does_not_decide_without_trust_on_mixed_versions_or_with_many_errors(user):
    add_cells(user, confusion(70, 0, 0, 50), "by-label")
    add_cells(user, confusion(0, 0, 0, 0, 300, 10), "", "new", "n")
    assert "not trusted" in user.run("gate runs new --min-rate 0.5", code=3).out
    user.run("certify r")
    user.run("gate runs new --min-rate 0.5")
    assert user.json("gate runs new default", code=1)["comparison"]["corrected_difference"]["value"] < -0.3
    add_cells(user, {(None, None): 50}, "", "new", "e")
    assert "errors on 50 of 360" in user.run("gate runs new --min-rate 0.5", code=3).out
    add_cells(user, confusion(0, 0, 0, 0, 30, 10), "", "newer", "m", grader="r --revision 2")
    assert "cannot be mixed" in user.run("gate runs default newer --grader r@" + first_version(user), code=3).out


def first_version(user):
    return user.column("select version from graders order by created_at")[0]
