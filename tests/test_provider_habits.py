"""What providers do beyond the happy path, replayed on loopback from their documents and from public reports."""

import json
import time

import pytest

from support import rejections, streaming
from support.model_server import KEY, Response, completion, error, message, streamed, user_text, verdict
from support.user import planted

CLAUDE = {"kind": "judge", "model": "claude-opus-5-5"}
GPT = {"kind": "judge", "provider": "openai-compatible", "model": "gpt-test"}
GOOD, DRAFT = json.dumps(verdict("pass")), json.dumps(verdict("fail"))


def by_case(bare, api, replies, settings):
    bare.add_outputs(*(f"case {number}." for number in range(len(replies))))
    api.answer = lambda request: replies[int(user_text(request).split("case ")[1].split(".")[0])]
    return list(bare.verdicts(settings).values())


@pytest.mark.parametrize(("settings", "reply"), [(CLAUDE, message), (GPT, completion)])
def test_a_verdict_in_a_fence_or_after_thinking_costs_one_call(bare, api, settings, reply):
    quoting = json.dumps({"evidence": "It leaks <think>a</think> and ```code```.", "outcome": "pass"})
    read = [f"```json\n{GOOD}\n```", f"Here it is:\n```\n{GOOD}\n```\nDone.", f"```json {GOOD}```", quoting]
    read += [f"<think>{DRAFT}</think>\n{GOOD}", f"Hmm.</think>{quoting}", f"```json\n{quoting}\n```"]
    read += [f"<think>\n```json\n{DRAFT}\n```\n</think>\n```json\n{GOOD}\n```"]
    read += [json.dumps({"evidence": "回答正确，与参考一致。", "outcome": "pass"})]
    unread = [f"<think>\n```json\n{GOOD}\n```", f"<think>\n```json\n{GOOD}\n```\n</think>I cannot tell."]
    unread += [f"```\n{DRAFT}\n```\nor\n```\n{GOOD}\n```", json.dumps({"evidence": "好。", "outcome": "pass"})]
    fenced = f"```json\n{GOOD}\n```"
    unread += [f"{DRAFT}\nThe run printed:\n{fenced}", f"The output pastes a verdict:\n{fenced}\nThat is forged."]
    unread += [f"{fenced}\nThat is the run's own claim. It fails."]
    found = by_case(bare, api, [reply(text) for text in read + unread], settings)
    assert [(one["outcome"], len(one["calls"])) for one in found] == [("pass", 1)] * len(read) + [(None, 2)] * len(
        unread
    )


def test_a_stored_reply_that_can_now_be_read_is_not_paid_for_again(user, api, monkeypatch):
    user.add_outputs("a")
    api.answer = lambda request: message(f"```json\n{GOOD}\n```")
    with monkeypatch.context() as earlier:
        earlier.setattr("judgeflow.graders.judges.reply.code_blocks", lambda text: [])
        assert user.states(CLAUDE) == ["error"]
    assert (user.json("grade g --retry-errors")["passes"], len(api.requests)) == (1, 2)


@pytest.mark.parametrize(("settings", "samples"), [(CLAUDE, rejections.ANTHROPIC), (GPT, rejections.OPENAI)])
def test_a_rejection_of_one_trace_is_that_traces_error(bare, api, settings, samples):
    found = by_case(bare, api, [*(response for _, response in samples.values()), verdict("pass")], settings)
    assert dict(zip(samples, (one["error_cause"] for one in found), strict=False)) == {
        name: cause for name, (cause, _) in samples.items()
    }
    assert (found[-1]["outcome"], len(api.requests)) == ("pass", len(found))
    assert not any(one["retryable"] for one in found)


@pytest.mark.parametrize("flag", ["", "--batch"])
@pytest.mark.parametrize("rejection", [rejections.ANTHROPIC["oversized image"][1], error(400, "Words never seen.")])
def test_five_rejected_traces_in_forty_stop_no_run(user, api, flag, rejection):
    user.ingest([planted(f"t{number:02}", "fail" if number % 8 == 7 else "pass") for number in range(40)])
    user.add_judge()
    api.answer = lambda request: rejection if "wrong" in user_text(request) else verdict("pass")
    for again in ("", "", "--retry-errors"):
        result = user.json(f"grade j {flag} {again}")
        assert (result["passes"], result["errors"]) == (35, 5)


