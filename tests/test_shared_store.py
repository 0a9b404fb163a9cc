"""A store in a bucket or a shared folder, used from several checkouts."""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

import judgeflow
from judgeflow import flows
from judgeflow.store import catalog, moving
from judgeflow.store.shared import log
from support.model_server import user_text, verdict
from support.released import RELEASED, contents, in_released_columns
from support.sharing import clone, git, settle
from support.store import Killed, held
from support.traffic import Traffic
from support.user import User, planted

in_both_places = pytest.mark.parametrize("shared", ["folder", "bucket"], indirect=True)


@pytest.fixture
def team(certified, shared):
    """The certified project with its store shared, and a fresh clone of it."""
    certified.run("store move", shared.url)
    return certified, clone(certified, certified.folder.parent / "second")


def everything(user):
    return contents(user, [name for name in user.column("show tables") if name != "trust"])


@pytest.mark.long
def test_a_format_1_store_moves_there_and_back_whole(tmp_path, shared):
    shutil.unpack_archive(RELEASED / "store-1.tar.gz", tmp_path / "old", filter="data")
    old = User(tmp_path / "old")
    old.write("judgeflow.yaml", f"# Ours.\n{old.read('judgeflow.yaml')}")
    before, trust = everything(old), old.json("status")
    moved = old.json("store move", shared.url)
    assert moved["files_sent"] == moved["files"] and moved["rows"]["labels"] == len(before["label_history"])
    fresh = clone(old, tmp_path / "fresh")
    assert (everything(fresh), fresh.json("status"), fresh.json("doctor")["status"]) == (before, trust, "ok")
    assert "already in" in fresh.run("store move", shared.url).out

    fresh.run("store move local")
    assert "store" not in fresh.read("judgeflow.yaml") and "# Ours." in fresh.read("judgeflow.yaml")
    assert "was moved to" in old.refused("ingest", old.jsonl("n.jsonl", [planted("n", "pass")]))
    assert "out of date" in old.run("status").err
    assert (everything(fresh), fresh.json("status"), fresh.json("doctor")["status"]) == (before, trust, "ok")
    then = {
        name: rows for name, rows in json.loads(old.read("contents.json")).items() if name in ("labels", "verdicts")
    }
    assert in_released_columns(fresh, then) == then

    # Into the places that it has left, with what was added since.
    fresh.ingest([planted("n", "pass")])
    fresh.run("store move", shared.url)
    old.run("store move .judgeflow")
    assert old.column("select count(*) from traces") == [len(before["traces"]) + 1]
    assert old.json("doctor")["status"] == "ok"
    fresh.run("store reopen")
    fresh.ingest([planted("m", "pass")])


@pytest.mark.parametrize("step", ["adopt", "verify", "open"])
def test_a_move_that_is_killed_goes_on_and_loses_no_later_label(certified, shared, monkeypatch, step):
    adopt, calls = log.SharedLog.adopt, []

    def adopt_a_few(*args, **kwargs):
        calls.append(adopt(*args, **kwargs))
        if len(calls) == 3:
            raise Killed

    def die(*args, **kwargs):
        raise Killed

    dying = {"adopt": (log.SharedLog, "adopt", adopt_a_few), "verify": (moving, "_verify", die)}
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(*dying.get(step, (log.SharedLog, "delete_unused", die)))
        certified.run("store move", shared.url)
    early = settle(clone(certified, certified.folder.parent / "early"), shared.url)
    assert "is not finished" in early.refused("status")
    if step == "open":
        assert "run the same" in certified.refused("labels import labels.csv --again")
    else:
        certified.label({"t000": "fail"})
    moved = certified.json("store move", shared.url)
    assert moved["files_sent"] <= moved["files"] - 3
    assert early.column("select count(*) from label_history") == [120 + (step != "open")]


