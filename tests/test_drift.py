"""Samples, the three drift checks, and the lapses that no edit causes."""

import random

import pytest

from support.model_server import message, user_text, verdict
from support.user import planted

pytestmark = pytest.mark.long

DRIFT = "drift j --dataset production"


def right(request):
    return "pass" if "is right" in user_text(request) else "fail"


def blind_to(*prefixes):
    return lambda request: verdict(
        "pass" if any(f"Answer {p}" in user_text(request) for p in prefixes) else right(request)
    )


def statuses(result):
    return [result[check]["status"] for check in ("judge", "traffic", "agreement")] + [result["trust"]]


def test_missed_failures_alarm_and_only_labels_drawn_since_bring_trust_back(certified, api):
    api.answer = blind_to("p")
    certified.label_sample(40, 40, "p")
    result = certified.json(DRIFT)
    assert (result["agreement"]["status"], result["trust"]) == ("alarm", "lapsed")
    assert "missed 40 of 40 fails" in result["agreement"]["reason"]
    assert certified.json("gate judges", code=1)["gate"] == "fail"

    assert certified.json("certify j")["trust"] == "lapsed"
    assert certified.json(DRIFT)["agreement"]["status"] == "alarm"
    certified.label_sample(60, 50, "q")
    assert certified.status("j")["next"] == "judgeflow certify j"
    certificate = certified.json("certify j")
    assert (certificate["trust"], certificate["n"] < 50) == ("trusted", True)
    assert certified.json(DRIFT)["agreement"]["status"] == "waiting_for_labels"
    certified.run("gate judges")


def test_old_failures_caught_do_not_hide_new_ones_missed(user, api):
    user.add_labelled(60, 228)
    user.add_judge()
    assert user.json("certify j")["tn"] == 97
    api.answer = blind_to("p", "q")
    user.label_sample(20, 20, "p")
    assert user.json(DRIFT)["trust"] == "lapsed"
    user.label_sample(60, 40, "q")
    certificate = user.json("certify j")
    assert (certificate["tn"], certificate["fp"], certificate["trust"]) == (0, 17, "rejected")


def test_fresh_labels_count_once(certified, api):
    api.answer = blind_to("p010", "p011")
    certified.label_sample(10, 10, "p")
    first = certified.json(DRIFT)["agreement"]
    assert certified.column("select status from drift_checks where check_name = 'traffic'") == ["too_few_traces"]
    assert (first["status"], "only a large fall" in first["reason"]) == ("ok", True)
    second = certified.json(DRIFT)["agreement"]
    assert second["status"] == "waiting_for_labels"
    assert second["details"]["fail"]["value"] == first["details"]["fail"]["value"] > 0
    assert certified.column("select sum(fresh_labels) from drift_checks") == [20]


def test_another_model_behind_the_name_lapses_trust_and_its_verdicts_are_not_reused(certified, api):
    certified.label_sample(5, 5, "p")
    api.answer = lambda request: message(verdict(right(request)), model="claude-opus-5-5-20270101")
    result = certified.json(DRIFT)
    assert (result["judge"]["status"], result["trust"]) == ("alarm", "lapsed")
    assert certified.status("j")["changed"] == ["model"]
    assert certified.json("revalidate")[0]["trust"] == "trusted"
    assert certified.column("select distinct answered_by from verdicts") == ["claude-opus-5-5-20270101"]
    assert certified.column("select count(*) from verdict_history where before_judge_changed and grader = 'j'") == [51]
    assert certified.json(DRIFT)["judge"]["status"] == "ok"


def test_other_verdicts_on_the_fixed_set_alarm_and_mere_noise_does_not(certified, api):
    certified.ingest([planted("p", "pass")], "--dataset production")
    chance = random.Random(0)
    api.answer = lambda request: verdict("pass" if chance.random() < 0.2 else right(request))
    assert certified.json(DRIFT)["trust"] == "trusted"
    api.answer = lambda request: verdict("pass")
    assert statuses(certified.json(DRIFT))[::3] == ["alarm", "lapsed"]
    api.answer = lambda request: verdict("pass" if "Answer t0" in user_text(request) else "fail")
    assert certified.json("certify j")["trust"] == "rejected"
    api.reset()
    assert certified.json(DRIFT)["judge"]["status"] == "alarm"
    assert certified.json("certify j")["trust"] == "trusted"


