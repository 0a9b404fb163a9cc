"""Intervals for a proportion."""

from math import sqrt

Z = 1.959964


def clopper_pearson(hits: float, total: int, alpha: float = 0.025) -> tuple[float, float]:
    """Exact binomial bounds, each of which misses with probability at most `alpha`."""
    from scipy.special import betaincinv  # 0.6 s that commands with no interval need not pay

    low = betaincinv(hits, total - hits + 1, alpha) if hits else 0.0
    high = betaincinv(hits + 1, total - hits, 1 - alpha) if hits < total else 1.0
    return float(low), float(high)


def wilson(hits: float, total: float, z: float = Z) -> tuple[float, float]:
    centre = (hits + z**2 / 2) / (total + z**2)
    half_width = z * sqrt(hits * (total - hits) / total + z**2 / 4) / (total + z**2)
    return max(0.0, centre - half_width), min(1.0, centre + half_width)
