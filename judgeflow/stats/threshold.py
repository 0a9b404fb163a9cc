"""Choosing where a score should pass."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

from judgeflow.stats.agreement import Confusion


def best_threshold(passed: Sequence[float], failed: Sequence[float]) -> tuple[float, Confusion] | None:
    """From the scores of the runs that people passed and failed. The gate needs both rates, so it lifts the lower.

    The threshold is the shortest decimal near the middle of the gap between two scores.
    """
    good, bad = sorted(passed), sorted(failed)

    def counts(threshold: float) -> Confusion:
        fn, tn = bisect_left(good, threshold), bisect_left(bad, threshold)
        return Confusion(tp=len(good) - fn, fn=fn, fp=len(bad) - tn, tn=tn)

    def merit(gap: tuple[float, float]) -> tuple[float, float]:
        at = counts(gap[1])
        rates = (at.tp / len(good), at.tn / len(bad))
        return min(rates), sum(rates)

    gaps = list(pairwise(sorted({*good, *bad})))
    if not (good and bad and gaps):
        return None
    low, high = max(gaps, key=merit)
    middles = (round((low + high) / 2, digits) for digits in range(1, 12))
    threshold = next((middle for middle in middles if low < middle < high), high)
    return threshold, counts(threshold)