def test_a_move_never_merges_two_stores_and_finds_a_store_that_was_named_first(certified, user, shared):
    settle(certified, shared.url)
    assert "holds a store of its own" in certified.run("status").err
    certified.run("store move", shared.url)
    assert certified.run("status").err == "" and certified.status("j")["trust"] == "trusted"
    user.add_labelled(1, 1, "x")
    assert "already holds another store" in user.refused("store move", shared.url)
    user.label({"x000": "fail"})


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("s3://key:hunter2@evals/a", "cannot hold keys"),
        ("s3://evals/a?secret=hunter2", "cannot hold keys"),
        ("s3:/evals/a", "cannot name a store"),
        ("ftp://evals/a", "cannot name a store"),
        ("s3://", "cannot name a store"),
        ("/not/mounted/here", "is not there"),
    ],
)
def test_a_bad_location_is_refused(user, url, said):
    assert said in (error := settle(user, url).refused("status")) and "hunter2" not in error


def test_a_broken_settings_file_never_sends_work_to_the_wrong_store(team):
    first, _ = team
    first.write("judgeflow.yaml", first.read("judgeflow.yaml") + "\ntrust: [")
    assert "not valid YAML" in first.refused("sql", "from traces")


@pytest.mark.long
def test_every_command_gives_what_it_gives_locally(tmp_path, shared):
    def story(name, settings):
        (tmp_path / name).mkdir()
        user = User(tmp_path / name)
        user.run("init")
        user.write("judgeflow.yaml", settings)
        traffic = Traffic(user)
        traffic.add_judge()
        user.write("graders/c.yaml", "{kind: contains, value: right}")
        user.write("graders/s.yaml", "{kind: stack, stages: [{name: a, checks: [c]}, {name: b, checks: [j]}]}")
        traffic.add("p", 300, 0.6)
        traffic.sample("--dataset prod --size 200")
        commands = ["calibrate j", "certify j", "grade s", "grade j", "estimate j --dataset prod", "audit j --size 3"]
        commands += ["drift j --dataset prod", "compare judges j c", "gate runs prod --min-rate 0.3 --grader j"]
        commands += ["verdicts import labels.csv --grader r", "labels export", "report", "forget p00001", "show p00002"]
        for command in [*commands, "maintain", "doctor", "gate judges j"]:
            user.run(command)
        with duckdb.connect(user.folder / ".judgeflow" / "judgeflow.duckdb", read_only=True) as stock:
            views = [row[0] for row in stock.sql("show tables").fetchall()]
            sizes = {view: stock.sql(f"select count(*) from {view}").fetchall() for view in views}
        calibrations = user.sql("select tp, tn from calibrations order by created_at")
        return sizes, user.json("estimate j --dataset prod")["pass_rate"], calibrations

    assert story("shared", f"store: {shared.url}") == story("local", "")


@in_both_places
def test_two_checkouts_at_once_deal_look_and_pay_once(user, shared, api, tmp_path_factory):
    settle(user, shared.url).add_judge()
    both = [judgeflow.Project(one.folder) for one in (user, clone(user, tmp_path_factory.mktemp("other") / "project"))]
    outcomes = {f"t{i:03}": "pass" if i < 70 else "fail" for i in range(120)}
    traces = user.folder / user.jsonl("t.jsonl", [planted(*pair) for pair in outcomes.items()])
    sheet = user.folder / user.csv("l.csv", [("trace_id", "outcome"), *outcomes.items()])

    def work(project):
        steps = project.ingest(traces).added, project.import_labels(sheet).added, project.split().assigned
        return *steps, project.grade("j").graded, not project.certify("j").repeated

    with ThreadPoolExecutor() as pool:
        assert list(map(sum, zip(*pool.map(work, both), strict=True))) == [120, 120, 120, 120, 1]
    assert len(api.requests) == 120 and user.column("select looks from calibrations") == [1]