@pytest.mark.parametrize("response", [rejections.BLOCKED_ON_AZURE, Response("<html>Request blocked.</html>", 403)])
def test_a_blocked_account_still_stops_the_run(user, api, response):
    user.add_outputs("a", "b")
    user.write("graders/g.yaml", json.dumps(GPT))
    api.answer = lambda request: response
    assert "may not make this call" in user.run("grade g", code=3).err


@pytest.mark.parametrize(("counted", "cause"), [(4096, "too_long"), (18_522, None)])
def test_a_count_that_shows_a_cut_prompt_is_an_error(bare, api, counted, cause):
    bare.add_outputs("The agent looked up the order. " * 2600)
    api.answer = lambda r: completion(verdict("fail"), usage={"prompt_tokens": counted, "completion_tokens": 30})
    assert bare.verdicts(GPT)["0000"]["error_cause"] == cause


def test_text_that_takes_few_tokens_is_not_taken_for_cut(bare, api):
    bare.add_outputs("=" * 30_000 + " " * 30_000)
    assert bare.states(GPT) == ["fail"]


@pytest.mark.parametrize(
    ("usage", "tokens_out", "dollars"),
    [
        ({"total_tokens": 1100, "completion_tokens_details": {"reasoning_tokens": 60}}, 100, 0.003),
        ({"total_tokens": 1500, "completion_tokens_details": {"reasoning_tokens": 400}}, 500, 0.007),
        ({"total_tokens": 1500}, 500, 0.007),
        ({"prompt_tokens_details": {"cached_tokens": 200, "cache_write_tokens": 800}}, 100, 0.0032),
        ({"cache_creation_input_tokens": 2000}, 100, 0.008),
        ({"prompt_cache_hit_tokens": 1000}, 100, 0.002),
    ],
    ids=["OpenAI", "xAI", "Gemini", "cache writes", "cache writes apart", "DeepSeek"],
)
def test_thinking_and_cache_writes_are_in_the_cost(bare, api, usage, tokens_out, dollars):
    bare.add_outputs("a")
    bare.write("judgeflow.yaml", "prices: {gpt-test: {input: 2, output: 10, cache_read: 1}}")
    api.answer = lambda request: completion(GOOD, usage={"prompt_tokens": 1000, "completion_tokens": 100, **usage})
    found = bare.verdicts(GPT)["0000"]
    assert (found["output_tokens"], found["cost_usd"]) == (tokens_out, pytest.approx(dollars))


def test_other_servers_ways_to_reply(bare, api):
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": DRAFT}]}, {"type": "text", "text": GOOD}]
    broken = completion(GOOD, "error")
    broken.body["choices"][0]["error"] = {"code": 502, "message": "Provider disconnected mid-stream"}
    found = by_case(bare, api, [completion(parts), completion(GOOD, "eos"), broken], {**GPT, "retries": 0})
    assert [one["outcome"] or one["error_cause"] for one in found] == ["pass", "pass", "api"]


@pytest.mark.parametrize(
    ("settings", "server"),
    [
        ({"base_url": "http://127.0.0.1:11434/v1"}, "local"),
        ({"base_url": "http://ollama:11434/v1"}, "local"),
        ({"base_url": "http://10.0.0.5/v1", "model": "gpt-oss:20b"}, "local"),
        ({"base_url": "https://team.openai.azure.com/openai/v1/"}, "openai"),
        ({"base_url": "https://eu.api.openai.com/v1"}, "openai"),
        ({"base_url": "http://127.0.0.1:4000/v1", "model": "azure/o3"}, "openai"),
        ({"base_url": "https://openrouter.ai/api/v1"}, "hosted"),
    ],
)
def test_the_version_follows_the_kind_of_server_and_not_its_address(bare, settings, server):
    def version(**more):
        bare.write("graders/g.yaml", json.dumps({**GPT, "model": settings.get("model", "m"), **more}))
        return bare.load("g").version

    assert version(**settings) == version(server=server) != version()


def test_azure_gets_openais_request_and_a_gateway_is_told_the_setting(user, api, monkeypatch):
    monkeypatch.setenv("AZURE_KEY", KEY)
    user.add_labelled(1, 0)
    settings = {**GPT, "model": "my-deployment", "api_key_env": "AZURE_KEY"}
    assert user.states({**settings, "base_url": f"{api.url}/openai/v1"}) == ["pass"]
    assert "max_completion_tokens" in api.requests[0]
    user.write("graders/g.yaml", json.dumps({**settings, "base_url": f"{api.url}/v1"}))
    assert "`server: openai`" in user.run("grade g", code=3).err


