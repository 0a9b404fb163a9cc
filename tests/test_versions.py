"""A grader's versions: listing, comparing and restoring them, and the examples that each keeps."""

import json
import shutil

import pytest

from judgeflow.graders.judges import choosing
from support.model_server import system_text, user_text, verdict
from support.released import RELEASED
from support.user import User

POLICY = "\n".join(f"Rule {number} of the airline's policy, which is long." for number in range(100))


def test_history_diff_and_restore(certified, api):
    user, first = certified, certified.read("graders/j.md")
    dev = user.column("select trace_id from labels where split = 'dev' and outcome = 'pass' order by 1")
    wrong_on = {
        "Decide": {dev[0], dev[1]},
        "Be": {dev[1], dev[2], *user.column("select trace_id from splits where split = 'test'")},
    }

    def errs(request):
        is_wrong = any(f"Question {one}" in user_text(request) for one in wrong_on[system_text(request).split()[0]])
        return verdict("pass" if ("is right" in user_text(request)) != is_wrong else "fail")

    api.answer = errs
    assert user.json("calibrate j")["since_version"] is None
    user.write("graders/j.md", "Be brief.\n")
    user.run("note j 'Shorter'")
    since = user.json("calibrate j")["since_version"]
    assert (since["fixed"], since["broken"], since["labels"]) == ([dev[0]], [dev[2]], 50)
    user.run("certify j")

    old, new = user.json("history j")["versions"]
    assert (old["name"], old["trust"], old["is_current"], old["dev"]["labels"]) == ("v1", "trusted", False, 50)
    assert (new["note"], new["changed"], new["trust"]) == ("Shorter", ["prompt"], "rejected")
    assert (new["cost_per_trace_usd"], new["spent_usd"]) == pytest.approx((0.006, 0.006 * 101))
    found = user.json("diff j@v1 j")
    assert "-Decide whether the answer holds.\n+Be brief." in found["diff"]
    assert ({one["trace_id"] for one in found["flips"]}, found["compared"]) == ({dev[0], dev[2]}, 50)

    user.write("graders/j.md", "Never run, and never committed.")
    user.write("graders/j.yaml", "# Mine.\n" + user.read("graders/j.yaml") + "effort: low\n")
    rule = user.read("criteria/overall.yaml")
    user.write("criteria/overall.yaml", rule.replace("correctly", "rightly"))
    restored = user.json("restore j@v1")
    assert (restored["version"], restored["differs"], user.status("j")["trust"]) == (old["version"], [], "trusted")
    assert user.read("graders/j.md") == first and user.read("graders/j.yaml").startswith("# Mine.\n")
    assert user.read(f"{restored['backup']}/graders/j.md") == "Never run, and never committed."
    assert "rightly" in user.read(f"{restored['backup']}/criteria/overall.yaml")
    assert user.json("restore j@v1")["files"] == [] and "Name the version" in user.refused("restore j")


def test_a_stack_of_the_first_release_is_restored_with_its_members(tmp_path):
    shutil.unpack_archive(RELEASED / "store-1.tar.gz", tmp_path, filter="data")
    user = User(tmp_path)
    version = user.status("s")["version"]
    shutil.rmtree(tmp_path / "graders")
    user.write("graders/c.yaml", "kind: [broken")
    assert user.json("history s")["versions"][0]["version"] == version
    assert user.json("restore s@v1")["version"] == version and user.status("j")["trust"] == "trusted"


def add_trials(user, tasks, prefix="t"):
    """Tasks with three trials each, of which the first task's all fail."""
    rows, labels = [], {}
    for task, trial in ((task, trial) for task in range(tasks) for trial in range(3)):
        name, is_right = f"{prefix}{task:02}-{trial}", task % 4 == 3 or (task % 4 and trial == 2)
        said = [
            ("system", POLICY),
            ("user", f"Task {prefix}{task}."),
            ("assistant", f"{name} is {'right' if is_right else 'wrong'}."),
        ]
        rows.append(
            {"trace_id": name, "group": f"{prefix}{task}", "messages": [{"role": r, "content": c} for r, c in said]}
        )
        labels[name] = "pass" if is_right else "fail"
    user.ingest(rows)
    user.label(labels)
    user.run("split")


def examples_of(user, api):
    api.requests.clear()
    version = user.json("grade j --sample 1")["version"]
    [definition] = user.column(f"select definition from graders where version = '{version}'")
    return definition["examples"]


def test_examples_by_count_are_balanced_varied_and_short(user, api):
    add_trials(user, 40)
    user.add_judge("examples: 4\n")
    examples = examples_of(user, api)
    assert sorted(one["outcome"] for one in examples) == ["fail", "fail", "pass", "pass"]
    assert len({one["trace_id"][:3] for one in examples}) == 4
    system = system_text(api.requests[0])
    assert (
        system.count("Rule 50 of") == 1 and system.count("[1-100] system: (as in an earlier example)\n[101] user") == 3
    )
    version = user.status("j")["version"]
    add_trials(user, 20, "a")
    user.run("examples pin j")
    assert user.status("j")["version"] == version
    (user.folder / "graders" / "j.examples.json").unlink()
    assert user.status("j")["version"] == version


def test_a_judge_that_has_run_keeps_its_examples_and_its_request(user, api, monkeypatch):
    def as_released(wanted, criterion, sources):
        return [one for one, split in sources.project.possible_examples(criterion) if split == "train"][:wanted]

    add_trials(user, 40)
    user.add_judge("examples: 4\n")
    with monkeypatch.context() as released:
        released.setattr("judgeflow.graders.judges.examples.from_train", as_released)
        released.setattr(
            "judgeflow.schemas.graders.Definition.model_dump_json",
            lambda self: json.dumps(self.model_dump(mode="json", exclude={"examples_stay"})),
        )
        then, request = examples_of(user, api), api.requests[0]
    assert user.json("grade j --sample 2")["graded"] == 1
    assert system_text(api.requests[-1]) == system_text(request) and system_text(request).count("Rule 50 of") == 4
    user.write("graders/copy.yaml", user.read("graders/j.yaml"))
    assert user.status("copy")["version"] == user.status("j")["version"]
    user.write("graders/j.md", "Another prompt.")
    assert examples_of(user, api) == then


def test_a_task_with_both_outcomes_is_kept_for_the_one_that_needs_it():
    given = [("a", "fail"), ("a", "pass"), ("b", "fail"), ("c", "fail"), ("d", "pass")]
    candidates = [
        choosing.Example(trace_id=task + said, content_hash="", outcome=said, category=None, note=None)
        for task, said in given
    ]
    chosen = choosing.balanced(candidates, {one.trace_id: one.trace_id[0] for one in candidates}, 4)
    assert sorted(one.trace_id for one in chosen) == ["apass", "bfail", "cfail", "dpass"]


def test_restoring_an_item_names_its_rubric(user):
    rubric = "{kind: rubric, model: claude-opus-5-5, items: [{name: polite, definition: %s}]}"
    user.write("graders/ru.yaml", rubric % "It is polite.")
    user.run("note ru.polite first")
    user.write("graders/ru.yaml", rubric % "It is kind.")
    assert user.json("restore ru.polite@v1")["notes"][0].endswith(": ru.")
