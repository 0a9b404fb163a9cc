"""How well local themes find planted modes, and how often `improve` claims a gain that is there, or is not."""

import csv
import os
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from _needs import needed
from sklearn.metrics import adjusted_rand_score

from judgeflow.data.coding_agent import generate
from judgeflow.data.starters import as_files
from support import guidelines, nq301
from support.model_server import KEY, ModelServer
from support.user import User

TEMPLATE_SEED, SEEDS, GUESSERS = 2, range(100, 120), 100


def in_a_project(work, *arguments):
    server = ModelServer()
    os.environ.update(ANTHROPIC_BASE_URL=server.url, ANTHROPIC_API_KEY=KEY)
    with TemporaryDirectory() as folder:
        user = User(folder)
        user.run("init")
        found = work(user, server, *arguments)
    server.shutdown()
    return found


def themes(user, server, seed, flag):
    """The adjusted Rand index of each method: 1 is the planted modes, and 0 is chance."""
    for name, text in as_files(generate(seed=seed)).items():
        user.write(name, text.encode())
    user.run("ingest data/traces.jsonl")
    user.run(f"labels import data/labels.csv --map category= {flag}")
    planted = {row["trace_id"]: row["category"] for row in csv.DictReader(user.read("data/labels.csv").splitlines())}
    scores = []
    for method in ("words", "embeddings"):
        found = user.json(f"themes --method {method}")
        theme_of = {one: theme["name"] for theme in found["themes"] for one in theme["trace_ids"]}
        read = [*theme_of, *found["ungrouped"]]
        scores.append(adjusted_rand_score([planted[one] for one in read], [theme_of.get(one, one) for one in read]))
    return scores


def search(user, server, seed, is_guessing):
    server.answer = guidelines.at_random(seed) if is_guessing else guidelines.answer
    guidelines.set_up(user, seed=seed)
    found = user.json(f"improve j --seed {seed} {'--rounds 4' if is_guessing else ''}")
    assert not guidelines.shown_test_traces(user, server.requests)
    if is_guessing or not found["proposal"]:
        return found["conclusion"]
    user.run("accept", found["proposal"])
    return user.json("certify j")["trust"]


def cheaper(user, server, salt):
    user.write("judgeflow.yaml", f"split: {{salt: {salt}}}")
    items = nq301.load(user, Path(needed("JUDGEFLOW_TEST_DATA")))
    for name in ("gpt4", "davinci003", "bem"):
        user.run(f"verdicts import --grader {name} --map trace_id=item_id --map outcome={name}", items)
    user.write("graders/contains.yaml", "{kind: contains, normalize: true}")
    found = user.json("improve gpt4 --for cost --margin 0.02")
    user.write("graders/vote.yaml", "{kind: panel, judges: [gpt4, davinci003, bem]}")
    combined = user.json("compare judges gpt4 vote")["conclusion"]
    if not found["proposal"]:
        return f"{salt}: {found['conclusion']}"
    user.run("accept", found["proposal"])
    alone, stack = (user.json("certify", name) for name in ("gpt4", "gpt4-cheaper"))
    wrong = " against ".join(str(one["wrong"] + one["errors"]) for one in (stack, alone))
    saved = found["saving"]["calls_saved"]
    return f"{salt}: saves {saved:.1%}; on test wrong on {wrong} of {alone['n'] + alone['errors']}; a vote: {combined}"


if __name__ == "__main__":
    needed("JUDGEFLOW_TEST_DATA")
    with ProcessPoolExecutor() as pool:

        def each(work, cases):
            return [job.result() for job in [pool.submit(in_a_project, work, *case) for case in cases]]

        for flag in ("", "--explore"):
            own, *others = each(themes, [(seed, flag) for seed in (TEMPLATE_SEED, *SEEDS)])
            for place, method in enumerate(("words", "embeddings")):
                scores = [one[place] for one in others]
                print(f"{method} {flag}: template {own[place]:.2f}, mean {fmean(scores):.2f}, least {min(scores):.2f}")
        print(*each(cheaper, [(salt,) for salt in ("judgeflow", *"abcdefghi")]), sep="\n")
        print("Planted guidelines:", Counter(each(search, [(seed, False) for seed in SEEDS])))
        print("A judge that guesses:", Counter(each(search, [(seed, True) for seed in range(GUESSERS)])))
    if url := os.environ.get("JUDGEFLOW_TEST_LLAMA"):
        found = in_a_project(
            lambda user, server: guidelines.improve_on_a_real_model(user, url, labels=60, rounds=3, max_tokens=200)
        )
        print("A real model:", found["reason"], *found["notes"], f"Calls: {found['calls']}.")