def test_a_second_asking_that_mostly_fails_warns_and_is_not_taken_for_a_steady_judge(certified, api):
    certified.ingest([planted("p", "pass")], "--dataset production")
    asked = set()

    def changed_and_then_useless(request):
        is_again = user_text(request) in asked
        asked.add(user_text(request))
        return message("", stop_reason="refusal") if is_again else verdict("pass")

    api.answer = changed_and_then_useless
    found = certified.json(DRIFT)["judge"]
    assert (found["status"], "answered only 0 of" in found["reason"]) == ("warning", True)


def test_traffic_warns_and_never_lapses(certified):
    def week(name, passes):
        certified.ingest(
            [planted(f"{name}{i:03}", "pass" if i < passes else "fail") for i in range(150)], "--dataset production"
        )
        return certified.json(DRIFT)

    assert statuses(week("a", 90)) == ["ok", "ok", "waiting_for_labels", "trusted"]
    shifted = week("b", 10)
    assert statuses(shifted) == ["ok", "warning", "waiting_for_labels", "trusted"]
    assert "pass share from 0.6 to 0.067" in shifted["traffic"]["reason"]
    assert shifted["next"].startswith("judgeflow sample --dataset production")


def test_a_sample_records_its_design_and_exports_blind(certified):
    days = [
        {**planted(f"p{i:03}", "pass" if i % 10 else "fail"), "time": f"2026-03-{1 + i // 50:02}"} for i in range(200)
    ]
    certified.ingest(days, "--dataset production")
    window = "sample --dataset production --since 2026-03-03 --size 10 --seed 4"
    assert "First run `judgeflow grade j" in certified.refused(f"{window} --by-verdict j")
    certified.run("grade j --dataset production")
    drawn = certified.json(f"{window} --by-verdict j")
    assert (drawn["probabilities"], min(drawn["trace_ids"]) >= "p100") == ({"fail": 0.5, "pass": 5 / 90}, True)
    assert not set(certified.json(window)["trace_ids"]) & set(drawn["trace_ids"])

    certified.run(f"labels export sheet.csv --sample {drawn['sample']}")
    assert "decides it" not in certified.read("sheet.csv")
    certified.label(dict.fromkeys(drawn["trace_ids"], "pass"))
    tied = certified.sql("select distinct sample, sampling from labels where trace_id like 'p%'")
    assert tied == [{"sample": drawn["sample"], "sampling": "by-verdict"}]


def test_a_saved_source_reads_each_file_once_and_a_bad_one_holds_up_no_other(user):
    user.write("judgeflow.yaml", "sources: {logs: {path: 'logs/*.jsonl', dataset: production}}")
    user.jsonl("logs/a.jsonl", [planted("a", "pass")])
    assert user.json("ingest --source logs")["added"] == 1
    user.write("logs/b.jsonl", '{"trace_id": ')
    user.jsonl("logs/c.jsonl", [planted("c", "pass")])
    assert "b.jsonl" in user.refused("ingest --source logs")
    user.jsonl("logs/b.jsonl", [planted("b", "pass")])
    assert [user.json("ingest --source logs")[key] for key in ("added", "unchanged")] == [1, 0]
    result = user.json("maintain")
    assert result["files_after"] < result["files_before"]
    assert user.column("select trace_id from traces order by 1") == ["a", "b", "c"]


def test_a_notice_is_sent_once_and_a_failed_one_at_the_next_run(certified, webhook, api):
    certified.write("judgeflow.yaml", "notifications: [{url_env: HOOK}]")
    certified.run("split")
    certified.write("graders/j.md", "Another prompt.")
    webhook.status = 500
    assert "not delivered" in certified.run("split").err
    webhook.status = 200
    certified.run("split")
    certified.run("split")
    [said] = webhook.messages
    assert "j is lapsed. Its prompt changed" in said and "Next: judgeflow revalidate j" in said
    certified.run("revalidate")
    assert [text.partition(".")[0] for text in webhook.messages[1:]] == ["j is trusted again"]
    certified.write("judgeflow.yaml", "notifications: [{url_env: 'slack://secret'}]")
    assert "environment variable" in certified.refused("status")
