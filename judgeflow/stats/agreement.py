"""Agreement between a grader and people. Values are fractions, so that 17/20 meets 0.85 exactly."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, repeat

from judgeflow.stats.intervals import clopper_pearson, wilson


@dataclass(frozen=True)
class Rate:
    """Hits out of a total. Zero out of zero has no value: it is missing evidence.

    Where they were sampled unequally, a hit stands for `odds` times as many traces as a miss.
    """

    hits: float
    total: float
    odds: Fraction = Fraction(1)

    @classmethod
    def weighted(cls, hits: Sequence[float], misses: Sequence[float], usual: tuple[float, float] = (0, 0)) -> "Rate":
        """From each one's weight. `usual` is what a hit, and a miss, could have weighed.

        Many light misses do not show that there is no heavy one, so they count as fewer of the usual weight.
        """
        (hit_count, hit_weight), (miss_count, miss_weight) = _pooled(hits, usual[0]), _pooled(misses, usual[1])
        return cls(hit_count, hit_count + miss_count, hit_weight / miss_weight)

    @property
    def value(self) -> Fraction | None:
        hits, misses = self.odds * Fraction(self.hits), Fraction(self.total - self.hits)
        return hits / (hits + misses) if self.total else None

    @property
    def worth(self) -> float:
        """As so many drawn at the rate at which misses were. Hits that were sought out show few misses."""
        return min(self.total, float(self.odds) * self.hits + self.total - self.hits)

    def reweighted(self, share: float) -> float:
        """A share of the sample as a share of the traces behind it."""
        return share if self.odds == 1 else self.odds * share / (self.odds * share + 1 - share)

    def bounds(self, alpha: float = 0.025) -> tuple[float, float]:
        low, high = clopper_pearson(self.hits, self.total, alpha)
        return self.reweighted(low), self.reweighted(high)

    def interval(self) -> tuple[float, float] | None:
        return self.bounds() if self.total else None


def usual_weight(weights: Sequence[float]) -> float:
    """Unequal weights are worth their sum over this many equal ones (Kish)."""
    if len(set(weights)) < 2:
        return weights[0] if weights else 1
    return sum(weight**2 for weight in weights) / sum(weights)


def _pooled(weights: Sequence[float], usual: float) -> tuple[float, Fraction]:
    """As so many of equal weight. Doing this across the grader's passes and fails together covers as little as 25%."""
    unit = max(usual_weight(weights), usual) if weights else usual or 1
    count = len(weights) if set(weights) <= {unit} else sum(weights) / unit
    return count, Fraction(unit)


@dataclass(frozen=True)
class Confusion:
    """Counts against human labels: `fp` is a run that people failed and the grader passed."""

    tp: int
    fn: int
    fp: int
    tn: int

    @classmethod
    def of(cls, pairs: Iterable[tuple[bool, bool]]) -> "Confusion":
        """Count (people passed it, the grader passed it) pairs."""
        seen = Counter(pairs)
        return cls(tp=seen[True, True], fn=seen[True, False], fp=seen[False, True], tn=seen[False, False])

    @property
    def n(self) -> int:
        return self.tp + self.fn + self.fp + self.tn

    @property
    def tpr(self) -> Rate:
        return Rate(self.tp, self.tp + self.fn)

    @property
    def tnr(self) -> Rate:
        return Rate(self.tn, self.tn + self.fp)


@dataclass(frozen=True)
class Kappa:
    """Cohen's kappa over any classes. It has no value when chance agreement is 1."""

    agreed: Rate
    chance: Fraction

    @classmethod
    def of(cls, pairs: Iterable[tuple[Hashable, Hashable]], weights: Iterable[float] = ()) -> "Kappa":
        first: dict[Hashable, Fraction] = defaultdict(Fraction)
        second: dict[Hashable, Fraction] = defaultdict(Fraction)
        by_agreement: dict[bool, list[float]] = {True: [], False: []}
        for ((a, b), weight), count in Counter(zip(pairs, chain(weights, repeat(1)), strict=False)).items():
            first[a] += count * Fraction(weight)
            second[b] += count * Fraction(weight)
            by_agreement[a == b] += [weight] * count
        matches = sum(mass * second[name] for name, mass in first.items())
        chance = Fraction(matches) / sum(first.values()) ** 2 if first else Fraction(1)
        usual = usual_weight(list(chain(*by_agreement.values())))
        return cls(Rate.weighted(by_agreement[True], by_agreement[False], (usual, usual)), chance)

    @property
    def value(self) -> Fraction | None:
        if self.agreed.value is None or self.chance == 1:
            return None
        return (self.agreed.value - self.chance) / (1 - self.chance)

    def interval(self) -> tuple[float, float] | None:
        """Wilson limits of the observed agreement, mapped to kappa's scale.

        The usual asymptotic interval is too narrow at a few dozen labels.
        """
        if self.value is None:
            return None
        chance = float(self.chance)
        limits = map(self.agreed.reweighted, wilson(self.agreed.hits, self.agreed.total))
        low, high = ((limit - chance) / (1 - chance) for limit in limits)
        return max(-1.0, low), high


def krippendorff_alpha(units: Iterable[Sequence[Hashable]]) -> Fraction | None:
    """For nominal answers, from those that each unit was given. It has no value if they are all the same."""
    pairable = [Counter(answers) for answers in units if len(answers) > 1]

    def disagreement(answers: Counter[Hashable]) -> Fraction:
        return Fraction(answers.total() ** 2 - sum(count**2 for count in answers.values()), answers.total() - 1)

    expected = disagreement(sum(pairable, Counter())) if pairable else 0
    return 1 - sum(map(disagreement, pairable), Fraction()) / expected if expected else None
