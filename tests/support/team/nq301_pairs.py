"""Pairs of NQ301's systems, compared by judgeflow's rules with GPT-4's recorded verdicts and people's labels."""

import json
import random
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from itertools import combinations
from statistics import fmean, median

from judgeflow.analysis.pair_samples import as_drawn, first_pairs, usual_size
from judgeflow.analysis.pairs import Pair, paired_difference, shuffled, undrawn_pairs
from judgeflow.labels.choices import Seen
from judgeflow.labels.evidence import COMPARED, Place
from judgeflow.schemas.rows import SampleRow

START = datetime(2026, 1, 1, tzinfo=UTC)
# Its 301 questions could not give a difference to within 0.05 with every label known, so they are drawn from.
TASKS = 5000


def pairs_of_systems(data):
    """For each two systems, their runs on the questions that people labelled for both."""
    systems = defaultdict(dict)
    for run in map(json.loads, (data / "nq301" / "runs.jsonl").read_text(encoding="utf-8").splitlines()):
        if run["human"]:
            systems[run["system"]][run["question_id"]] = run
    return [[(a[one], b[one]) for one in a if one in b] for a, b in combinations(systems.values(), 2)]


def labels_and_coverage(questions, tries):
    """The median labels taken by repeating `sample --compare`, and how often the interval then holds the truth."""
    truth = fmean(_change(a, b, "human") for a, b in questions)
    found = [_settle(questions, random.Random(seed)) for seed in range(tries)]
    return median(one.labels for one in found), fmean(one.interval.low <= truth <= one.interval.high for one in found)


def _change(a, b, judge):
    return (b[judge] == "pass") - (a[judge] == "pass") if a[judge] and b[judge] else 0


def _settle(questions, chance):
    pairs, labels, samples, seen = [], {}, [], {}
    for task, (a, b) in enumerate(chance.choices(questions, k=TASKS)):
        change = _change(a, b, "gpt4")
        pairs.append(Pair(f"a{task}", f"b{task}", str(task), change, a["answer"] == b["answer"] and not change, START))
        labels |= {f"a{task}": a["human"], f"b{task}": b["human"]}
    while not ((found := paired_difference(pairs, samples, seen)).interval and found.interval.width <= 0.1):
        day = len(samples) + 1
        seed, at = chance.randrange(10**6), START + timedelta(day)
        free = shuffled(undrawn_pairs(pairs, samples), seed)
        drawn, wanted = first_pairs(free, usual_size(found), seen)
        named = {"sample": str(day), "criterion": "overall", "dataset": "nq301", "seed": seed, "population": len(free)}
        samples.append(SampleRow(method=COMPARED, traces=as_drawn(drawn, free, seed), drawn_at=at, **named))
        seen |= {one: Seen(one, Place("nq301", START, START), labels[one], at, at) for one in wanted}
    return found
