"""Pass rates and rankings, however the labels were gathered. The truth is planted."""

from datetime import UTC, datetime

import numpy as np
import pytest

from judgeflow.labels.evidence import Choice, Frame, Place
from judgeflow.labels.sheets import CodedColumn, Listing, with_parts
from support.traffic import Traffic, holds

pytestmark = pytest.mark.long


@pytest.fixture
def traffic(user):
    return Traffic(user)


def estimate(user, options=""):
    return user.json(f"estimate r --dataset prod {options}")


def test_complaints_that_were_labelled_first_stand_for_themselves(user, traffic):
    ids = traffic.add("t", 2000, 0.865, tnr=0.6)
    traffic.label(traffic.having(ids, "fail")[:200])
    traffic.sample("--dataset prod --size 400")
    result = estimate(user)
    assert holds(result["pass_rate"], 0.865) and result["pass_rate"]["high"] < 0.896
    assert (result["labels"], result["assumptions_unchecked"]) == (600, False)


def test_a_small_sample_of_a_large_week_counts_for_its_week(user, traffic):
    traffic.add("a", 1000, 0.9)
    traffic.sample("--dataset prod --size 400")
    second = traffic.add("b", 9000, 0.552, tnr=0.5)
    since = user.column("select max(ingested_at)::varchar from traces")[0]
    assert set(traffic.sample(f"--dataset prod --size 100 --since '{since}'")) <= set(second)
    result = estimate(user)
    assert holds(result["pass_rate"], traffic.rate()) and not result["assumptions_unchecked"]


def test_a_correction_or_a_second_opinion_does_not_move_when_a_label_was_drawn(user, traffic):
    old = traffic.add("a", 1000, 0.9)
    traffic.label(labelled := traffic.chance.sample(old, 500), "--sampling random")
    traffic.add("b", 4000, 0.445)
    before = estimate(user)
    assert holds(before["pass_rate"], 0.536) and before["assumptions_unchecked"]
    user.label({traffic.having(labelled, "pass")[0]: "fail"}, "--sampling random")
    traffic.label(traffic.having(labelled, "fail"), "--by second")
    after = estimate(user)
    assert after["pass_rate"] == pytest.approx(before["pass_rate"], abs=0.02) and holds(after["pass_rate"], 0.536)
    assert user.column("select distinct sampling from label_history") == ["random"]


def test_a_random_sheet_that_comes_late_stands_only_for_the_traces_that_it_was_drawn_from(user, traffic):
    old = traffic.add("a", 600, 0.9)
    traffic.add("b", 1800, 0.5, tnr=0.5)
    traffic.label(traffic.chance.sample(old, 200), "--sampling random")
    result = estimate(user)
    assert result["assumptions_unchecked"] and "no sample reached 75% of these traces" in " ".join(result["notes"])
    user.run("certify r")
    user.run("report --output report.html")
    assert "prod *" in (user.folder / "report.html").read_text()
    newer = traffic.follow(estimate(user)["next"])
    result = estimate(user)
    assert holds(result["pass_rate"], 0.6) and not result["assumptions_unchecked"] and len(newer) < 600


@pytest.mark.parametrize("told_apart_by", ["ingest", "time", "column"])
def test_one_random_sheet_of_two_unequal_draws_weighs_each(user, traffic, told_apart_by):
    def columns(day, system):
        timed = {"time": lambda n: {"time": f"2026-03-{day + n % 7}T{n % 24:02}:{n % 59:02}:00"}}
        return (timed | {"column": lambda n: {"sys": system}}).get(told_apart_by, lambda n: {})

    first = traffic.rows("a", 1000, 0.9, columns=columns(10, "old"))
    second = traffic.rows("b", 9000, 0.5, tnr=0.5, columns=columns(17, None))
    for rows in [first, second] if told_apart_by == "ingest" else [first + second]:
        traffic.ingest(rows)
    sheet = traffic.chance.sample(first, 400) + traffic.chance.sample(second, 100)
    traffic.label([row["trace_id"] for row in sheet], "--sampling random")
    result = estimate(user)
    assert holds(result["pass_rate"], 0.54) and result["pass_rate"]["high"] < 0.68
    assert not result["assumptions_unchecked"]


def test_a_random_sheet_of_one_system_does_not_stand_for_the_other(user, traffic):
    old = traffic.rows("a", 1000, 0.88, columns=lambda n: {"sys": "old", "it's ~odd/key": n % 2})
    traffic.ingest(old + traffic.rows("b", 1000, 0.54, tnr=0.3, columns=lambda n: {"sys": "new"}))
    traffic.label([row["trace_id"] for row in old[:300]], "--sampling random")
    result = estimate(user, "--by sys")
    assert result["assumptions_unchecked"] and "no sample reached 50% of these traces" in " ".join(result["notes"])
    assert {one["value"]: one["assumptions_unchecked"] for one in result["slices"]} == {"new": True, "old": False}


def test_peoples_answers_in_the_traces_file_do_not_narrow_their_sheet(user, traffic):
    rows = traffic.rows("a", 1000, 0.7)
    ids = traffic.ingest([row | {"human": traffic.truth[row["trace_id"]]} for row in rows[:200]] + rows[200:])
    traffic.label(ids[:200], "--sampling random")
    assert not estimate(user)["assumptions_unchecked"]


