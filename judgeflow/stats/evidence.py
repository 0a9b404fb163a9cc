"""How firmly the labels settle whether a grader's true rates meet their thresholds."""

from collections.abc import Sequence
from math import floor
from typing import Literal

from judgeflow.stats.agreement import Rate
from judgeflow.stats.intervals import clopper_pearson

_MOST_LABELS_SEARCHED = 5000


def evidence_grade(rates: Sequence[tuple[Rate, float]]) -> Literal["confirmed", "refuted", "inconclusive"]:
    """Grade (rate, threshold) pairs.

    Confirming takes every rate, so one-sided 5% bounds need no correction. Any one rate
    can refute, so those bounds are at 2.5%.
    """
    if any(clopper_pearson(rate.hits, rate.total)[1] < threshold for rate, threshold in rates):
        return "refuted"
    if all(_confirms(rate.hits, rate.total, threshold) for rate, threshold in rates):
        return "confirmed"
    return "inconclusive"


def labels_to_confirm(rate: Rate, threshold: float) -> int | None:
    """Further labels of this class that would confirm the threshold, if the rate seen so far held.

    None when no practical number would.
    """
    if rate.value is None or rate.value <= threshold:
        return None
    for total in range(rate.total, rate.total + _MOST_LABELS_SEARCHED):
        if _confirms(floor(rate.value * total), total, threshold):
            return total - rate.total
    return None


def _confirms(hits: int, total: int, threshold: float) -> bool:
    return clopper_pearson(hits, total, alpha=0.05)[0] >= threshold
