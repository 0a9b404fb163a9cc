"""A shared store when its users die, are paused, lose their connection or have wrong clocks."""

import shutil
import signal
import subprocess
import sys
import threading
import time

import pytest

from support.model_server import user_text, verdict
from support.seaweed import READER
from support.sharing import clone, settle
from support.user import User, planted, wait_for

WITH_A_WRONG_CLOCK = """
import datetime, sys
from judgeflow import clock
from judgeflow.cli import main
from judgeflow.store.shared import manifest

class Wrong(datetime.datetime):
    @classmethod
    def now(cls, tz):
        return datetime.datetime.now(tz) + error

error = datetime.timedelta(seconds=float(sys.argv.pop(1)))
clock.datetime = manifest.datetime = Wrong
main()
"""


def start(user, url, traces, lease="2s"):
    settle(user, url, f"store_lease: {lease}").add_judge("concurrency: 2")
    user.ingest([planted(f"t{i}", "pass") for i in range(traces)])


def slowly(request):
    time.sleep(0.1)
    return verdict("pass")


@pytest.fixture
def other(user, tmp_path_factory):
    return lambda: clone(user, tmp_path_factory.mktemp("other") / "project")


@pytest.mark.service
@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_a_lease_expires_and_its_holder_can_no_longer_commit(user, shared, api, other, fate):
    start(user, shared.url, 100)
    api.answer, second = slowly, other()
    with user.start("grade j") as holder:
        wait_for(lambda: len(api.requests) > 40)
        holder.send_signal(fate)
        taken_over = second.run("grade j")
        assert "waiting for another job of j" in taken_over.err
        stored, calls = second.sql("from calls order by all"), len(api.requests)
        holder.send_signal(signal.SIGCONT)
        _, said = holder.communicate()
    assert second.sql("from calls order by all") == stored and len(api.requests) <= calls + 2
    if fate == signal.SIGSTOP:
        assert holder.returncode == 3 and "longer than its lease" in said
        assert user.column("select count(*) from calls") == [len(api.requests)]
    assert user.column("select count(*) from verdict_history") == [100]


@pytest.mark.service
def test_a_living_holder_keeps_its_lease_through_a_long_call(user, shared, api, other):
    start(user, shared.url, 2, "1s")
    api.answer, second = lambda request: time.sleep(4) or verdict("pass"), other()
    with user.start("grade j") as holder:
        wait_for(lambda: api.requests)
        assert second.json("grade j")["reused"] == 2
    assert (holder.returncode, len(api.requests)) == (0, 2)


@pytest.mark.parametrize("error", [-86_400, -1.5, 86_400])
def test_a_correction_is_the_later_word_whatever_the_clocks_say(user, shared, other, error):
    start(user, shared.url, 1)

    def label(user, outcome, error):
        sheet = user.csv("l.csv", [("trace_id", "outcome", "note"), ("t0", outcome, f"at {time.time()}")])
        argv = [sys.executable, "-c", WITH_A_WRONG_CLOCK, str(error), "labels", "import", sheet]
        subprocess.run(argv, cwd=user.folder, check=True, capture_output=True)
        assert user.column("select outcome from labels") == [outcome]

    label(user, "pass", max(-error, 0))
    label(other(), "fail", error)
    user.label({"t0": "pass"})
    assert user.sql("select outcome, abs(epoch(now() - labelled_at)) < 60 as is_now from labels") == [
        {"outcome": "pass", "is_now": True}
    ]


def test_a_lost_connection_is_retried_and_costs_no_call(user, seaweed, relay, api):
    start(user, seaweed.new_url(), 60)

    def answer(request):
        if "Answer t20 " in user_text(request):
            relay.is_cut = True
            threading.Timer(4, setattr, [relay, "is_cut", False]).start()
        return slowly(request)

    api.answer = answer
    done = user.run("grade j")
    assert "does not answer" in done.err and len(api.requests) == 60
    assert user.column("select count(*) from verdict_history") == [60]


def test_answered_calls_wait_on_disk_until_the_connection_returns(user, seaweed, relay, api):
    start(user, seaweed.new_url(), 200, "1s")

    def answer(request):
        relay.is_cut |= len(api.requests) >= 20
        return slowly(request)

    api.answer = answer
    assert "wait on this machine's disk" in user.run("grade j", code=3).err
    assert "does not answer" in user.refused("status")
    paid, relay.is_cut, api.answer = len(api.requests), False, lambda request: verdict("pass")
    assert paid < 60  # it made no call once its lease was in doubt
    assert user.column("select count(*) from verdict_history") == [paid]
    assert (user.json("grade j")["graded"], len(api.requests)) == (200 - paid, 200)


def test_a_write_whose_answer_is_lost_counts_once(user, seaweed, relay, api):
    relay.loses_answer = lambda method, path: method == "PUT" and len(relay.requests) % 3 == 0
    settle(user, seaweed.new_url()).add_judge()
    user.add_labelled(70, 50)
    assert user.json("certify j")["repeated"] is False
    sizes = [
        f"(select count(*) from {view})" for view in ("traces", "label_history", "splits", "calibrations", "calls")
    ]
    assert user.column(f"select [{', '.join(sizes)}]") == [[120, 120, 120, 1, len(api.requests)]]
    assert user.json("doctor")["status"] == "ok"


def test_a_server_that_does_not_enforce_conditions_is_refused(certified, seaweed, relay, api):
    url, relay.ignores_conditions = seaweed.new_url(), True
    assert "does not enforce conditional writes" in certified.refused("store move", url)
    relay.ignores_conditions = False
    certified.run("store move", url)
    relay.ignores_conditions, calls = True, len(api.requests)
    assert "does not enforce conditional writes" in certified.refused("grade j")
    assert len(api.requests) == calls


def test_a_reader_needs_only_read_access(certified, seaweed, api, monkeypatch):
    certified.ingest([planted(f"u{i}", "pass") for i in range(50)], "--dataset unlabelled")
    certified.run("grade j")
    certified.ingest([planted("new", "pass")], "--dataset new")
    local = User(shutil.copytree(certified.folder, certified.folder.parent / "local"))
    gated = local.json("gate runs unlabelled --min-rate 0.5")
    certified.run("store move", seaweed.new_url())
    reader, calls = clone(certified, certified.folder.parent / "reader"), len(api.requests)
    for name, value in seaweed.environment(READER).items():
        monkeypatch.setenv(name, value)
    commands = ["status", "gate judges", "show t000", "report", "doctor", "labels export", "grade j --dry-run"]
    for command in [*commands, "estimate j --dataset default"]:
        assert reader.run(command).err == ""
    assert reader.json("gate runs unlabelled --min-rate 0.5") == gated
    for command in ("grade j", "labels import labels.csv --again", "forget t000", "store publish"):
        assert "needs write access" in reader.refused(command)
    assert len(api.requests) == calls
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "a-wrong-secret")
    assert "cannot be read" in reader.refused("status")


def test_a_bucket_that_does_not_exist_is_named(user, seaweed):
    assert "NoSuchBucket" in settle(user, "s3://no-such-bucket/a").refused("status")
