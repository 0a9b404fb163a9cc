"""Several writers at once, with and without shared locks, and interrupts in the middle of their work."""

import fcntl
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from deltalake import DeltaTable

import judgeflow
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.records import Call
from judgeflow.schemas.rows import GraderRow, SplitRow, VerdictRow
from judgeflow.store import locks, writer
from support.model_server import user_text, verdict
from support.store import data_files, held, without_shared_locks
from support.user import planted, wait_for


def together(users, work):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda user: work(judgeflow.Project(user.folder)), users))


def test_two_writers_that_share_no_locks_double_nothing(user, api, tmp_path_factory):
    user.add_judge()
    both = [user, without_shared_locks(user, tmp_path_factory.mktemp("other") / "project")]
    outcomes = {f"t{i:03}": "pass" if i < 70 else "fail" for i in range(120)}
    traces = user.folder / user.jsonl("t.jsonl", [planted(*pair) for pair in outcomes.items()])
    sheet = user.folder / user.csv("l.csv", [("trace_id", "outcome"), *outcomes.items()])
    assert sorted(one.added for one in together(both, lambda project: project.ingest(traces))) == [0, 120]
    assert sorted(one.added for one in together(both, lambda project: project.import_labels(sheet))) == [0, 120]
    assert sorted(one.assigned for one in together(both, lambda project: project.split())) == [0, 120]

    meeting, answer = threading.Barrier(2), api.answer
    api.answer = lambda request: (len(api.requests) <= 2 and meeting.wait(60), answer(request))[1]
    assert [one.passes for one in together(both, lambda project: project.grade("j"))] == [70, 70]
    assert [one.n for one in together(both, lambda project: project.certify("j"))] == [51, 51]
    views = ("traces", "label_history", "splits", "verdicts", "verdict_history", "graders", "calibrations", "calls")
    sizes = user.sql("select " + ", ".join(f"(select count(*) from {view}) as {view}" for view in views))
    assert list(sizes[0].values()) == [120, 120, 120, 120, 120, 1, 1, len(api.requests)]
    assert len(api.requests) > 120


def test_a_second_write_of_a_key_changes_nothing_but_a_paid_verdict_keeps_its_cost_and_mends_an_error(user):
    store = Workspace(user.folder).store
    store.add(
        [
            GraderRow(
                grader="g",
                version="v",
                kind="judge",
                criterion="c",
                model=None,
                parts="{}",
                definition="{}",
                members=[],
            )
        ]
    )
    free = VerdictRow(trace_id="a", content_hash="h", grader="g", version="v", status="ok", outcome="pass", run_id="1")
    paid = replace(free, outcome="fail", run_id="2", calls=[Call(cost_usd=1)])
    error = replace(paid, trace_id="b", status="error", outcome=None)
    for rows in (
        [free, free],
        [free],
        [replace(free, run_id="3")],
        [paid],
        [paid],
        [error],
        [replace(free, trace_id="b")],
    ):
        store.add(rows)
    assert user.sql("select trace_id, outcome from verdicts order by 1") == [
        {"trace_id": "a", "outcome": "pass"},
        {"trace_id": "b", "outcome": "pass"},
    ]
    assert user.column("select count(*) from verdict_history") == [3]
    assert user.column("select sum(cost_usd) from calls") == [2]


def test_a_misspelt_column_fails():
    with pytest.raises(TypeError, match="spilt"):
        SplitRow(trace_id="a", spilt="dev", position=0, assigned_at=None)


@pytest.mark.parametrize("shares_locks", [True, False])
def test_forget_and_two_runs_each_wait_their_turn(user, api, tmp_path_factory, capsys, shares_locks):
    user.ingest([planted(f"t{i}", "pass") for i in range(6)])
    user.add_judge("concurrency: 1")
    user.write("graders/k.yaml", "{kind: judge, model: claude-opus-5-5}")
    eraser = user if shares_locks else without_shared_locks(user, tmp_path_factory.mktemp("other") / "project")
    go, said = threading.Event(), []
    api.answer = lambda request: (go.wait(60), verdict("pass", evidence=f"It says: {user_text(request)}"))[1]

    def has_said(text):
        said.append(capsys.readouterr().err)
        return text in "".join(said)

    with ThreadPoolExecutor() as pool:
        first = pool.submit(judgeflow.Project(user.folder).grade, "j")
        wait_for(lambda: api.requests)
        forgetting = pool.submit(judgeflow.Project(eraser.folder).forget, "t0", "t5")
        wait_for(lambda: has_said("waiting for the commands") if shares_locks else forgetting.done())
        second = pool.submit(judgeflow.Project(user.folder).grade, "k")
        wait_for(lambda: not shares_locks or has_said("waiting for an erasure"))
        go.set()
        assert (first.result().passes, forgetting.result().traces, second.result().passes) == (6, 2, 4)
    assert not [name for name in ("t0", "t5") if f"Answer {name}" in held(user)] and "Answer t1" in held(user)
    assert user.json("doctor")["status"] == "ok"


