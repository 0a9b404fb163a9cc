"""A colleague's clone, and CI, with nothing but what git carries."""

import csv
import json
import shutil

import pytest

from support.model_server import system_text
from support.released import RELEASED
from support.sharing import clone
from support.traffic import Traffic
from support.user import User, planted

OUTCOMES = {f"t{i:03}": "pass" if i < 70 else "fail" for i in range(120)}


@pytest.fixture
def elsewhere(tmp_path_factory):
    return lambda user: clone(user, tmp_path_factory.mktemp("clone") / "project")


def with_traces(user):
    user.ingest([planted(*pair) for pair in OUTCOMES.items()])
    return user


def splits(user):
    return user.sql("select trace_id, split from splits order by 1")


def agreed_on(user, grader="j"):
    """The version and the trust that every command gives."""
    [gate] = user.json(f"gate judges {grader}", code=None)["graders"]
    [view] = user.sql(f"from trust where grader = '{grader}'")
    [found] = {(one["version"], one["trust"]) for one in (user.status(grader), gate, view)}
    return found


@pytest.mark.long
@pytest.mark.parametrize("is_tuned", [False, True])
def test_a_clone_gives_the_decisions_and_figures_that_the_store_gives(user, elsewhere, is_tuned):
    traffic = Traffic(user)
    traffic.add_judge()
    traffic.add("p", 700, 0.6)
    traffic.sample("--dataset prod --size 400")
    if is_tuned:
        user.run("calibrate j")
        traffic.add_judge(prompt="Decide whether the answer holds, having read all of the run.")
    assert user.json("certify j")["trust"] == "trusted"
    ci = elsewhere(user)
    lock = ci.read("judgeflow.lock")
    assert "p000" not in lock and "Answer" not in lock
    runs = {"old": 0.8, "same": 0.8, "worse": 0.5}
    rows = {name: traffic.rows(name, 600, rate, columns=lambda n: {"group": f"task{n}"}) for name, rate in runs.items()}
    for one in (user, ci):
        for name in runs:
            one.ingest(rows[name], f"--dataset {name}")
            one.run(f"grade j --dataset {name}")
    asked = {"gate runs old same --margin 0.1": 0, "gate runs old worse": 1, "gate runs same --min-rate 0.6": 0}
    asked |= {"gate runs worse --min-rate 0.7": 1, "gate runs same --min-rate 0.8": 3}
    for command, code in {**asked, "estimate j --dataset same": 0, "compare runs old worse": 0}.items():
        assert ci.json(command, code=code) | {"next": ""} == user.json(command, code=code) | {"next": ""}, command
    assert ci.json("estimate j --dataset same")["method"] == "rogan-gladen"
    assert ci.read("judgeflow.lock") == lock

    ci.write("graders/j.md", "Another prompt.")
    ci.run("grade j --dataset same")
    assert "prompt changed" in ci.run("gate runs same --min-rate 0.6", code=3).out
    assert (agreed_on(ci)[1], ci.read("judgeflow.lock")) == ("lapsed", lock)


def test_a_lock_file_of_format_1_says_what_it_lacks_and_the_store_adds_it(tmp_path, elsewhere):
    shutil.unpack_archive(RELEASED / "store-1.tar.gz", tmp_path, filter="data")
    old = User(tmp_path)
    ci = elsewhere(old)
    ci.ingest([planted(f"n{i}", "pass") for i in range(200)])
    ci.run("grade j")
    assert "lacks its error rates" in ci.run("gate runs default --min-rate 0.1 --grader j", code=3).out
    assert agreed_on(ci) == agreed_on(old)
    ci.write("judgeflow.lock", old.read("judgeflow.lock").encode())
    ci.run("gate runs default --min-rate 0.1 --grader j")


def test_pinned_examples_keep_the_version_and_the_request(certified, elsewhere, api):
    certified.add_judge("examples: 4\n")
    certified.run("certify j")
    certificate, prompt = agreed_on(certified), system_text(api.requests[-1])
    unpinned = elsewhere(certified)
    unpinned.ingest([planted("new", "pass")])
    assert agreed_on(unpinned) == certificate
    assert "judgeflow examples pin j" in unpinned.refused("grade j")

    assert "puts trace text in git" in certified.run("examples pin j").out
    ci = elsewhere(certified)
    ci.ingest([planted("new", "pass")])
    api.requests.clear()
    assert ci.json("grade j")["passes"] == 1 and system_text(api.requests[0]) == prompt
    assert agreed_on(ci) == agreed_on(certified) == certificate
    unpinned.write("graders/j.examples.json", ci.read("graders/j.examples.json").encode())
    assert unpinned.json("grade j")["passes"] == 1 and system_text(api.requests[1]) == prompt

    ci.write("graders/j.examples.json", ci.read("graders/j.examples.json").replace("is right", "is fine").encode())
    assert "is not as `judgeflow examples pin` wrote it" in ci.refused("grade j")
    [gone, *_] = certified.json("examples pin j")["trace_ids"]
    assert certified.json("forget", gone)["unpinned"] == ["graders/j.examples.json"]
    assert agreed_on(certified)[1] == "lapsed"


