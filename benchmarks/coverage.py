"""How often each 95% interval holds the true pass rate, over 180 settings for each way of drawing labels."""

import warnings
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from itertools import product

import numpy as np
from judgy import estimate_success_rate
from ppi_py import ppi_mean_ci

from judgeflow.stats.agreement import Confusion, Rate
from judgeflow.stats.intervals import wilson
from judgeflow.stats.pass_rate import PostStratified, RoganGladen, Unanswerable, check_better_than_chance

JUDGES = [(0.8, 0.8), (0.9, 0.9), (0.97, 0.97), (0.97, 0.8), (0.8, 0.97)]
GRID = list(product((0.5, 0.7, 0.9, 0.97), JUDGES, (40, 100, 400), (100, 1000, 10_000)))
DESIGNS = ("random", "by-label", "by-verdict")
RUNS, PEER_RUNS, RESAMPLES = 4000, 60, 200  # the peers are a hundred times slower


def draw(chance, design, rate, tpr, tnr, labels, unlabelled):
    """TP, FP, FN, TN, and the passes among the unlabelled verdicts."""
    cells = np.array([rate * tpr, (1 - rate) * (1 - tnr), rate * (1 - tpr), (1 - rate) * tnr])
    share, half = cells[:2].sum(), labels // 2
    if design == "random":
        return *chance.multinomial(labels, cells).tolist(), chance.binomial(unlabelled, share)
    if design == "by-label":
        tp, tn = chance.binomial(half, tpr), chance.binomial(half, tnr)
        return tp, half - tn, half - tp, tn, chance.binomial(unlabelled, share)
    passes = chance.binomial(labels + unlabelled, share)
    failed = min(half, labels + unlabelled - passes)
    passed = min(labels - failed, passes)
    tp, fn = chance.binomial(passed, cells[0] / share), chance.binomial(failed, cells[2] / (1 - share))
    return tp, passed - tp, fn, failed - fn, passes - passed


def own(design, tp, fp, fn, tn, passes, unlabelled):
    if design == "by-label":
        return RoganGladen(Rate(passes, unlabelled), Rate(tp, tp + fn), Rate(tn, tn + fp)).interval()[1:]
    check_better_than_chance(Confusion(tp=tp, fp=fp, fn=fn, tn=tn))
    verdicts = Rate(passes + tp + fp, unlabelled + tp + fp + fn + tn)
    return PostStratified(verdicts, Rate(tp, tp + fp), Rate(fn, fn + tn)).interval()[1:]


def arrays(tp, fp, fn, tn, passes, unlabelled):
    cells = (tp, fp, fn, tn)
    return (
        np.repeat([1, 0, 1, 0], cells),
        np.repeat([1, 1, 0, 0], cells),
        np.repeat([1, 0], (passes, unlabelled - passes)),
    )


METHODS = {
    "judgeflow": (own, RUNS),
    "raw judge rate": (lambda design, *counts: wilson(*counts[-2:]), RUNS),
    "judgy": (lambda design, *counts: estimate_success_rate(*arrays(*counts), RESAMPLES)[1:], PEER_RUNS),
    "ppi-python": (
        lambda design, *counts: np.ravel(ppi_mean_ci(*(a * 1.0 for a in arrays(*counts)), alpha=0.05)),
        4 * PEER_RUNS,
    ),
}


def simulate(job):
    seed, (design, (rate, judge, labels, unlabelled)) = job
    warnings.simplefilter("ignore")
    chance, found = np.random.default_rng(seed), {}
    draws = [draw(chance, design, rate, *judge, labels, unlabelled) for _ in range(RUNS)]
    for name, (method, runs) in METHODS.items():
        intervals = []
        for counts in draws[:runs]:
            with suppress(Unanswerable, ValueError, RuntimeError):
                intervals.append(method(design, *counts, unlabelled))
        low, high = np.array(intervals).T
        found[design, name] = np.mean((low <= rate) & (rate <= high)), np.nanmean(high - low), 1 - len(intervals) / runs
    return found


if __name__ == "__main__":
    results = defaultdict(list)
    with ProcessPoolExecutor() as pool:
        for found in pool.map(simulate, enumerate(product(DESIGNS, GRID))):
            for key, figures in found.items():
                results[key].append(figures)
    print(f"Mean coverage % / worst % / mean width. Refusals are left out.\n| Method | {' | '.join(DESIGNS)} |")
    for name in METHODS:
        cells = [np.array(results[design, name]).T for design in DESIGNS]
        print(f"| {name} |", *(f"{100 * c.mean():.1f} / {100 * c.min():.1f} / {w.mean():.3f} |" for c, w, _ in cells))
    print("judgeflow refused:", *(f"{np.mean([one[2] for one in results[d, 'judgeflow']]):.2%}" for d in DESIGNS))
