"""The difference between two runs, from labels on both sides of the same tasks. It works on plain values."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from math import sqrt
from random import Random

import numpy as np

from judgeflow.analysis.sizing import Outlook, Part
from judgeflow.labels.choices import Seen, got_through
from judgeflow.schemas.rows import SampleRow
from judgeflow.stats.intervals import Interval, Z
from judgeflow.stats.paired import mean_change
from judgeflow.stats.planning import Stratum

_FEWEST_PAIRS, _AS_GOOD_AS_ALL = 10, 0.9
# So many pairs at +1, and as many at -1, are added to each stratum: a few that agree do not show that all do.
_PSEUDO_COUNT = 1 / 3
_USUAL_VARIANCE = 0.3


@dataclass(frozen=True)
class Pair:
    """A trial of one task from each run. `change` is the grader's, from -1 to 1, and 0 where it gave no answer.

    `counts_for` is below 1 where the task has several pairs. `arrived` is when the later of the two did.
    """

    a: str
    b: str
    task: str
    change: int
    is_identical: bool
    arrived: datetime
    counts_for: float = 1


@dataclass(frozen=True)
class Paired:
    interval: Interval | None
    labels: int
    outlook: Outlook
    skipped: int = 0


def pairs_in(sample: SampleRow) -> list[tuple[str, str]]:
    ids = [one.trace_id for one in sample.traces]
    return list(zip(ids[::2], ids[1::2], strict=True))


def undrawn_pairs(pairs: Sequence[Pair], samples: Sequence[SampleRow]) -> list[Pair]:
    drawn = {frozenset(ids) for sample in samples for ids in pairs_in(sample)}
    return [pair for pair in pairs if not pair.is_identical and frozenset((pair.a, pair.b)) not in drawn]


def shuffled(pairs: Sequence[Pair], seed: int) -> list[Pair]:
    """In a random order, of which any first part has each change in proportion."""
    chance, placed = Random(seed), []
    for change in (-1, 0, 1):
        own = sorted((pair for pair in pairs if pair.change == change), key=lambda pair: pair.a)
        chance.shuffle(own)
        placed += [((place + chance.random()) / len(own), pair) for place, pair in enumerate(own)]
    return [pair for _, pair in sorted(placed, key=lambda entry: entry[0])]


def paired_difference(
    pairs: Sequence[Pair], samples: Sequence[SampleRow], seen: Mapping[str, Seen], tuned_on: Collection[str] = ()
) -> Paired:
    """B minus A. `samples` are the draws of these pairs. With too few labels there is no interval."""

    def limits(pair: Pair) -> tuple[int, int]:
        """The least and the most that people's change could be."""
        a, b = ({"pass": (1, 1), "fail": (0, 0)}.get(_label(seen, one) or "", (0, 1)) for one in (pair.a, pair.b))
        is_known = a[0] == a[1] and b[0] == b[1]
        return (0, 0) if pair.is_identical and not is_known else (b[0] - a[1], b[1] - a[0])

    reached = _reached(pairs, samples, seen)
    drawn = {pair: limits(pair) for pair in reached if pair.a not in tuned_on and pair.b not in tuned_on}
    sampled = _from_a_sample(pairs, drawn, [sample.drawn_at for sample in samples], len(undrawn_pairs(pairs, samples)))
    differing = [limits(pair) for pair in pairs if not pair.is_identical]
    known = sum(low == high for low, high in differing)
    if known < _AS_GOOD_AS_ALL * len(differing):
        return sampled
    whole = _from_all(pairs, [limits(pair) for pair in pairs])
    if sampled.interval and known < len(differing) and sampled.interval.width < whole.width:
        return sampled
    return Paired(
        whole, 2 * known, sampled.outlook if known < len(differing) else Outlook([], 1), len(differing) - known
    )


def _label(seen: Mapping[str, Seen], trace_id: str) -> str | None:
    return seen[trace_id].label if trace_id in seen else None


