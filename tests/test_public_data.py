"""Graders against the figures of public data sets. Their SOURCE.md files credit the people who made them."""

import json
import shutil

import duckdb
import pyarrow.parquet as pq
import pytest

from support import nq301
from support.evaluating import same_as_grade
from support.user import counts

WRITES = ["book_reservation", "cancel_reservation", "send_certificate"]
WRITES += [f"update_reservation_{what}" for what in ("baggages", "flights", "passengers")]
TEXT_AND_CALL = (
    "len([m FOR m IN messages::JSON[] IF (m->>'content') <> '' AND json_array_length(m, 'tool_calls') > 0]) = 0"
)
TAU_RULES = {
    "15 or more tool calls": {"max_calls": 14},
    "no tool call at all": {"min_calls": 1},
    "a tool result starts with `Error`": {"max_tool_errors": 0},
    "the same tool with the same parsed arguments 3 or more times": {"max_repeats": 2},
    "a write tool before any get_user_details": {"require_before": dict.fromkeys(WRITES, "get_user_details")},
    "cancel_reservation without an earlier get_reservation_details for that reservation": {
        "require_before": {"cancel_reservation": {"tool": "get_reservation_details", "same": "reservation_id"}}
    },
    "calls transfer_to_human_agents": {"forbid": "transfer_to_human_agents"},
    "text and a tool call in one assistant message": {"kind": "sql", "expression": TEXT_AND_CALL},
    "no reward detail recorded": {"kind": "sql", "expression": "(metadata->>'reward_detail') IS NOT NULL"},
}


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


@pytest.mark.parametrize("settings", ["{kind: numeric, rel_tol: 1e-9}", "kind: math"])
def test_gsm8k(user, data, settings):
    user.run("ingest --map trace_id=item_id --map input=question", data / "gsm8k-solutions/solutions.parquet")
    user.write("graders/g.yaml", settings)
    user.run("grade g")
    query = (
        "select outcome, metadata->>'is_correct' as correct, count(*) as n from verdicts join traces using (trace_id)"
    )
    assert [tuple(row.values()) for row in user.sql(f"{query} group by all order by 1")] == [
        ("fail", "false", 3275),
        ("pass", "true", 2001),
    ]
    traces = pq.read_table(data / "gsm8k-solutions/solutions.parquet").to_pylist()[::25]
    same_as_grade(user, ["g"], traces, map={"trace_id": "item_id", "input": "question"})


def test_nq301(user, data):
    nq301.load(user, data)
    user.write("graders/same.yaml", "kind: normalized")
    user.write("graders/within.yaml", "{kind: contains, normalize: true}")
    assert counts(user.json("calibrate same --split all")) == (321, 495, 20, 654)
    assert counts(user.json("calibrate within --split all")) == (475, 341, 32, 642)
    named = dict(word.split("=") for word in nq301.FIELDS.split()[1::2])
    same_as_grade(user, ["same", "within"], lines(data / "nq301/items.jsonl")[::3], map=named)


def test_tau_airline(user, data):
    user.run("ingest", data / "tau-airline/traces.jsonl")
    expected = json.loads((data / "tau-airline/expected.json").read_text())["rules"]
    for rule, flagged in expected.items():
        found = user.verdicts({"kind": "tools", **TAU_RULES[rule]})
        assert [name for name, verdict in found.items() if verdict["outcome"] != "pass"] == flagged, rule
    same_as_grade(user, ["g"], lines(data / "tau-airline/traces.jsonl"))


@pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")
def test_humaneval(user, data):
    problems = {problem["task_id"]: problem for problem in lines(data / "humaneval-gpt4/problems.jsonl")}
    written = [row for row in lines(data / "humaneval-gpt4/completions.jsonl") if row["system"] == "gpt4-single"]
    canonical = list(problems)[::4]
    user.ingest(
        [{**problems[one], "trace_id": one, "output": problems[one]["canonical_solution"]} for one in canonical]
    )
    user.ingest(
        [{**problems[row["task_id"]], "trace_id": row["item_id"], "output": "\n" + row["solution"]} for row in written]
    )
    fields = {
        "tests_field": "metadata.test",
        "prefix_field": "metadata.prompt",
        "entry_point_field": "metadata.entry_point",
    }
    found = user.verdicts({"kind": "tests", **fields, "timeout_seconds": 20})
    assert [found[name]["outcome"] for name in canonical] == ["pass"] * 41
    differing = {
        r["task_id"]: found[r["item_id"]]["evidence"]
        for r in written
        if (found[r["item_id"]]["outcome"] == "pass") != r["is_solved"]
    }
    # Recorded as solved, but it imports math only inside a definition that it then replaces.
    assert list(differing) == ["HumanEval/133"]
    assert "name 'math' is not defined" in differing["HumanEval/133"]
    same_as_grade(user, ["g"], lines(user.folder / "traces.jsonl")[133::10])


@pytest.mark.parametrize(("judge", "expected"), [("GPT-4", (0.955, 0.95, 0.505)), ("ChatGPT", (0.815, 0.71, 0.605))])
def test_llmbar(user, data, judge, expected):
    user.write("criteria/overall.yaml", "rule: Which output follows the instruction?\npairwise: true")
    user.ingest(
        [pair for pair in lines(data / "llmbar/pairs.jsonl") if pair["subset"] == "natural"], "--map trace_id=pair_id"
    )
    user.run("labels import traces.jsonl --map trace_id=pair_id --map outcome=gold")
    recorded = duckdb.read_parquet(str(data / "llmbar/verdicts.parquet"))
    recorded.filter(f"judge = '{judge}' AND prompt = 'Vanilla' AND pair_id ^@ 'natural'").to_csv(
        str(user.folder / "v.csv")
    )
    user.run("verdicts import v.csv --grader g --map trace_id=pair_id --map outcome=winner --map evidence=response")
    result = user.json("calibrate g --split all")
    rates = (result["accuracy"], result["pairwise"]["order_consistency"], result["pairwise"]["first_shown_wins"])
    assert tuple(rate["value"] for rate in rates) == expected
