"""Costs, dry runs, budgets and batches."""

import time

import pytest

from support.model_server import EXPIRE, error, message, system_text, user_text, verdict
from support.user import wait_for


@pytest.fixture
def user(user):
    user.add_labelled(30, 30)
    user.add_judge()
    return user


def test_cost_and_the_saving_from_the_cache(user, api):
    usage = {"input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 50}
    api.answer = lambda request: message(verdict("pass"), usage=usage)
    result = user.json("grade j --sample 10")
    assert api.requests[0]["system"][0]["cache_control"] == {"type": "ephemeral"}
    assert result["cost_usd"] == pytest.approx(10 * (100 * 4 + 900 * 0.2 + 50 * 20) / 1e6)
    assert result["cache_saved_usd"] == pytest.approx(10 * 900 * 3.8 / 1e6)
    assert user.sql("select distinct answered_by, request_id, input_tokens, latency_ms > 0 as timed from calls") == [
        {"answered_by": "claude-opus-5-5", "request_id": "req_1", "input_tokens": 1000, "timed": True}
    ]


def test_an_unknown_price_is_not_zero(user, api):
    user.write("graders/j.yaml", "{kind: judge, model: new-model}")
    assert user.json("grade j --dry-run")["estimated_cost_usd"] is None
    assert "price of new-model is not known" in user.refused("grade j --budget 5")
    assert "cost that is not known" in user.run("grade j --sample 1").out
    user.write("judgeflow.yaml", "prices: {new-model: {input: 1, output: 10}}")
    assert user.json("grade j --sample 2 --budget 5")["cost_usd"] == pytest.approx(0.002)


def test_a_dry_run_counts_the_calls_that_the_run_makes(user, api, monkeypatch):
    user.run("grade j --where", "trace_id < 't010'")
    user.write("graders/right.yaml", "{kind: contains, value: is right}")
    user.write("graders/s.yaml", "{kind: stack, stages: [{name: a, checks: right}, {name: b, checks: j}]}")
    with monkeypatch.context() as patch:
        patch.delenv("ANTHROPIC_API_KEY")
        planned = user.json("grade s --dry-run")
        assert "with 50 calls" in user.run("grade j --dry-run").out
    assert (planned["calls"], planned["calls_are_at_most"], len(api.requests)) == (20, False, 10)
    assert user.column("select distinct grader from verdicts") == ["j"]
    result = user.json("grade s")
    assert result["calls"] == 20
    assert planned["estimated_cost_usd"] / 3 < result["cost_usd"] < planned["most_cost_usd"]


@pytest.mark.parametrize(("budget", "concurrency"), [(0.05, 64), (0.3, 1), (0.3, 8), (1, 64)])
def test_a_budget_is_never_exceeded_and_a_small_one_grades_some(user, api, budget, concurrency):
    billed = []

    def answer(request):
        time.sleep(0.02)
        usage = {"input_tokens": len(system_text(request) + user_text(request)), "output_tokens": request["max_tokens"]}
        billed.append((4 * usage["input_tokens"] + 20 * usage["output_tokens"]) / 1e6)
        return message(verdict("pass"), usage=usage)

    api.answer = answer
    assert "budget of $" in user.run(f"grade j --budget {budget} --concurrency {concurrency}", code=3).err
    assert 0.6 * budget < sum(billed) <= budget
    assert user.column("select count(*) from verdicts where status = 'ok'") == [len(billed)]
    assert (user.json("grade j")["passes"], len(billed)) == (60, 60)


def test_batches_cost_half_are_split_and_retry_what_expired(user, api):
    user.add_judge("batch_size: 25")
    answer = api.answer
    api.answer = lambda request: EXPIRE if len(api.requests) <= 3 else answer(request)
    result = user.json("grade j --batch")
    assert [len(batch) for batch in api.batches.made.values()] == [25, 25, 10, 3]
    assert (result["errors"], result["cost_usd"]) == (0, pytest.approx(60 * 0.003))
    assert user.column(
        "select count(*) from verdicts v join labels l using (trace_id) where v.outcome = l.outcome"
    ) == [60]


def test_a_killed_batch_run_reattaches_and_never_submits_again(user, api):
    api.batches.ready.clear()
    with user.start("grade j --batch") as run:
        wait_for(lambda: "/v1/messages/batches/msgbatch_0" in api.paths)
        run.kill()
    api.batches.ready.set()
    assert user.json("grade j --sample 5")["errors"] == 0
    assert (user.json("grade j --batch")["reused"], len(api.requests)) == (60, 60)


def test_a_batch_whose_id_never_came_back_is_found(user, api):
    api.batches.lose_response = True
    user.run("grade j --batch", code=3)
    assert (user.json("grade j --batch")["passes"], len(api.batches.made)) == (30, 1)


def test_batches_keep_to_a_budget_and_stop_on_rejections(user, api):
    user.run("grade j --batch --budget 0.1", code=3)
    assert 0.05 < user.column("select sum(cost_usd) from verdicts")[0] <= 0.1
    api.answer = lambda request: error(400)
    assert "rejects every request" in user.run("grade j --batch", code=3).err
    assert user.column("select count(*) from verdicts where status = 'error'") == [0]
