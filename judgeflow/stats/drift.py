"""Detecting change, at a false-alarm rate that holds however often one looks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import exp, log, sqrt

import numpy as np

from judgeflow.stats.agreement import Rate
from judgeflow.stats.intervals import minus, share

ALPHA = 0.05  # of a false alarm in a year of checks
WARN_AT = 50
SHARE_TOLERANCE, DISTANCE_TOLERANCE = 0.03, 0.05
_FALLS = (0.80 / 0.85, 0.70 / 0.85, 0.60 / 0.85)


@dataclass(frozen=True)
class Batch:
    """Fresh labels of one human class. `odds` is how much likelier a wrong verdict was to be drawn than a right one."""

    labels: float
    wrong: float
    odds: float = 1


@dataclass(frozen=True)
class Detector:
    """A Shiryaev-Roberts e-detector (Shin, Ramdas and Rinaldo) of a rate falling below `least`.

    >>> round(Detector(0.85).after([Batch(12, 1)]).value, 4)
    0.3262
    """

    least: float
    logs: tuple[float, ...] = ()

    def after(self, batches: Iterable[Batch]) -> "Detector":
        """One check. With no labels it stays as it is, since an empty update alone would raise it."""
        if not (fresh := [batch for batch in batches if batch.labels]):
            return self
        least = min(0.999, max(0.001, self.least))
        logs = (
            float(np.logaddexp(before, 0))
            + sum(_log_likelihood(b, least * fall) - _log_likelihood(b, least) for b in fresh)
            for before, fall in zip(self.logs or [-np.inf] * len(_FALLS), _FALLS, strict=True)
        )
        return Detector(self.least, tuple(logs))

    @property
    def value(self) -> float:
        return sum(exp(min(one, 700)) for one in self.logs) / len(_FALLS)


def alarm_at(checks_a_year: float) -> float:
    """For either of two classes."""
    return 2 * checks_a_year / ALPHA


def share_difference(now: Rate, before: Rate, tests_a_year: float) -> tuple[float, float]:
    """Newcombe's limits, at a level that allows for every test in a year."""
    from scipy.special import ndtri

    z = -float(ndtri(ALPHA / tests_a_year / 2))
    return minus(*(share(r.hits, r.total, z) for r in (now, before)))[1:]


def distance(now: Sequence[float], before: Sequence[float]) -> float:
    """Kolmogorov-Smirnov: the largest gap between two cumulative distributions."""
    points = np.concatenate([now, before])
    first, second = (np.searchsorted(np.sort(side), points, side="right") / len(side) for side in (now, before))
    return float(np.abs(first - second).max())


def distance_margin(sizes: Iterable[int], checks_a_year: float) -> float:
    return sum(sqrt(log(4 * checks_a_year / ALPHA) / (2 * size)) for size in sizes)


def odd_one_out(old_alone: int, new_alone: int) -> float:
    """The p-value that a judge has changed, from its old answer and two new ones to each trace.

    Where an unchanged judge's three answers differ, the old one is the odd one out a third of the time.
    """
    from scipy.special import bdtrc

    return float(bdtrc(old_alone - 1, old_alone + new_alone, 1 / 3)) if old_alone else 1.0


def _log_likelihood(batch: Batch, right: float) -> float:
    seen_wrong = batch.odds * (1 - right) / (batch.odds * (1 - right) + right)
    return batch.wrong * log(seen_wrong) + (batch.labels - batch.wrong) * log(1 - seen_wrong)
