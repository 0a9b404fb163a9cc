"""How firmly the labels settle whether a grader's true rates meet their thresholds."""

from collections.abc import Sequence
from math import floor
from typing import Literal

from judgeflow.stats.agreement import Rate

_MOST_LABELS_SEARCHED = 5000


def evidence_grade(rates: Sequence[tuple[Rate, float]]) -> Literal["confirmed", "refuted", "inconclusive"]:
    """Grade (rate, threshold) pairs.

    Confirming takes every rate, so one-sided 5% bounds need no correction. Any one rate
    can refute, so those bounds are at 2.5%.
    """
    if any(rate.bounds()[1] < threshold for rate, threshold in rates):
        return "refuted"
    if all(_confirms(rate, threshold) for rate, threshold in rates):
        return "confirmed"
    return "inconclusive"


def labels_to_confirm(rate: Rate, threshold: float) -> int | None:
    """Further labels of this class that would confirm the threshold, if the rate seen so far held.

    None when no practical number would.
    """
    if rate.value is None or rate.value <= threshold:
        return None
    for more in range(_MOST_LABELS_SEARCHED):
        total = rate.total + more
        if _confirms(Rate(floor(rate.hits * total / rate.total), total, rate.odds), threshold):
            return more
    return None


def _confirms(rate: Rate, threshold: float) -> bool:
    return rate.bounds(alpha=0.05)[0] >= threshold