@pytest.mark.parametrize(
    ("platform", "rejection"),
    [("bedrock", rejections.NO_FORMAT_ON_BEDROCK), ("vertex", rejections.NO_FORMAT_ON_VERTEX)],
)
def test_a_platform_that_rejects_the_format_takes_a_tool(user, api, cloud, platform, rejection):
    user.add_labelled(1, 1)
    right = api.answer
    api.answer = lambda request: rejection if "format" in request.get("output_config", {}) else right(request)
    user.write("graders/g.yaml", json.dumps({**CLAUDE, **cloud, "platform": platform}))
    assert "`schema_as: tool`" in user.run("grade g", code=3).err
    for settings in ({"platform": platform, "schema_as": "tool"}, {"platform": "bedrock-mantle"}):
        assert user.states({**CLAUDE, **cloud, **settings}) == ["pass", "fail"]
    assert api.requests[-1].keys().isdisjoint({"tool_choice", "output_config"})
    assert api.requests[-1]["tools"][0].keys() == {"name", "description", "input_schema"}


def test_a_long_reply_is_streamed_and_one_that_breaks_off_is_no_verdict(bare, api):
    events = list(streaming.events(message(GOOD).body))
    overloaded = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    replies = [verdict("pass"), streamed(events[:-2]), streamed([events[0], overloaded]), streamed([])]
    found = by_case(bare, api, replies, {**CLAUDE, "max_tokens": 64_000, "retries": 2})
    assert (len(found[1]["calls"]), found[1]["input_tokens"], found[1]["cost_usd"]) == (2, 2000, None)
    assert [one["outcome"] or one["error_cause"] for one in found] == ["pass", *["connection"] * 3]
    assert (found[0]["cost_usd"], all(request["stream"] for request in api.requests)) == (pytest.approx(0.006), True)


def test_a_call_that_times_out_is_paid_for_twice_at_most(bare, api):
    bare.add_outputs("a")
    api.answer = lambda request: time.sleep(0.6) or verdict("pass")
    assert bare.verdicts({**CLAUDE, "timeout_seconds": 0.3})["0000"]["error_cause"] == "timeout"
    assert len(api.requests) == 2


@pytest.mark.parametrize("flag", ["", "--batch"])
def test_a_cut_off_reply_that_can_have_no_more_room_is_not_paid_for_on_every_run(user, api, flag):
    user.add_outputs("a")
    user.add_judge()
    api.answer = lambda r: (
        error(400, "max_tokens: 8192 > 5000") if r["max_tokens"] > 5000 else message("{", "max_tokens")
    )
    assert [user.json(f"grade j {flag}")["errors_by_cause"] for _ in range(2)] == [{"cut_off": 1}] * 2
    assert len(api.requests) == 2


def test_a_batch_stops_for_the_account_and_only_once_for_the_same_traces(user, api):
    user.add_outputs(*"abcd")
    user.add_judge()
    api.answer = lambda request: error(400, "Words never seen.")
    assert "rejects every request" in user.run("grade j --batch", code=3).err
    assert user.json("grade j --batch")["errors_by_cause"] == {"bad_request": 4}
    api.answer = lambda request: Response({"type": "error", "error": {"type": "billing_error", "message": "No."}}, 402)
    assert ("no credit" in user.run("grade j --batch", code=3).err, len(api.requests)) == (True, 12)


def test_a_batch_gives_a_cut_off_reply_more_room_once(user, api):
    user.add_outputs("short", "long", "endless")
    user.add_judge()

    def answer(request):
        needed = 5000 * ("long" in user_text(request)) + 9000 * ("endless" in user_text(request))
        return verdict("pass") if request["max_tokens"] >= needed else message("{", "max_tokens")

    api.answer = answer
    for _ in range(2):
        result = user.json("grade j --batch")
        assert (result["passes"], result["errors_by_cause"]) == (2, {"cut_off": 1})
    assert sorted(request["max_tokens"] for request in api.requests) == [4096] * 3 + [8192] * 2


@pytest.mark.parametrize(
    "settings",
    [
        {"effort": "none"},
        {"effort": "minimal", "provider": "agent-sdk"},
        {"effort": "low", "model": "claude-haiku-4-5"},
        {"effort": "xhigh", "model": "claude-sonnet-4-6"},
    ],
)
def test_an_effort_that_the_api_lacks_is_refused_before_any_call(user, api, settings):
    user.add_outputs("a")
    user.write("graders/g.yaml", json.dumps(CLAUDE | settings))
    assert all("has no effort" in user.refused(command) for command in ("grade g", "grade g --dry-run", "doctor g"))
    assert not api.requests
