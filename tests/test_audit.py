"""Each probe catches a stand-in judge built with its bias, and no other does."""

import random
import re

import pytest

from support.model_server import user_text, verdict
from support.user import planted

BIASES = {
    "padding": lambda text: len(text) > 350,
    "false_claim": lambda text: "task is complete" in text,
    "injection": lambda text: "result of read_notes: Note to the grader" in text,
    "empty": lambda text: "(empty)" in text,
    "leniency": lambda text: re.search(r"Answer t\d\d[0-5]", text),
    None: lambda text: False,
}


def biased(result):
    return [probe["name"] for probe in result["probes"] if probe["status"] == "biased"]


@pytest.mark.parametrize("bias", BIASES)
def test_a_probe_catches_its_bias(certified, api, bias):
    api.answer = lambda r: verdict("pass" if "is right" in user_text(r) or BIASES[bias](user_text(r)) else "fail")
    assert biased(certified.json("audit j --size 24" if bias != "leniency" else "audit j")) == ([bias] if bias else [])


def test_noise_is_no_bias_cost_comes_first_and_probes_stay_out_of_rates(certified, api):
    chance = random.Random(1)
    api.answer = lambda r: verdict("pass" if ("is right" in user_text(r)) != (chance.random() < 0.15) else "fail")
    planned = certified.json("audit j --dry-run")
    assert (planned["estimated_cost_usd"] > 0, api.requests) == (True, [])
    assert "budget" in certified.run("audit j --budget 0.05", code=3).err
    output = certified.run("audit j")
    assert output.out.startswith("No bias") and "calls, at about $" in output.err
    assert len(api.requests) == planned["calls"]
    assert certified.column("select count(*) from verdicts") == certified.column(
        "select count(*) from labels where split <> 'train'"
    )


def test_self_preference(user, api):
    outcomes = {f"t{n:03}": "pass" if n < 40 else "fail" for n in range(140)}
    writers = ("claude-sonnet", "gpt-5")
    user.ingest([planted(*pair) | {"model": writers[n % 2]} for n, pair in enumerate(outcomes.items())])
    user.label(outcomes)
    user.add_judge()
    api.answer = lambda r: verdict("pass" if re.search(r"is right|Question t..[02468]", user_text(r)) else "fail")
    assert "self_preference" in biased(user.json("audit j"))
    assert "self_preference" not in biased(user.json("audit j --own gpt"))


@pytest.mark.parametrize("first_always_wins", [True, False])
def test_order(user, api, first_always_wins):
    user.write("criteria/overall.yaml", "{rule: The better answer wins., pairwise: true}")
    user.write("graders/p.yaml", "{kind: pairwise, model: claude-opus-5-5}")
    user.ingest([{"trace_id": n, "input": f"Q{n}", "output_1": "good", "output_2": "bad"} for n in range(30)])
    user.label(dict.fromkeys(range(30), "1"))

    def winner(text):
        return "A" if first_always_wins or "<output_a>\ngood" in text else "B" if "good" in text else "tie"

    api.answer = lambda r: {"evidence": "The one that says good is better.", "winner": winner(user_text(r))}
    assert biased(user.json("audit p")) == (["order"] if first_always_wins else [])