def _reached(pairs: Sequence[Pair], samples: Sequence[SampleRow], seen: Mapping[str, Seen]) -> list[Pair]:
    """The drawn pairs that people have been through. One that had its labels already counts once its turn comes."""
    by_ids, found = {frozenset((pair.a, pair.b)): pair for pair in pairs if not pair.is_identical}, []
    for sample in samples:
        own = [
            pair for ids in pairs_in(sample) if (pair := by_ids.get(frozenset(ids))) and pair.arrived < sample.drawn_at
        ]
        asked = [
            place
            for place, pair in enumerate(own)
            if any(
                one not in seen or (seen[one].first_at or sample.drawn_at) >= sample.drawn_at
                for one in (pair.a, pair.b)
            )
        ]
        stops = [*asked, len(own)]
        for stretch in got_through([bool(_label(seen, own[n].a) and _label(seen, own[n].b)) for n in asked]):
            start = asked[stretch.start] if stretch.start else 0
            found += own[start : stops[stretch.stop]]
    return found


def _from_all(pairs: Sequence[Pair], limits: Sequence[tuple[int, int]]) -> Interval:
    """The few that lack a label are taken each way in turn."""

    def with_changes(changes: Sequence[float]) -> Interval:
        by_task: dict[str, float] = defaultdict(float)
        for pair, change in zip(pairs, changes, strict=True):
            by_task[pair.task] += pair.counts_for * change
        return mean_change(list(by_task.values()))

    likeliest = [min(high, max(low, pair.change)) for pair, (low, high) in zip(pairs, limits, strict=True)]
    worst, best = (with_changes([each[side] for each in limits]) for side in (0, 1))
    return Interval(with_changes(likeliest).value, worst.low, best.high)


def _from_a_sample(
    pairs: Sequence[Pair], drawn: Mapping[Pair, tuple[int, int]], draws: Sequence[datetime], room: int
) -> Paired:
    """Stratified by the grader's change, and by which draws came after the pair. Identical pairs differ by 0."""
    strata: dict[tuple[int, int], list[Pair]] = defaultdict(list)
    for pair in pairs:
        if not pair.is_identical:
            strata[sum(pair.arrived < moment for moment in draws), pair.change].append(pair)
    expected = dict.fromkeys((pair.task for pair in pairs), 0.0)
    differing = sum(map(len, strata.values()))
    parts, value, low, high, variance = [], 0.0, 0.0, 0.0, 0.0
    for (_, change), members in strata.items():
        share = sum(pair.counts_for for pair in members) / len(expected)
        own = _Changes.of({pair: drawn[pair] for pair in members if pair in drawn}, change)
        for pair in members:
            expected[pair.task] += pair.counts_for * own.value
        value, low, high = value + share * own.value, low + share * own.low, high + share * own.high
        variance += share**2 * own.variance / (own.labels + 2 * _PSEUDO_COUNT) if own.labels else 0
        # A pair takes two labels.
        parts.append(Part(Stratum(share, 2 * own.variance, 2 * own.labels, 2 * room * len(members) / differing)))
    floor = float(np.var(list(expected.values()))) / len(expected)
    known = sum(least == most for least, most in drawn.values())
    half = Z * sqrt(variance + floor)
    interval = Interval(value, max(-1.0, min(value, low - half)), min(1.0, max(value, high + half)))
    return Paired(interval if known >= _FEWEST_PAIRS else None, 2 * known, Outlook(parts, floor), len(drawn) - known)


@dataclass(frozen=True)
class _Changes:
    """`low` and `high` are its mean with the pseudo-counts, if skipped pairs went one way or the other."""

    value: float
    low: float
    high: float
    variance: float
    labels: float

    @classmethod
    def of(cls, drawn: Mapping[Pair, tuple[int, int]], change: int) -> "_Changes":
        known = {pair: least for pair, (least, most) in drawn.items() if least == most}
        if not known:
            return cls(change / 2, -1, 1, _USUAL_VARIANCE, 0)
        weights, changes = np.array([pair.counts_for for pair in known]), np.array(list(known.values()))
        mean = float(np.average(changes, weights=weights))
        by_task: Counter[str] = Counter()
        for pair, residual in zip(known, weights * (changes - mean), strict=True):
            by_task[pair.task] += residual
        spread = float(np.sum((weights * (changes - mean)) ** 2))
        effect = max(1.0, sum(total**2 for total in by_task.values()) / spread) if spread else 1.0
        labels = float(weights.sum() ** 2 / (weights**2).sum()) / effect
        kept = labels / (labels + 2 * _PSEUDO_COUNT)
        variance = kept * float(np.average(changes**2, weights=weights)) + 1 - kept - (kept * mean) ** 2
        low, high = np.average(list(drawn.values()), axis=0, weights=[pair.counts_for for pair in drawn])
        return cls(mean, kept * float(low), kept * float(high), variance, labels)