def test_splits_and_looks_travel_with_exported_labels(user, elsewhere, api):
    with_traces(user)
    for part in (0, 1):  # in two deals, which one deal of them all would not repeat
        user.label(dict(list(OUTCOMES.items())[part::2]))
        user.run("split")
    user.add_judge("examples: 4\n")
    user.run("certify j")
    user.write("graders/j.md", "Decide, with care.\n")
    assert user.json("certify j")["looks"] == 2
    file = "l.csv"
    user.run("labels export", file)
    other = with_traces(elsewhere(user))
    assert other.json("labels import", file)["splits"] == 120
    assert other.json("split")["assigned"] == 0 and splits(other) == splits(user)
    assert agreed_on(other) == agreed_on(user)
    assert other.json("labels import", file) | {"unchanged": 0} == user.json("labels import", file) | {"unchanged": 0}

    lock, calls = other.read("judgeflow.lock"), len(api.requests)
    for command in ("certify j", "revalidate j"):
        assert "from another store" in other.refused(command)
    assert (other.read("judgeflow.lock"), len(api.requests)) == (lock, calls)
    again = other.json("certify j --replace-lock")
    assert (again["version"], again["looks"]) == (user.status("j")["version"], 2)
    other.write("graders/j.md", "Decide, with more care.\n")
    assert other.json("certify j")["looks"] == 3

    # The first store now finds another's certificate in the file that it pulls.
    for name in ("judgeflow.lock", "graders/j.md"):
        user.write(name, other.read(name).encode())
    assert agreed_on(user) == agreed_on(other) and user.read("judgeflow.lock") == other.read("judgeflow.lock")
    other.run("labels export back.csv")
    user.run("labels import", other.folder / "back.csv")
    user.write("graders/j.md", "Decide, with the most care.\n")
    assert user.json("certify j --replace-lock")["looks"] == 4


@pytest.mark.parametrize("export", ["l.jsonl", "l.parquet", "l.xlsx", "l.csv --history"])
def test_they_travel_in_the_other_forms_too(certified, elsewhere, export):
    certified.run(f"labels export {export}")
    other = with_traces(elsewhere(certified))
    assert other.json("labels import", export.split()[0])["looks"] == 1 and splits(other) == splits(certified)


def test_a_conflict_of_splits_is_refused_and_nothing_is_imported(certified, elsewhere):
    certified.run("labels export l.csv")
    other = with_traces(elsewhere(certified))
    other.label(dict(list(OUTCOMES.items())[::2]))
    other.run("split")
    before = splits(other)
    assert "this store has it in" in other.refused("labels import l.csv")
    assert (splits(other), other.column("select count(*) from label_history")) == (before, [60])
    assert other.json("labels import l.csv --map split=")["added"] == 60


def test_an_older_export_keeps_its_splits_and_a_data_sets_own_column_is_named(certified, elsewhere):
    certified.run("labels export l.csv")
    rows = list(csv.DictReader(certified.read("l.csv").lstrip("\ufeff").splitlines()))

    def sheet(user, columns):
        return user.csv("s.csv", [columns, *([row[name] for name in columns] for row in rows)])

    older, trimmed = with_traces(elsewhere(certified)), with_traces(elsewhere(certified))
    of_format_1 = sheet(older, [name for name in rows[0] if name not in ("dealt", "looks", "exported_for")])
    assert "no `looks` column" in older.run("labels import", of_format_1).out
    imported = trimmed.json("labels import", sheet(trimmed, ["trace_id", "outcome", "split"]))
    assert imported["splits"] == 0 and "--map split=split" in imported["notes"][0]
    trimmed.run("labels import s.csv --map split=split")
    assert splits(older) == splits(trimmed) == splits(certified)


def test_an_example_that_is_held_out_here_cannot_be_measured_here(certified, elsewhere):
    certified.add_judge("examples: 4\n")
    shown = certified.json("examples pin j")["trace_ids"][0]
    other = with_traces(elsewhere(certified))
    other.run(
        "labels import --map split=split", other.csv("s.csv", [("id", "outcome", "split"), (shown, "fail", "test")])
    )
    assert "in the test split" in other.refused("certify j --replace-lock")


