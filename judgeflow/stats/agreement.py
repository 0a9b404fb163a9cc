"""Agreement between a grader and people. Values are fractions, so that 17/20 meets 0.85 exactly."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from fractions import Fraction

from judgeflow.stats.intervals import clopper_pearson, wilson


@dataclass(frozen=True)
class Rate:
    """Hits out of a total. Zero out of zero has no value: it is missing evidence."""

    hits: int
    total: int

    @property
    def value(self) -> Fraction | None:
        return Fraction(self.hits, self.total) if self.total else None

    def interval(self) -> tuple[float, float] | None:
        return clopper_pearson(self.hits, self.total) if self.total else None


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

    @property
    def precision(self) -> Rate:
        return Rate(self.tp, self.tp + self.fp)

    @property
    def accuracy(self) -> Rate:
        return Rate(self.tp + self.tn, self.n)


@dataclass(frozen=True)
class Kappa:
    """Cohen's kappa over any classes. It has no value when chance agreement is 1."""

    agreed: Rate
    chance: Fraction

    @classmethod
    def of(cls, pairs: Iterable[tuple[Hashable, Hashable]]) -> "Kappa":
        rated = list(pairs)
        first, second = Counter(a for a, _ in rated), Counter(b for _, b in rated)
        matches = sum(count * second[name] for name, count in first.items())
        chance = Fraction(matches, len(rated) ** 2) if rated else Fraction(1)
        return cls(Rate(sum(a == b for a, b in rated), len(rated)), chance)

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
        low, high = ((limit - chance) / (1 - chance) for limit in wilson(self.agreed.hits, self.agreed.total))
        return max(-1.0, low), high
