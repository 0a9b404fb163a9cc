"""A format-1 store becomes the present format, whole, whatever stops it on the way."""

import json
import shutil

import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from judgeflow.digest import digest
from judgeflow.store.folder import FORMAT_VERSION
from judgeflow.store.migrations import MIGRATIONS
from judgeflow.store.tables import TABLES
from support.released import RELEASED, in_released_columns
from support.store import data_files, dying_after, log_entries, on_disk, table
from support.user import User

CHANGED_BY_WRITERS = ("traces", "labels", "graders", "verdicts", "verdict_history", "calibrations", "forgotten")


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(RELEASED / "store-1.tar.gz", tmp_path, filter="data")
    return User(tmp_path)


def is_as_released(user):
    then = {view: rows for view, rows in json.loads(user.read("contents.json")).items() if view in CHANGED_BY_WRITERS}
    return in_released_columns(user, then) == then


@pytest.mark.parametrize("commits", [1, 5, 9])
def test_a_migration_that_is_killed_is_taken_up_again(old, monkeypatch, commits):
    assert "surplus" not in str(DeltaTable(table(old, "verdicts")).schema())
    with dying_after(monkeypatch, commits):
        old.run("status")
    assert old.read(".judgeflow/format") == "1\n"
    assert is_as_released(old)
    assert old.read(".judgeflow/format") == f"{FORMAT_VERSION}\n"
    for one in (one for one in TABLES if table(old, one.name).exists()):
        assert [column.name for column in DeltaTable(table(old, one.name)).schema().fields] == one.schema.names


def test_rows_that_format_1_doubled_count_once(old):
    for name in ("traces", "splits", "graders", "verdicts", "forgotten"):
        write_deltalake(table(old, name), DeltaTable(table(old, name)).to_pyarrow_table(), mode="append")
    assert is_as_released(old)


def test_rows_that_its_log_lost_are_set_aside_and_never_deleted(old):
    before = sum(pq.read_metadata(path).num_rows for path in data_files(old, "labels"))
    log_entries(old, "labels")[-1].unlink()
    assert "4 rows that the log never recorded or has lost" in old.run("maintain").err
    [kept] = (old.folder / ".judgeflow" / "set-aside" / "labels").iterdir()
    assert pq.read_metadata(kept).num_rows + old.column("select count(*) from label_history")[0] == before


def test_or_doctor_finds_them_first_and_takes_them_in(old):
    log_entries(old, "labels")[-1].unlink()
    assert "has 4 rows that the log does not list" in old.run("doctor", code=2).out
    old.run("doctor --repair")
    assert is_as_released(old)


def test_a_damaged_one_is_left_as_it_is_and_doctor_does_not_upgrade(old):
    assert old.json("doctor")["format"] == 1
    shutil.rmtree(table(old, "labels") / "_delta_log")
    assert "is missing" in old.refused("forget t001")
    assert old.read(".judgeflow/format") == "1\n" and data_files(old, "labels")
    old.run("doctor --repair")
    assert is_as_released(old)


def test_it_is_read_as_it_is_on_a_read_only_disk(old):
    [status, refused] = on_disk(old, ["--ro-bind", old.folder, old.folder], "status", "forget t001")
    assert (status["code"], ": trusted" in status["out"], refused["code"]) == (0, True, 2)


def test_every_format_has_its_migration_and_a_change_of_columns_takes_a_new_one():
    assert list(MIGRATIONS) == list(range(2, FORMAT_VERSION + 1))
    assert (FORMAT_VERSION, digest([one.columns_tag for one in TABLES])) == (9, "184920a8cf96")


def test_a_shared_store_takes_the_new_number_at_its_next_write(user, tmp_path_factory, monkeypatch):
    place = tmp_path_factory.mktemp("mounted")
    user.write("judgeflow.yaml", f"store: {place}")
    with monkeypatch.context() as earlier:
        earlier.setattr("judgeflow.store.shared.manifest.FORMAT_VERSION", 5)
        user.add_labelled(2, 2)
    assert (user.json("doctor")["format"], user.column("select count(*) from labels")) == (5, [4])
    user.run("split")
    assert user.json("doctor")["format"] == FORMAT_VERSION