def test_a_sheet_that_is_random_is_seldom_cut():
    chance, at = np.random.default_rng(0), datetime(2026, 1, 1, tzinfo=UTC)
    columns = {"intent": CodedColumn(list("abcdefgh"), chance.geometric(0.4, 3000).clip(max=8) - 1)}
    listing = Listing(np.arange(3000) // 100, np.arange(3000), {str(n): n for n in range(3000)}, columns)

    def is_cut(rows):
        sheet = {str(n): Choice(str(n), Place("d", at, at), at, "random", Frame("d", at), "pass") for n in rows}
        return any(choice.frame.part for choice in with_parts(sheet, {"d": listing}).values())

    assert sum(is_cut(chance.choice(3000, 150, replace=False)) for _ in range(500)) <= 5
    assert is_cut(chance.choice(2700, 150, replace=False))


def test_skips_widen_the_interval_and_stopping_early_does_not(user, traffic):
    traffic.add("t", 2000, 0.7, tnr=0.6)
    drawn = traffic.draw("--dataset prod --size 400")
    traffic.label(drawn[:150])
    early = estimate(user)
    assert holds(early["pass_rate"], 0.7) and early["notes"] == []
    hard = traffic.having(drawn[150:], "fail", "pass")
    traffic.label([one for one in drawn if one not in hard])
    result = estimate(user)
    assert holds(result["pass_rate"], 0.7) and "people skipped" in " ".join(result["notes"])


def test_blank_rows_of_a_random_sheet_are_skips_until_they_are_filled_in_or_deleted(user, traffic):
    drawn = traffic.chance.sample(traffic.add("t", 4000, 0.6, tnr=0.7), 800)
    hard = traffic.having(drawn, "fail", "pass")
    sheet = {one: "" if one in hard else traffic.truth[one] for one in drawn}
    assert f"{len(hard)} blank rows count as skipped" in user.label(sheet, "--sampling random")["notes"][0]
    assert holds(estimate(user)["pass_rate"], 0.6)
    certificate = user.json("certify r", code=None)
    assert (certificate["gate"], certificate["skipped"]) == ("insufficient", len(hard))
    traffic.label([one for one in drawn if one not in hard], "--sampling random --by second")
    assert holds(estimate(user)["pass_rate"], 0.6)
    user.label({one: outcome for one, outcome in sheet.items() if outcome}, "--sampling random")
    assert estimate(user)["notes"] == []
    user.label(sheet, "--sampling random")
    traffic.label(hard)
    result = estimate(user)
    assert holds(result["pass_rate"], 0.6) and (result["labels"], result["notes"]) == (800, [])
    assert user.column("select distinct sampling from labels") == ["random"]


def test_a_whole_dataset_with_some_rows_filled_in_has_no_skips(user, traffic):
    drawn = traffic.chance.sample(ids := traffic.add("t", 1000, 0.6), 200)
    imported = user.label({one: traffic.truth[one] if one in drawn else "" for one in ids}, "--sampling random")
    assert "not the 800 blank ones" in imported["notes"][0] and estimate(user)["notes"] == []


def test_any_stretch_of_a_sample_is_drawn_and_scattered_labels_wait_for_the_rest(user, traffic):
    traffic.add("t", 3000, 0.6)
    drawn = traffic.draw("--dataset prod --size 600")
    traffic.label(drawn[1::3])
    assert "scattered over sample" in " ".join(user.json("calibrate r --split all", code=None)["caveats"])
    traffic.label(drawn[400:])
    traffic.label(drawn[:400])
    traffic.add("u", 3000, 0.6, dataset="later")
    traffic.label(traffic.draw("--dataset later --size 400")[220:])
    result = user.json("estimate r --dataset later")
    assert holds(result["pass_rate"], 0.6) and (result["labels"], result["notes"]) == (180, [])


def test_a_precise_estimate_asks_for_no_more_labels(user, traffic):
    traffic.add("t", 3000, 0.6)
    traffic.sample("--dataset prod --size 600")
    user.run("certify r")
    assert (estimate(user)["labels_wanted"], estimate(user)["next"]) == (0, "judgeflow status")


def test_a_sheet_is_declared_random_by_importing_it_again_and_not_by_an_overlap(user, traffic):
    ids = traffic.add("t", 1000, 0.7)
    traffic.label(complaints := traffic.having(ids, "fail")[:100])
    traffic.label(drawn := traffic.chance.sample(ids, 200))
    assert estimate(user)["assumptions_unchecked"]
    traffic.label([one for one in drawn if one not in complaints], "--sampling random")
    traffic.label(traffic.chance.sample(ids, 200), "--sampling random")
    result = estimate(user)
    assert holds(result["pass_rate"], 0.7) and not result["assumptions_unchecked"]
    assert user.column("select count(*) from labels where sampling = 'handpicked'") == [100]


def test_a_sample_of_one_system_stands_for_that_system(user, traffic):
    rows = traffic.rows("a", 600, 0.9, columns=lambda n: {"system": "old"})
    traffic.ingest(rows + traffic.rows("b", 600, 0.5, tnr=0.5, columns=lambda n: {"system": "it's new"}))
    assert {one[0] for one in traffic.sample('--dataset prod --size 150 --only "system=it\'s new"')} == {"b"}
    new, old = estimate(user, "--by system")["slices"]
    assert holds(new["pass_rate"], 0.5) and (new["assumptions_unchecked"], old["assumptions_unchecked"]) == (
        False,
        True,
    )


def test_groups_that_a_single_tie_links_are_not_ranked_closely(user):
    user.write("criteria/overall.yaml", "{rule: The better answer wins., pairwise: true}")
    votes = [(*sides, winner) for sides in ("ab", "cd") for winner in "112" * 70] + [("a", "c", "tie")]
    pairs = [
        {"trace_id": f"p{n}", "input": f"Question {n}", "output_1": "x", "output_2": "y", "system_1": a, "system_2": b}
        for n, (a, b, _) in enumerate(votes)
    ]
    user.ingest(pairs)
    user.label({f"p{n}": vote[2] for n, vote in enumerate(votes)})
    assert min(one["elo"]["high"] - one["elo"]["value"] for one in user.json("rank")["systems"]) > 300
