"""The views, from each kind of client, and runs that are cut short."""

import gc
import signal
import subprocess
import sys
import threading
import time

import duckdb
import pytest

import judgeflow
from judgeflow.store.own_folder import OwnFolder
from support.model_server import user_text, verdict
from support.released import STAND_IN
from support.user import wait_for

COLUMNS = {
    "traces": "trace_id, dataset, time, input, output, reference, metadata",
    "steps": "trace_id, step, role, content, tool_name, tool_arguments",
    "labels": "trace_id, criterion, outcome, category, note, split",
    "label_history": "trace_id, criterion, outcome, category, note, split, annotator, time",
    "graders": "grader, version, kind, prompt_hash, schema_hash, model, rule_hash, is_current",
    "verdicts": "trace_id, grader, version, prompt_hash, schema_hash, model, rule_hash, status, outcome, category, "
    "evidence, score, error, cost_usd, run_id, graded_at",
    "calibrations": "grader, version, split, tp, fn, fp, tn, tpr, tnr, kappa, gate",
    "trust": "grader, version, trust, reason, changed, next",
    "disagreements": "trace_id, grader, label_outcome, outcome, evidence",
    "runs": "run_id, grader, version, status, graded",
}


def stock_client(user):
    connection = duckdb.connect()
    connection.execute(f"ATTACH '{user.folder}/.judgeflow/judgeflow.duckdb' AS mine (READ_ONLY); USE mine")
    return connection


def test_every_client_sees_the_same_views(certified):
    certified.run("status")
    with judgeflow.connect(certified.folder) as ours, stock_client(certified) as stock:
        for view, columns in COLUMNS.items():
            query = f"select {columns} from {view} order by all"
            assert ours.sql(query).fetchall() == stock.sql(query).fetchall()
            assert len(certified.sql(query)) == len(ours.sql(query).fetchall())
        assert stock.sql("select trust from trust").fetchall() == [("trusted",)]


def test_an_empty_project_has_empty_views(user):
    assert [user.sql(f"select {columns} from {view}") for view, columns in COLUMNS.items()] == [[]] * len(COLUMNS)
    assert "The views are: " in user.refused("sql", "from verdict")
    assert user.sql("select 1 a, 2 a") == [{"a": 1, "a_1": 2}]


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 3), (signal.SIGTERM, 3), (signal.SIGKILL, -9)])
def test_readers_follow_a_run_and_a_stopped_run_resumes(user, api, stop, code):
    user.add_labelled(20, 0)
    user.add_judge()
    held = threading.Event()

    def answer(request):
        if "t010" in user_text(request):
            held.wait(60)
        return verdict("pass")

    api.answer = answer
    with stock_client(user) as stock:
        run = user.start("grade j --concurrency 1")
        wait_for(lambda: user.column("select count(*) from verdicts") == [10])
        assert stock.sql("select count(*) from traces").fetchall() == [(20,)]
        run.send_signal(stop)
        time.sleep(0.5)
        held.set()
        _, said = run.communicate(timeout=60)
    assert (run.returncode, "Traceback" in said) == (code, False)
    assert user.json("grade j")["passes"] == 20
    assert len(api.requests) == (21 if stop == signal.SIGKILL else 20)
    assert user.column("select count(*) from verdict_history") == [20]


def test_two_runs_at_once_pay_for_each_trace_once(user, api):
    user.add_labelled(30, 0)
    user.add_judge()
    api.answer = lambda request: time.sleep(0.1) or verdict("pass")
    runs = [user.start("grade j --concurrency 2") for _ in range(2)]
    assert [run.communicate(timeout=120)[0].split(" it answered")[0] for run in runs] == [
        "j passed 30 of the 30 traces"
    ] * 2
    assert len(api.requests) == 30


def test_a_newer_store_is_refused(certified):
    certified.write(".judgeflow/format", "99\n")
    assert "upgrade judgeflow" in certified.refused("status")


def test_reading_imports_neither_prefect_nor_a_model_sdk(certified):
    script = (
        "import judgeflow, sys; p = judgeflow.Project(); p.status(); p.show('t001'); p.sql('from verdicts'); "
        "p.certify('j'); print({'prefect', 'anthropic', 'openai'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=certified.folder, text=True) == "set()\n"


def test_show_prints_trace_text_as_text(certified):
    certified.ingest([{"trace_id": "x", "output": "[bold]hi[/bold] \x1b[2J"}])
    assert "[1] output: [bold]hi[/bold] \\x1b[2J" in certified.run("show x").out
    assert 'There is no trace "y"' in certified.refused("show y")


def test_a_program_that_runs_many_commands_keeps_no_store_or_user_code_from_them(certified):
    def user_modules():
        return {name for name in sys.modules if name.startswith("judgeflow_user_")}

    before = user_modules()
    certified.write("judgeflow.yaml", "redact: {emails: true}")
    certified.write("graders/stand_in.py", STAND_IN)
    certified.write("graders/own.py", "def grade(trace): return True")
    certified.ingest([{"trace_id": "x", "output": "It is from a@example.com"}])
    for settings in (
        "{kind: python, function: 'own.py:grade'}",
        "{kind: judge, provider: python, model: 'stand_in.py:answer', prompt: j.md}",
        "{kind: regex, pattern: '(?<=is )from'}",
        "{kind: tools, protected_paths: .env}",
    ):
        assert certified.states(settings)
    certified.run("calibrate j")
    certified.sql("from trust")
    certified.run("forget x")
    certified.run("maintain")

    gc.collect()
    # Each would hold a DuckDB, with its memory and its threads.
    stores = [one.path for one in gc.get_objects() if type(one) is OwnFolder]
    assert certified.folder / ".judgeflow" not in stores
    assert user_modules() <= before
