"""Two measurements of the same items."""

from collections.abc import Sequence
from math import sqrt

import numpy as np
from numpy.typing import ArrayLike

from judgeflow.stats.intervals import Interval, Z


def mean_change(changes: ArrayLike) -> Interval:
    """Of changes from -1 to 1. On -1, 0 and 1 this is Bonett and Price's interval: one of each extreme is added."""
    seen = np.asarray(changes, float)
    padded = np.append(seen, [-1, 1])
    centre, half = float(padded.mean()), Z * sqrt(padded.var() / len(padded))
    return Interval(float(seen.mean()), max(-1.0, centre - half), min(1.0, centre + half))


def mid_p(gains: int, losses: int) -> float:
    """McNemar's two-sided mid-p."""
    from scipy.special import bdtr

    fewer, total = min(gains, losses), gains + losses
    return min(1.0, float(bdtr(fewer, total, 0.5) + (bdtr(fewer - 1, total, 0.5) if fewer else 0)))


def one_sided_mid_p(gains: int, losses: int) -> float:
    """Against gains being no likelier than losses."""
    return mid_p(gains, losses) / 2 if gains > losses else 1.0


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1)).clip(max=1)
    return [float(p) for p in adjusted[np.argsort(order)]]
