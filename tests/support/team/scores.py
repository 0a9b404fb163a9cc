"""How often the answers in some histories were right, and how often they were withheld, marked or wide."""

from dataclasses import dataclass
from statistics import fmean


def _mean(values):
    values = list(values)
    return fmean(values) if values else float("nan")


@dataclass(frozen=True)
class Intervals:
    """`coverage` and `width` are of those that carry no mark."""

    asked: int
    refused: float
    marked: float
    coverage: float
    width: float

    @classmethod
    def of(cls, records, kind=None):
        asked = [one for record in records for one in record.intervals if kind in (None, one[0])]
        plain = [(limits, truth) for _, limits, is_marked, truth in asked if limits and not is_marked]
        return cls(
            len(asked),
            _mean(limits is None for _, limits, _, _ in asked),
            _mean(bool(limits and is_marked) for _, limits, is_marked, _ in asked),
            _mean(low - 1e-6 <= truth <= high + 1e-6 for (low, high), truth in plain),
            _mean(high - low for (low, high), _ in plain),
        )


@dataclass(frozen=True)
class Gates:
    """The shares are among gates whose judge was trusted: of the runs beyond their limit, and of those within it."""

    asked: int
    untrusted: float
    wrong_passes: float
    unmarked_wrong_passes: float
    right_passes: float
    undecided: float

    @classmethod
    def of(cls, records):
        asked = [one for record in records for one in record.gates]
        held = [one for one in asked if one[0] != "untrusted"]
        return cls(
            len(asked),
            1 - len(held) / len(asked),
            _mean(outcome == "pass" for outcome, _, is_beyond in held if is_beyond),
            _mean(outcome == "pass" and not is_marked for outcome, is_marked, is_beyond in held if is_beyond),
            _mean(outcome == "pass" for outcome, _, is_beyond in held if not is_beyond),
            _mean(outcome == "inconclusive" for outcome, _, _ in held),
        )


@dataclass(frozen=True)
class Certificates:
    asked: int
    confirmed: int
    wrongly_confirmed: int

    @classmethod
    def of(cls, records):
        asked = [one for record in records for one in record.certificates]
        confirmed = [is_below for evidence, is_below in asked if evidence == "confirmed"]
        return cls(len(asked), len(confirmed), sum(confirmed))
