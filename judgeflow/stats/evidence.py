"""How firmly the labels settle whether a grader's true rates meet their thresholds."""

from math import floor, log
from typing import Literal

from judgeflow.stats.agreement import Rate

EvidenceGrade = Literal["confirmed", "refuted", "inconclusive"]

_MOST_LABELS_SEARCHED = 5000
# How far from the threshold to 1 a good rate might lie: at 0.85 these are 0.90, 0.95 and 0.99.
_BETTER_BY = (1 / 3, 2 / 3, 14 / 15)
_CONVINCING = 20


def refutes(rate: Rate, threshold: float, chances: int = 1) -> bool:
    """Either of two rates can refute, so the bound is at 2.5%, shared among the `chances` that it is given."""
    return rate.value is not None and rate.value < threshold and rate.bounds(0.025 / chances)[1] < threshold


def confirms(rate: Rate, threshold: float, *, asked_before: bool = False) -> bool:
    """Confirming takes every rate, so a one-sided 5% bound needs no correction, unless it is tried again and again."""
    is_clear = rate.bounds(alpha=0.05)[0] >= threshold
    if is_clear and asked_before and threshold > 0:
        return log_evidence(rate, threshold) >= log(_CONVINCING)
    return is_clear


def log_evidence(rate: Rate, threshold: float) -> float:
    """Of a likelihood ratio that, for a rate at the threshold, ever reaches 20 one time in 20 at most."""
    from scipy.special import logsumexp

    def likelihood(true: float) -> float:
        seen = true / (true + float(rate.odds) * (1 - true))
        return rate.hits * log(seen) + (rate.total - rate.hits) * log(1 - seen)

    better = [likelihood(threshold + step * (1 - threshold)) for step in _BETTER_BY]
    return float(logsumexp(better)) - log(len(better)) - likelihood(threshold)


def labels_to_confirm(rate: Rate, threshold: float, *, asked_before: bool = False) -> int | None:
    """Further labels of this class that would confirm the threshold, if the rate seen so far held.

    None when no practical number would.
    """
    if rate.value is None or rate.value <= threshold:
        return None
    for more in range(_MOST_LABELS_SEARCHED):
        total = rate.total + more
        hits = floor(rate.hits * total / rate.total) if more else rate.hits
        if confirms(Rate(hits, total, rate.odds), threshold, asked_before=asked_before):
            return more
    return None
