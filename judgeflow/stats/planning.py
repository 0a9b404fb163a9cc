"""How many more labels would narrow an estimate enough, and how wide its interval must be when it is asked again."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, log, sqrt

from judgeflow.stats.intervals import Interval, Z

_ONE_SIDED_ERROR = 0.025
# The boundary for any number of looks is tightest at about eight times this many labels.
_LABELS_OF_THE_PRIOR = 50


@dataclass(frozen=True)
class Stratum:
    """`share` is of the whole, `variance` is that of one label, and `room` is how many more could be drawn."""

    share: float
    variance: float
    labels: float
    room: float


def variance_after(strata: Sequence[Stratum], more: Sequence[float]) -> float:
    """A stratum with no label could be anything, as if it had a fraction of one."""
    return sum(
        one.share**2 * (one.variance / labels if (labels := one.labels + min(added, one.room)) >= 1 else 0.25)
        for one, added in zip(strata, more, strict=True)
    )


def size_for(strata: Sequence[Stratum], spread: Sequence[float], variance: float) -> int | None:
    """The smallest sample, in tens, that leaves this much variance. `spread` is each stratum's part of the sample."""
    size, most = 10, sum(one.room for one, part in zip(strata, spread, strict=True) if part)
    while variance_after(strata, [size * part for part in spread]) > variance:
        if size >= most:
            return None
        size += 10 * (1 + size // 500)
    return size


def in_tens(size: float) -> int:
    return 10 * max(1, ceil(size / 10))


def z_at_look(look: int, labels: int) -> float:
    """How many standard errors a gate must clear when it is asked for this time, from 1, as labels arrive.

    The first look errs 2.5% of the time, and the later ones share about as much again. Once that share is thin,
    Robbins's normal-mixture boundary, which holds for any number of looks, is the narrower.
    """
    from scipy.special import ndtri

    if look == 1:
        return Z
    growth = max(1, labels) / _LABELS_OF_THE_PRIOR
    at_any_time = sqrt((1 + 1 / growth) * (log(1 + growth) - 2 * log(2 * _ONE_SIDED_ERROR)))
    return min(-float(ndtri(_ONE_SIDED_ERROR / (look * (look - 1)))), at_any_time)


def stretched(interval: Interval, z: float, least: float) -> Interval:
    """A 95% interval, out to `z` standard errors, and within `least` to 1."""
    value, factor = interval.value, z / Z
    low, high = value - factor * (value - interval.low), value + factor * (interval.high - value)
    return interval if z == Z else Interval(value, max(least, low), min(1.0, high))