@pytest.mark.long
def test_two_branches_do_not_lapse_or_overwrite_each_other(user, shared, tmp_path_factory, webhook):
    settle(user, shared.url, "notifications: [{url_env: HOOK}]")
    traffic = Traffic(user)
    traffic.add_judge()
    traffic.add("p", 600, 0.6)
    drawn = traffic.sample("--dataset prod --size 300")
    user.run("certify j")
    git(user, "init", "-b", "main")
    certified, lock = user.status("j"), user.read("judgeflow.lock")
    prompt, rule = (clone(user, tmp_path_factory.mktemp("branch") / "project") for _ in "ab")
    git(prompt, "checkout", "-b", "prompt")
    git(rule, "checkout", "-b", "rule")

    rule.write("criteria/overall.yaml", "rule: The answer is wrong.")
    rule.label({one: "fail" if traffic.truth[one] == "pass" else "pass" for one in drawn})
    assert rule.json("certify j", code=None)["trust"] == "rejected"
    prompt.write("graders/j.md", prompt.read("graders/j.md") + " Be blind.")
    assert prompt.json("certify j")["trust"] == "trusted"
    assert (user.status("j"), user.read("judgeflow.lock")) == (certified, lock)
    assert "--from RULE_HASH" in user.refused("labels carry")
    told = len(webhook.messages)
    for one in (user, rule, user, rule):
        one.run("split")
    assert len(webhook.messages) == told

    rows = traffic.rows("n", 300, 0.5)
    traffic.ingest([row | {"input": f"{row['input']} (new)"} for row in rows], "new")
    traffic.sample("--dataset new --size 150")
    assert prompt.json("drift j --dataset new", code=None)["trust"] == "lapsed"
    assert user.status("j")["trust"] == "trusted"
    # On its own branch, no edit leaves the alarm behind, with the lock file or without.
    prompt.write("graders/j.md", prompt.read("graders/j.md") + " Please.")
    for _ in range(2):
        assert prompt.json("certify j", code=None)["gate"] == "insufficient"
        (prompt.folder / "judgeflow.lock").unlink()


@in_both_places
def test_forget_reaches_the_bucket_this_machine_and_others_when_they_connect(team, shared, api):
    first, second = team
    first.add_judge("examples: 2\n")
    api.answer = lambda request: verdict("pass", evidence=f"It says: {user_text(request)}")
    first.run("grade j")
    gone = first.json("examples pin j")["trace_ids"][0]
    first.run("store publish")
    second.run("status")
    secret = f"Answer {gone} "
    assert all(secret in text for text in (shared.text(), held(first), held(second)))
    assert "Publish them again" in first.run("forget", gone).err
    assert secret not in shared.text() + held(first) and secret in held(second)
    assert second.column("select count(*) from traces") == [119]
    assert secret not in held(second) and "Answer t1" in held(second)
    assert second.json("doctor")["status"] == "ok"


def test_a_flow_runs_from_the_published_files_alone(team, shared, api, tmp_path, monkeypatch):
    first, second = team
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "worker"))
    with pytest.raises(judgeflow.JudgeflowError, match="store publish"):
        flows.grade.fn(shared.url if "://" in shared.url else f"file://{shared.url}", "j")
    first.write("graders/.env", "KEY=hunter2")
    main = first.json("store publish")["project"]
    second.write("graders/j.md", "Another prompt.")
    branch = second.json("store publish --name try")["project"]
    assert "hunter2" not in shared.text()
    versions = [one.status("j")["version"] for one in team]
    shutil.rmtree(first.folder)
    assert [flows.grade.fn(project, "j").version for project in (main.removesuffix("#main"), branch)] == versions
    assert second.column("select count(*) from verdicts") == [240]


def test_a_large_store_is_fetched_only_as_it_is_read(team, monkeypatch):
    _, second = team
    monkeypatch.setattr(catalog, "_FETCHED_UNASKED_BYTES", 0)
    assert second.column("select count(*) from labels") == [120]
    second.run("status")
    assert "Answer t" not in held(second) and not (second.folder / ".judgeflow" / "judgeflow.duckdb").exists()
    with duckdb.connect(second.json("store fetch")["catalog"], read_only=True) as stock:
        assert stock.sql("select count(*) from traces").fetchall() == [(120,)]


@pytest.mark.parametrize("damage", ["no manifest", "no file", "other bytes"])
def test_damage_is_named_and_a_machine_with_a_copy_mends_it(team, shared, damage):
    first, second = team
    first.run("status")
    before = everything(first)
    key, content = next(one for one in shared.objects().items() if one[0].startswith("tables/labels/"))
    if damage == "other bytes":
        shared.put(key, content[:100] + bytes(8) + content[108:])
    else:
        shared.delete("manifest" if damage == "no manifest" else key)
    assert "damaged" in second.refused("sql", "from labels")
    assert first.json("doctor", code=2)["status"] == "damaged"
    assert first.json("doctor --repair")["status"] == "ok"
    assert everything(second) == before