def test_a_lapse_from_another_store_is_not_written_over(certified, elsewhere):
    stale = User(shutil.copytree(certified.folder, certified.folder.parent / "stale"))
    certified.label(dict.fromkeys(certified.column("select trace_id from labels where split = 'test'")[-9:], "fail"))
    certified.write("graders/j.md", "Another prompt.")
    certified.run("certify j", code=None)
    certified.write("graders/j.md", "A third prompt.")
    certified.run("status")
    for text in (certified.read("judgeflow.lock"), f"<<<<<<< HEAD\n{certified.read('judgeflow.lock')}"):
        stale.write("judgeflow.lock", text.encode())
        stale.run("status", code=2 if text.startswith("<") else 0)
        assert stale.read("judgeflow.lock") == text
    assert "damaged" in stale.refused("certify j")
    certified.write("judgeflow.lock", text.encode())
    certified.run("status")
    assert json.loads(certified.read("judgeflow.lock"))["format"] == 1


def test_a_pin_that_lacks_what_the_prompt_now_shows_is_not_sent(certified, elsewhere):
    certified.add_judge("examples: 2\n")
    certified.run("examples pin j")
    certified.write("graders/j.md", "Mind the tier: {{ metadata.tier }}")
    ci = elsewhere(certified)
    ci.ingest([planted("new", "pass") | {"tier": "gold"}])
    assert "metadata.tier, which its pinned examples lack" in ci.refused("grade j")


def test_a_check_is_not_corrected_by_the_labels_of_another_rule(certified, elsewhere):
    certified.write("graders/c.yaml", "{kind: contains, value: right}")
    certified.run("certify c")
    ci = with_traces(elsewhere(certified))
    assert ci.json("estimate c")["method"] == "rogan-gladen"
    ci.write("criteria/overall.yaml", "rule: Another rule.")
    assert ci.json("estimate c")["method"] == "observed"
    assert "where that store is" in ci.status("j")["reason"] and ci.json("revalidate") == []


def test_an_import_cannot_part_a_group_and_a_users_own_columns_are_no_export(user):
    user.ingest([planted(name, "pass") | {"group": "one"} for name in "ab"])
    user.run(
        "labels import", user.csv("s.csv", [("id", "outcome", "split", "label_id"), ("a", "pass", "validation", 1)])
    )
    user.run("split")
    other = "dev" if user.column("select split from splits") == ["test"] else "test"
    sheet = user.csv("s.csv", [("id", "outcome", "split"), ("a", "pass", ""), ("b", "pass", other)])
    assert "of the same group" in user.refused("labels import --map split=split", sheet)


@pytest.mark.long
def test_labels_in_a_clone_speak_against_the_lock_and_no_clone_wipes_an_alarm(user, elsewhere):
    traffic = Traffic(user)
    traffic.add_judge()
    labelled = traffic.rows("p", 300, 0.6)
    traffic.label(traffic.ingest(labelled, "lab"), "--sampling random")
    user.run("certify j")
    user.run("labels export before.csv")
    watching, stale, worse = elsewhere(user), elsewhere(user), traffic.rows("n", 300, 0.5, tnr=0.2)
    for one in (user, watching):
        traffic.user = one
        traffic.ingest(worse)
        traffic.sample("--dataset prod --size 150")
        one.run("grade j")
        assert "drawn from prod" in one.status("j")["warning"]
        assert one.json("drift j --dataset prod", code=None)["trust"] == "lapsed" == agreed_on(one)[1]

    assert watching.json("estimate j --dataset prod")["notes"] == user.json("estimate j --dataset prod")["notes"]
    assert "certify here" in watching.status("j")["reason"]
    traffic.user = user
    traffic.sample("--dataset prod --size 100 --for-certificate")
    assert user.json("certify j")["trust"] == "rejected"

    stale.ingest(labelled, "--dataset lab")
    stale.run("labels import before.csv")
    pulled = User(shutil.copytree(stale.folder, stale.folder.with_name("pulled")))
    pulled.write("judgeflow.lock", user.read("judgeflow.lock").encode())
    assert "answer that alarm" in pulled.refused("certify j --replace-lock")
    assert stale.json("certify j --replace-lock")["trust"] == "trusted"
    user.write("judgeflow.lock", stale.read("judgeflow.lock").encode())
    assert agreed_on(user)[1] == "lapsed"


def test_an_export_does_not_overwrite_another_criterion(certified):
    certified.write("criteria/tone.yaml", "rule: It is polite.")
    certified.label({"t000": "fail"}, "--criterion tone")
    certified.run("labels export tone.csv --criterion tone")
    assert "--criterion tone" in certified.refused("labels import tone.csv")
    certified.run("labels export overall.csv")
    assert "under another rule" in certified.run("labels import overall.csv --criterion tone").out


def test_going_back_to_a_branch_leaves_its_lock_file_as_it_was(certified):
    main = {name: certified.read(name) for name in ("judgeflow.lock", "graders/j.md")}
    certified.write("graders/j.md", "Another prompt.")
    certified.run("certify j")
    for name, text in main.items():
        certified.write(name, text.encode())
    certified.run("status")
    assert certified.read("judgeflow.lock") == main["judgeflow.lock"]
