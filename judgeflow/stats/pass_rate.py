"""The pass rate that people would give, from a judge's verdicts and some labels."""

from dataclasses import dataclass
from math import hypot, sqrt

from judgeflow.stats.agreement import Confusion, Rate
from judgeflow.stats.intervals import Interval, Z, jeffreys, mean_of

_LABELS_THAT_SHOW_CHANCE = 5
_NO_BETTER_THAN_CHANCE = "On these labels it is no better than chance, so its verdicts say nothing of the pass rate."
NOTHING = Rate(0, 0)


class Unanswerable(Exception):
    """The data cannot give a number. The message says why."""


@dataclass(frozen=True)
class Known:
    """The share of a stratum whose labels stand for themselves, and the passes among them."""

    share: float = 0
    passes: Rate = NOTHING


@dataclass(frozen=True)
class PostStratified:
    """For labels drawn from the traces themselves, at random or by verdict. Limits are combined by MOVER.

    `verdicts` is passes among answered traces, and `errors` is errors among all. Each `among` is human passes among
    the drawn traces that the judge passed, failed and gave no answer on. They speak for what is not `known`.
    """

    verdicts: Rate
    among_passes: Rate
    among_fails: Rate
    errors: Rate = NOTHING
    among_errors: Rate = NOTHING
    known: tuple[Known, ...] = (Known(),) * 3

    def interval(self) -> Interval:
        passes, fails, errors = (
            mean_of([(known.share, limits_of(known.passes)), (1 - known.share, limits_of(drawn))])
            for known, drawn in zip(self.known, (self.among_passes, self.among_fails, self.among_errors), strict=True)
        )
        answered = _mix(limits_of(self.verdicts), passes, fails)
        return _mix(limits_of(self.errors), errors, answered) if self.errors.hits else answered


def check_better_than_chance(counts: Confusion) -> None:
    has_enough = min(counts.tpr.total, counts.tnr.total) >= _LABELS_THAT_SHOW_CHANCE
    if has_enough and counts.tp * counts.tn <= counts.fp * counts.fn:
        raise Unanswerable(_NO_BETTER_THAN_CHANCE)


@dataclass(frozen=True)
class RoganGladen:
    """For labels on other traces, with Lang and Reiczigel's interval. The judge's error rates must carry over."""

    verdicts: Rate
    tpr: Rate
    tnr: Rate

    def interval(self) -> Interval:
        if self.tpr.value is None or self.tnr.value is None:
            lacking = "passed" if self.tpr.value is None else "failed"
            raise Unanswerable(f"It has no verdict on a run that people {lacking}, so its error rate is not known.")
        (s, v1), (t, v0) = _smoothed(self.tpr), _smoothed(self.tnr)
        power = s + t - 1
        if power <= 0 or self.tpr.value + self.tnr.value <= 1:
            raise Unanswerable(_NO_BETTER_THAN_CHANCE)
        total = self.verdicts.total + Z**2
        p = (self.verdicts.hits + Z**2 / 2) / total
        c = (p + t - 1) / power
        centre = c + 2 * Z**2 * (c * v1 - (1 - c) * v0)
        half = Z * sqrt(p * (1 - p) / total + c**2 * v1 + (1 - c) ** 2 * v0) / power
        low, high = _clipped(centre - half), _clipped(centre + half)
        if low == high:
            raise Unanswerable("Its error rates on the labels cannot give these verdicts, so they do not carry over.")
        value = _clipped(
            float(((self.verdicts.value or 0) + self.tnr.value - 1) / (self.tpr.value + self.tnr.value - 1))
        )
        return Interval(value, min(low, value), max(high, value))


def widened(answered: Interval, errors: Rate) -> Interval:
    """Far enough to hold whether every trace with an error would have passed, or failed."""
    share = float(errors.value or 0)
    return Interval(answered.value, answered.low * (1 - share), answered.high * (1 - share) + share)


def unblurred(difference: Interval, tpr: Rate, tnr: Rate) -> Interval | None:
    """A judge shrinks a true difference of pass rates by TPR + TNR - 1, which is itself uncertain."""
    power = float((tpr.value or 0) + (tnr.value or 0) - 1)
    doubt = Z * sqrt(_smoothed(tpr)[1] + _smoothed(tnr)[1])
    if power <= doubt:
        return None
    value = difference.value / power
    further, nearer = (abs(value) * doubt / (power + sign * doubt) for sign in (-1, 1))
    down, up = (further, nearer) if value < 0 else (nearer, further)
    low = value - hypot((difference.value - difference.low) / power, down)
    high = value + hypot((difference.high - difference.value) / power, up)
    return Interval(*(max(-1.0, min(1.0, one)) for one in (value, low, high)))


def _mix(share: Interval, first: Interval, second: Interval) -> Interval:
    w, gap = share.value, first.value - second.value
    value = w * first.value + (1 - w) * second.value
    down, up = (w - share.low, share.high - w)[:: 1 if gap >= 0 else -1]
    return Interval(
        value,
        _clipped(value - hypot(w * (first.value - first.low), (1 - w) * (second.value - second.low), gap * down)),
        _clipped(value + hypot(w * (first.high - first.value), (1 - w) * (second.high - second.value), gap * up)),
    )


def limits_of(rate: Rate) -> Interval:
    return Interval(*map(rate.reweighted, jeffreys(rate.hits, rate.total)))


def _smoothed(rate: Rate) -> tuple[float, float]:
    """The rate with a hit and a miss added, and its variance."""
    raw = (rate.hits + 1) / (rate.total + 2)
    value = rate.reweighted(raw)
    return value, (value * (1 - value)) ** 2 / (raw * (1 - raw)) / (rate.total + 2)


def _clipped(value: float) -> float:
    return max(0.0, min(1.0, value))
