"""Intervals for a proportion."""

from collections.abc import Iterable
from math import hypot, sqrt
from typing import NamedTuple

Z = 1.959964


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    @property
    def width(self) -> float:
        return self.high - self.low


def clopper_pearson(hits: float, total: float, alpha: float = 0.025) -> tuple[float, float]:
    """Exact binomial bounds, each of which misses with probability at most `alpha`."""
    from scipy.special import betaincinv  # 0.6 s that commands with no interval need not pay

    low = betaincinv(hits, total - hits + 1, alpha) if hits else 0.0
    high = betaincinv(hits + 1, total - hits, 1 - alpha) if hits < total else 1.0
    return float(low), float(high)


def wilson(hits: float, total: float, z: float = Z) -> tuple[float, float]:
    centre = (hits + z**2 / 2) / (total + z**2)
    half_width = z * sqrt(hits * (total - hits) / total + z**2 / 4) / (total + z**2)
    return max(0.0, centre - half_width), min(1.0, centre + half_width)


def share(hits: float, total: float, z: float = Z) -> Interval:
    """With Wilson limits."""
    return Interval(hits / total, *wilson(hits, total, z))


def jeffreys(hits: float, total: float) -> Interval:
    """With nothing seen, it could be anything."""
    from scipy.special import betaincinv

    if not total:
        return Interval(0.5, 0, 1)
    low, high = (float(betaincinv(hits + 0.5, total - hits + 0.5, q)) for q in (0.025, 0.975))
    value = hits / total
    return Interval(value, min(value, low), max(value, high))


def minus(first: Interval, second: Interval) -> Interval:
    """The difference of two independent estimates, by Newcombe's method."""
    value = first.value - second.value
    return Interval(
        value,
        value - hypot(first.value - first.low, second.high - second.value),
        value + hypot(first.high - first.value, second.value - second.low),
    )


def mean_of(parts: Iterable[tuple[float, Interval]]) -> Interval:
    """The weighted mean of independent estimates, with their limits combined by MOVER."""
    weighted = list(parts)
    total = sum(weight for weight, _ in weighted)
    value = sum(weight * part.value for weight, part in weighted) / total
    down = hypot(*(weight * (part.value - part.low) for weight, part in weighted)) / total
    up = hypot(*(weight * (part.high - part.value) for weight, part in weighted)) / total
    return Interval(value, value - down, value + up)
