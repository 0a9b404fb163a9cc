"""A store whose files are missing, cut or rotten, on a disk that is full or read-only."""

import json
import os
import shutil
import time

import pytest
from deltalake import DeltaTable

from support.store import data_files, dying_after, held, log_entries, on_disk, table
from support.user import User, planted


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Four labels in two imports, and their verdicts."""
    user = User(tmp_path_factory.mktemp("built"))
    user.run("init")
    user.ingest([planted(name, "pass") for name in "abcd"])
    user.label(dict.fromkeys("abc", "pass"))
    user.label({"d": "fail"})
    user.states("{kind: contains, value: right}")
    return user.folder


@pytest.fixture
def user(built, tmp_path):
    return User(shutil.copytree(built, tmp_path / "project"))


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[20] ^= 0xFF
    path.write_bytes(content)


# What happens, what the message names, and how many labels a repair saves.
ACCIDENTS = {
    "no log": (lambda u: shutil.rmtree(table(u, "labels") / "_delta_log"), "log, _delta_log, is missing", 4),
    "no table": (lambda u: shutil.rmtree(table(u, "labels")), "its log is missing", 0),
    "no last entry": (lambda u: log_entries(u, "labels")[-1].unlink(), "its log ends at entry 1", 4),
    "no middle entry": (lambda u: log_entries(u, "labels")[1].unlink(), "its log cannot be read", 4),
    "empty last entry": (lambda u: os.truncate(log_entries(u, "labels")[-1], 0), "is empty", 4),
    "cut last entry": (lambda u: os.truncate(log_entries(u, "labels")[-1], 50), "its log cannot be read", 4),
    "entry cut at a line": (
        lambda u: (last := log_entries(u, "labels")[-1]).write_text(last.read_text().splitlines(True)[0]),
        "no longer lists",
        4,
    ),
    "no file": (lambda u: data_files(u, "labels")[-1].unlink(), ".parquet is missing", 3),
    "cut file": (lambda u: os.truncate(data_files(u, "labels")[0], 100), "has 100 bytes", 1),
    "empty head": (lambda u: u.write(".judgeflow/heads/labels.json", ""), "where its log ends, cannot be read", 4),
    "empty format": (lambda u: u.write(".judgeflow/format", ""), "the file is empty", 4),
    "no format": (lambda u: (u.folder / ".judgeflow" / "format").unlink(), "the file is missing", 4),
}


@pytest.mark.parametrize("accident", ACCIDENTS)
def test_damage_is_named_nothing_is_deleted_and_a_repair_keeps_what_can_be_read(user, accident):
    happen, named, saved = ACCIDENTS[accident]
    happen(user)
    files = data_files(user)
    for command in ("status", "sql 'from labels'", "forget a", "maintain", "labels import labels.csv", "calibrate g"):
        said = user.refused(command)
        assert named in said and "judgeflow doctor" in said and "newer" not in said
    assert named in user.run("doctor", code=2).out
    [labels] = [one for one in user.json("doctor", code=2)["tables"] if one["table"] == "labels"]
    assert (labels["rows"], data_files(user)) == (saved, files)

    assert user.json("doctor --repair")["status"] == "ok"
    assert user.column("select count(*) from label_history") == [saved]
    user.run("forget a")
    assert "Answer a" not in held(user)


def test_a_file_that_rots_without_changing_size_is_found(user):
    flip_a_byte(data_files(user, "traces")[0])
    assert "is not as it was written" in user.run("doctor", code=2).out
    assert "is not as it was written" in user.refused("maintain")
    [path] = data_files(user, "traces")
    path.write_bytes(bytes(path.stat().st_size))
    for command in ("sql 'from traces'", "show a", "grade g --where true", "ingest traces.jsonl"):
        assert "The store is damaged, in the traces table" in user.refused(command)


def test_so_is_a_log_entry_and_forget_does_not_begin(user):
    entry = log_entries(user, "labels")[1]
    entry.write_bytes(bytes(entry.stat().st_size))
    assert "its log cannot be read" in user.run("doctor", code=2).out
    for command in ("forget a", "maintain", "labels import labels.csv --again"):
        assert "The store is damaged, in the labels table" in user.refused(command)
    user.run("doctor --repair")
    assert (user.sql("from forgotten"), user.column("select count(*) from labels")) == ([], [4])


@pytest.mark.parametrize("lost", [slice(0, 1), slice(1, 2), slice(0, 2)], ids=["old", "new", "both"])
def test_after_a_repair_no_label_or_verdict_counts_for_other_content(user, lost):
    user.ingest([planted("a", "fail")], "--replace")
    user.label({"a": "fail"}, "--by second")
    user.run("grade g")
    for path in data_files(user, "traces")[lost]:
        path.unlink()
    user.run("doctor --repair")
    if lost.stop - lost.start == 2:
        assert user.ingest([planted("a", "fail")])["added"] == 1
    [truth] = user.column("select if(output like '%right%', 'pass', 'fail') from traces where trace_id = 'a'")
    assert user.column("select [outcome, len(annotators)::text] from labels where trace_id = 'a'") == [[truth, "1"]]
    assert user.column("select outcome from verdicts where trace_id = 'a'") == [truth]


def test_a_repair_undoes_no_erasure_and_a_trace_that_it_lost_can_be_forgotten(user):
    user.run("forget a")
    user.run("labels import", user.csv("notes.csv", [("trace_id", "outcome", "note"), ("b", "fail", "Private words")]))
    for path in [*data_files(user, "forgotten"), *data_files(user, "traces")]:
        path.unlink()
    user.run("doctor --repair")
    user.run("forget b")
    assert user.json("ingest traces.jsonl")["forgotten"] == 2
    assert "Private words" not in held(user)


def test_a_rotten_log_of_verdicts_costs_no_call(user, api):
    entry = log_entries(user, "verdicts")[-1]
    entry.write_bytes(bytes(entry.stat().st_size))
    user.add_judge()
    assert ("in the verdicts table" in user.refused("grade j"), api.requests) == (True, [])


def test_a_repair_gives_lost_splits_back(certified):
    certified.run("calibrate j")
    splits = "select trace_id, split from splits order by 1"
    before = certified.sql(splits)
    data_files(certified, "splits")[0].unlink()
    certified.run("doctor --repair")
    assert certified.sql(splits) == before


def test_rows_of_a_lost_file_are_saved_from_those_that_were_merged_into_it(user):
    user.run("maintain")
    data_files(user, "labels")[-1].unlink()
    user.run("doctor --repair")
    assert user.column("select count(*) from label_history") == [4]


def test_a_whole_store_and_one_not_yet_made_are_well(user, tmp_path):
    assert {one["table"]: one["rows"] for one in user.json("doctor")["tables"]}["labels"] == 4
    shutil.rmtree(user.folder / ".judgeflow")
    assert user.json("doctor")["status"] == "ok" and not (user.folder / ".judgeflow").exists()


def test_a_commit_that_was_killed_before_its_head_is_no_damage(user, monkeypatch):
    with dying_after(monkeypatch, 2):  # the first is the rule
        user.write("criteria/overall.yaml", "rule: Another.")
        user.label({"a": "fail"})
    assert user.json("doctor")["status"] == "ok"
    assert user.column("select count(*) from label_history") == [5]


def test_maintain_deletes_what_a_crash_left_and_what_the_log_has_forgotten(user):
    merged = data_files(user, "labels")
    user.run("maintain")
    assert set(merged) < set(data_files(user, "labels"))  # a reader may still hold them

    # A month on, a checkpoint no longer says that they were ever there.
    for entry in log_entries(user, "labels"):
        actions = [json.loads(line) for line in entry.read_text().splitlines()]
        for action in filter(lambda action: "remove" in action, actions):
            action["remove"]["deletionTimestamp"] = int(1000 * (time.time() - 30 * 86400))
        entry.write_text("\n".join(map(json.dumps, actions)))
    for path in (table(user, "labels") / "_delta_log").glob("*checkpoint*"):
        path.unlink()
    DeltaTable(table(user, "labels")).create_checkpoint()
    crashed = [
        user.write(f".judgeflow/{name}", "half a file")
        for name in ("tables/verdicts/x.parquet", "scratch/1/y", "scratch-2/z")
    ]
    assert user.json("maintain")["files_deleted"] == 5
    assert not [path for path in [*merged, *(user.folder / name for name in crashed)] if path.exists()]
    assert user.column("select count(*) from labels") == [4]


READING = (
    "status",
    "sql 'from labels'",
    "show a",
    "estimate g",
    "doctor",
    "grade g",
    "labels agreement",
)
WRITING = ("ingest new.jsonl", "labels import labels.csv --again", "calibrate g", "grade j", "forget a")


def check_disk(user, api, mounts, said, *before):
    user.run("estimate g")
    user.add_judge()
    user.run("grade j --sample 1")
    user.jsonl("new.jsonl", [planted("new", "pass")])
    found = on_disk(user, mounts, *before, *READING, *WRITING)
    assert [one["code"] for one in found] == [0] * len(READING) + [2] * len(WRITING), found
    for one in found[len(READING) :]:
        assert one["err"] == f"Error: .judgeflow cannot be written to: {said}\n"
    assert len(api.requests) == 1


def test_a_read_only_disk_is_read_and_a_write_gets_one_message(user, api):
    check_disk(user, api, ["--ro-bind", user.folder, user.folder], "Read-only file system. Check its permissions.")


def test_so_is_a_full_one(user, api):
    store = user.folder / ".judgeflow"
    fill = """import os
shutil.copytree("../whole", ".judgeflow", dirs_exist_ok=True)
os.write(os.open(".judgeflow/filler", os.O_WRONLY | os.O_CREAT), bytes(2**24))
"""
    mounts = ["--bind", store, user.folder.parent / "whole", "--size", 2**23, "--tmpfs", store]
    check_disk(user, api, mounts, "No space left on device. Free some disk space.", fill)