def test_a_copy_that_has_rotted_is_fetched_again(team):
    _, second = team
    second.run("status")
    next(second.folder.glob(".judgeflow/cache/*/tables/labels/*")).write_bytes(b"PAR1")
    second.run("sql", "from labels", code=None)
    assert second.column("select count(*) from labels") == [120]


def test_maintain_deletes_what_has_been_unused_for_a_day(team, shared):
    first, _ = team
    first.label({"t000": "fail"})
    assert first.json("maintain")["files_deleted"] == 0
    waiting = json.loads(shared.objects()["unused/labels.json"])
    shared.put("unused/labels.json", json.dumps({name: at - 86_400 for name, at in waiting.items()}).encode())
    assert first.json("maintain")["files_deleted"] == len(waiting) == 2
    assert clone(first, first.folder.parent / "third").column("select count(*) from label_history") == [121]


@pytest.mark.parametrize("forgets_first", [True, False])
def test_a_second_move_keeps_published_files_and_leaves_no_forgotten_text(team, tmp_path_factory, forgets_first):
    first, second = team
    first.run("store publish")
    second.run("status")
    steps = [["forget", "t007"], ["store move", tmp_path_factory.mktemp("next") / "store"]]
    for step in steps if forgets_first else reversed(steps):
        first.run(*step)
    second.write("judgeflow.yaml", first.read("judgeflow.yaml"))
    second.run("status")
    assert "Answer t007" not in held(first) + held(second)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("worker")))
        assert flows.split.fn(steps[1][1].as_uri()).assigned == 0


def test_without_its_lock_file_an_edit_still_cannot_use_expired_labels(team):
    first, _ = team
    first.write("judgeflow.yaml", first.read("judgeflow.yaml").replace("90d", "1s"))
    first.write("graders/j.md", "Another prompt.")
    first.write("judgeflow.lock", "<<<<<<< HEAD")
    time.sleep(1)
    first.run("status")
    assert first.json("certify j", code=None)["gate"] == "insufficient"


def test_a_store_touches_nothing_else_in_its_folder_and_git_ignores_it(certified):
    others = [
        certified.write(f"drive/{name}/plan.txt", "Mine.") for name in ("projects", "tables/labels", "handover/x")
    ]
    for command in ("store move drive", "forget t001", "maintain"):
        certified.run(command)
    git(certified, "init")
    assert git(certified, "ls-files", "--others", "--exclude-standard", "drive").split() == sorted(others)
    settle(certified, ".judgeflow")
    assert "was deleted when a trace was forgotten" in certified.refused("doctor")


def test_what_was_forgotten_while_the_store_was_away_is_dropped_when_it_returns(team, shared):
    first, second = team
    first.add_judge("examples: 1")
    [gone] = first.json("examples pin j")["trace_ids"]
    first.run("store publish")
    second.run("status")
    for command in ("store move local", f"forget {gone}", f"store move {shared.url}"):
        first.run(command)
    second.run("status")
    assert f"Answer {gone}" not in held(second) + shared.text() and "Answer t008" in held(second)


def test_another_store_in_the_same_place_is_not_taken_for_this_one(user, tmp_path_factory):
    mounted = tmp_path_factory.mktemp("mounted")
    assert "there is no store in" in settle(user, mounted).run("status").err
    user.add_labelled(1, 1)
    (mounted / "judgeflow-store").rename(mounted / "away")
    clone(user, tmp_path_factory.mktemp("other") / "project").add_labelled(1, 1)
    assert "now holds another store" in user.refused("status")


def test_the_old_copy_outlives_an_erasure_that_does_not_concern_it(certified, shared):
    certified.run("forget t000")
    certified.run("store move", shared.url)
    certified.ingest([planted("later", "pass")])
    certified.run("forget later")
    shutil.rmtree(certified.folder / ".judgeflow" / "cache")
    certified.run("status")
    settle(certified, ".judgeflow").run("store reopen")
    assert certified.column("select count(*) from labels") == [119]