def test_a_sweep_cannot_take_a_file_that_another_writer_is_about_to_commit(user, tmp_path_factory, monkeypatch):
    user.add_labelled(2, 0)
    other = judgeflow.Project(without_shared_locks(user, tmp_path_factory.mktemp("other") / "project").folder)
    commit, swept = DeltaTable.create_write_transaction, []

    def after_a_sweep(*args, **kwargs):
        monkeypatch.undo()
        swept.append(other.maintain().files_deleted)
        commit(*args, **kwargs)

    monkeypatch.setattr(DeltaTable, "create_write_transaction", after_a_sweep)
    user.label({"t000": "fail"})
    assert (swept, len(data_files(user, "labels"))) == ([1], 2)
    assert user.column("select outcome from labels order by trace_id") == ["fail", "pass"]


@pytest.mark.parametrize(("moment", "stop"), [("before", signal.SIGTERM), ("after", signal.SIGHUP)])
def test_an_interrupt_in_the_middle_of_a_commit_loses_no_answered_call(user, api, monkeypatch, moment, stop):
    signal.signal(stop, signal.SIG_DFL)  # which nohup would have changed
    user.ingest([planted(f"t{i}", "pass") for i in range(200)])
    user.add_judge("concurrency: 2")
    api.answer = lambda request: time.sleep(0.03) or verdict("pass")
    commit, sent = DeltaTable.create_write_transaction, []

    def interrupted(table, *args, **kwargs):
        def interrupt(when):
            if when == moment and "verdicts" in table.table_uri and not sent:
                sent.append(os.kill(os.getpid(), stop))

        interrupt("before")
        commit(table, *args, **kwargs)
        interrupt("after")

    monkeypatch.setattr(DeltaTable, "create_write_transaction", interrupted)
    assert "Interrupted" in user.run("grade j", code=3).err
    assert user.column("select count(*) from verdict_history") == [len(api.requests)] != [200]


def test_an_interrupt_inside_a_query_is_a_clean_stop_and_stores_nothing(user):
    user.write("judgeflow.yaml", "redact: {emails: true}")
    rows = [planted(f"t{i}", "pass") for i in range(30_000)]
    name, scratch = user.jsonl("many.jsonl", rows), user.folder / ".judgeflow" / "scratch"

    def interrupt():
        wait_for(lambda: list(scratch.glob("*/staged-*")))
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=interrupt).start()
    assert user.run("ingest", name, code=3).err == "Error: Interrupted. The same command goes on from what is stored.\n"
    assert user.column("select count(*) from traces") == [0]


def test_nor_does_a_sweep_that_cannot_see_its_lock_cost_a_writer_its_drafts(user, api, monkeypatch):
    user.add_labelled(2, 0)
    user.add_judge()
    draft, swept = writer.draft_rows, []

    def then_swept(table, rows, scratch):
        drafts = draft(table, rows, scratch)
        if table.name == "verdicts" and not swept:
            swept.append(judgeflow.Project(user.folder).maintain().files_deleted)
        return drafts

    monkeypatch.setattr(fcntl, "flock", lambda *args: None)
    monkeypatch.setattr(writer, "draft_rows", then_swept)
    assert (user.json("grade j")["passes"], len(api.requests), swept) == (2, 2, [1])


def test_an_erasure_that_waits_for_a_long_run_lets_others_work_meanwhile(user, monkeypatch):
    user.add_labelled(2, 0)
    monkeypatch.setattr(locks, "GATE_SHUT_SECONDS", 0.2)
    with ThreadPoolExecutor() as pool:
        with Workspace(user.folder).store.turn():
            forgetting = pool.submit(judgeflow.Project(user.folder).forget, "t000")
            time.sleep(1)
            user.label({"t001": "fail"})
            assert not forgetting.done()
        assert forgetting.result().traces == 1
