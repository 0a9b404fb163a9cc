"""A misbehaving API and a misbehaving machine."""

import resource
import threading
import time
from collections import Counter

import pytest

from support.model_server import DROP, KEY, Response, error, message, user_text, verdict
from support.user import planted, wait_for

AT_ONCE = {"retry-after-ms": "1"}


@pytest.fixture
def user(user):
    user.ingest([planted(f"t{number:03}", "pass") for number in range(40)])
    user.add_judge("retries: 1\ntimeout_seconds: 2\n")
    return user


def failing(api, fault, times, trace="t000"):
    tries = Counter()

    def answer(request):
        tries[trace] += trace in user_text(request)
        if trace not in user_text(request) or tries[trace] > times:
            return verdict("pass")
        return fault() if callable(fault) else fault

    api.answer = answer


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (error(429, headers=AT_ONCE), "rate_limit"),
        (error(500, headers=AT_ONCE), "api"),
        (error(529, headers=AT_ONCE), "rate_limit"),
        (DROP, "connection"),
        (lambda: time.sleep(2.5) or DROP, "timeout"),
        (Response("<html>Please sign in</html>"), "bad_response"),
    ],
)
def test_a_passing_fault_is_retried_then_left_for_the_next_run(user, api, fault, cause):
    failing(api, fault, times=3)
    first = user.json("grade j")
    assert (first["passes"], first["fails"], first["errors_by_cause"]) == (39, 0, {cause: 1})
    assert (user.json("grade j")["passes"], len(api.requests)) == (40, 43)
    assert user.column("select count(*) from calls where error_cause is not null") == [3]


def test_retry_after_is_obeyed(bare, api):
    bare.add_outputs("t000")
    asked = []
    failing(api, lambda: asked.append(time.monotonic()) or error(429, headers={"retry-after": "1"}), times=2)
    bare.verdicts("{kind: judge, model: claude-opus-5-5, retries: 1}")
    assert asked[1] - asked[0] >= 1


def test_concurrency_backs_off_and_recovers(bare, api):
    bare.add_outputs(*["It is right."] * 120)
    in_flight, seen, lock = set(), [], threading.Lock()

    def answer(request):
        with lock:
            in_flight.add(id(request))
            seen.append(len(in_flight))
            limited = 10 < len(seen) <= 28
        time.sleep(0.1)
        in_flight.discard(id(request))
        return error(429, headers=AT_ONCE) if limited else verdict("pass")

    api.answer = answer
    assert bare.states("{kind: judge, model: claude-opus-5-5, retries: 0}").count("pass") == 102
    assert max(seen[27:30]) <= 2 < 6 <= max(seen[80:])


@pytest.mark.parametrize(
    ("fault", "said", "calls"),
    [
        (error(401, f"bad key {KEY}"), "refused the key", 1),
        (error(402), "no credit", 1),
        (error(400, "Your credit balance is too low"), "no credit", 1),
        (error(429, code="enforced_spend_limit_reached"), "spend limit", 1),
        (error(404), "does not know this model", 1),
        (error(400, f"bad schema from {KEY}"), "rejects every request", 3),
    ],
)
def test_a_fault_that_no_trace_escapes_stops_the_run(user, api, fault, said, calls):
    api.answer = lambda request: fault
    printed = user.run("grade j", code=3).err
    assert (said in printed, KEY in printed, len(api.requests)) == (True, False, calls)
    stored = user.sql("from verdict_history")
    assert len(stored) < calls
    assert KEY not in str(stored)


@pytest.mark.parametrize(
    ("reply", "cause", "tries"),
    [
        (message("It looks fine."), "not_json", 2),
        (message({"evidence": "The outcome is missing from this."}), "schema", 2),
        (message('{"evi', "max_tokens"), "cut_off", 2),
        (message("{}", "schema_enforcement_failed"), "schema", 2),
        (message("{}", "something_new"), "stop_reason", 2),
        (message("No.", "refusal"), "refusal", 1),
    ],
)
def test_a_bad_reply_is_tried_once_more_where_that_can_help(user, api, reply, cause, tries):
    failing(api, reply, times=9)
    assert user.json("grade j")["errors_by_cause"] == {cause: 1}
    assert user.json("grade j")["graded"] == 0
    [stored] = user.sql("select reply, cost_usd from verdicts where status = 'error'")
    assert stored == {"reply": reply.body["content"][1]["text"], "cost_usd": pytest.approx(tries * 0.006)}
    assert max(request["max_tokens"] for request in api.requests) == (8192 if cause == "cut_off" else 4096)


def test_a_long_trace_is_an_error_or_is_shortened_on_record(user, api):
    user.ingest([{"trace_id": "long", "output": "start " + "x" * 5000 + " end"}], "--dataset long")
    api.answer = lambda r: error(400, "prompt is too long") if len(user_text(r)) > 2000 else verdict("pass")
    assert user.json("grade j --dataset long")["errors_by_cause"] == {"too_long": 1}
    user.add_judge("shorten_to: 1000")
    assert user.json("grade j --dataset long")["passes"] == 1
    assert all(part in user_text(api.requests[-1]) for part in ("start", "4022 characters are left out", "end"))
    assert user.column("select details from verdicts where is_current") == [{"characters_cut": {"trace": 4022}}]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_disk_that_takes_no_more_stops_the_run_and_loses_nothing_stored(user, api):
    full = threading.Event()
    user.add_judge()
    api.answer = lambda request: ("t010" in user_text(request) and full.wait(60), verdict("pass"))[1]
    run = user.start("grade j --concurrency 1")
    wait_for(lambda: user.column("select count(*) from verdicts") == [10])
    resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (0, 0))
    full.set()
    said = run.communicate(timeout=60)[1]
    assert (run.returncode, "Free some disk space" in said, "Traceback" in said) == (3, True, False), said
    resumed = user.json("grade j")
    assert (resumed["reused"], resumed["passes"]) == (10, 40)
