"""The gate: whether a grader agrees with people well enough, on enough labels."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import compress
from math import ceil
from typing import Literal

from judgeflow.labels.items import as_estimate, effective_rate, is_right, rate_of, repeats_effect
from judgeflow.labels.weights import Footing, worth_of_classes
from judgeflow.schemas.config import Criterion, TrustPolicy, exactly
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.results import Condition, Gate
from judgeflow.schemas.rows import Item
from judgeflow.stats.agreement import Kappa, Rate
from judgeflow.stats.evidence import EvidenceGrade, confirms, labels_to_confirm, refutes

_OPPOSITE = {"pass": "fail", "fail": "pass"}
_FEW_SKIPS = 0.05


@dataclass(frozen=True)
class Decision:
    gate: Gate
    reason: Reason
    labels_needed: int = 0


@dataclass(frozen=True)
class Past:
    """What is known beside these labels. Asking again as labels arrive must not let a grader pass by luck."""

    asked_before: bool = False
    failed_before: bool = False
    refuted_on_a_part: Reason | None = None
    counts_as_asking: bool = False
    cannot_confirm: bool = False


class Comparison:
    """Labels against verdicts. The gate's figures count each error as a wrong answer."""

    def __init__(
        self, items: Sequence[Item], criterion: Criterion, policy: TrustPolicy, footing: Footing, past: Past
    ) -> None:
        self.items, self.criterion, self.policy, self.footing, self.past = items, criterion, policy, footing, past
        self.answered = [item for item in items if item.outcome is not None]
        both_name_categories = any(i.label_category for i in items) and any(i.category for i in items)
        self.on: Literal["outcome", "category"] = (
            "category" if criterion.categories and both_name_categories else "outcome"
        )

    @cached_property
    def evidence(self) -> EvidenceGrade:
        if self.is_refuted():
            return "refuted"
        if self.footing.problem or self.footing.is_partial or self.past.refuted_on_a_part or self.past.cannot_confirm:
            return "inconclusive"
        return "confirmed" if self._is_confirmed() else "inconclusive"

    def is_refuted(self, chances: int = 1) -> bool:
        return any(refutes(rate, threshold, chances) for rate, threshold in self.rates.values())

    def meets_thresholds(self) -> bool:
        """On the rates alone, with enough of each class."""
        has_enough = min(worth_of_classes(self.items).values()) >= self.policy.min_per_class
        return has_enough and all(condition.met for condition in self.conditions() if condition.name in ("tpr", "tnr"))

    def classes(self, item: Item) -> tuple[str | None, str | None]:
        """What people and the grader said, in the terms that kappa is on. None where that is not known."""
        if self.on == "outcome":
            return item.label_outcome, item.outcome
        return (
            item.label_category or self.criterion.only_category(item.label_outcome),
            item.category or self.criterion.only_category(item.outcome or ""),
        )

    @property
    def uncategorised(self) -> int:
        return sum(self.classes(item)[0] is None for item in self.items)

    @cached_property
    def rates(self) -> dict[str, tuple[Rate, float]]:
        """The gate's rate and threshold for each human class."""
        thresholds = self.policy.least_by_class
        return {name: (effective_rate(self.items, name, self.footing.tasks), thresholds[name]) for name in thresholds}

    def to_confirm(self) -> dict[str, int | None]:
        """How many more labels of each class would confirm the rates seen."""
        found = {}
        # A certificate on more labels is a second try, which takes stronger evidence.
        asked_before = self.past.asked_before or (self.past.counts_as_asking and self.evidence != "confirmed")
        for name, (rate, threshold) in self.rates.items():
            more = labels_to_confirm(rate, threshold, asked_before=asked_before)
            found[name] = more and ceil(more * sum(item.label_outcome == name for item in self.items) / rate.total)
        return found

    def conditions(self) -> list[Condition]:
        def condition(name: str, value: Fraction | None, threshold: float) -> Condition:
            met = value is not None and value >= exactly(threshold)
            return Condition(name=name, value=None if value is None else float(value), threshold=threshold, met=met)

        return [
            condition("tpr", rate_of(self.items, "pass").value, self.policy.min_tpr),
            condition("tnr", rate_of(self.items, "fail").value, self.policy.min_tnr),
            condition("kappa", self.kappa(self.items).value, self.policy.min_kappa),
            condition("labels", Fraction(len(self.items)), self.policy.min_labels),
        ]

    def decide(self) -> Decision:
        policy, total = self.policy, len(self.items)
        have = Counter(item.label_outcome for item in self.items)
        short = {name: policy.min_per_class - have[name] for name in _OPPOSITE if have[name] < policy.min_per_class}
        needed = max(policy.min_labels - total, sum(short.values()))
        if total < policy.min_labels:
            reason = Reason(Why.TOO_FEW_LABELS, labels=total, least=policy.min_labels, needed=needed, short=short)
            return Decision("insufficient", reason, needed)
        reason = Reason(
            Why.TOO_FEW_OF_A_CLASS, passes=have["pass"], fails=have["fail"], least=policy.min_per_class, short=short
        )
        too_few_of_a_class = Decision("insufficient", reason, needed)
        if len(have) < 2:
            return too_few_of_a_class
        if self.footing.problem:
            return Decision("insufficient", self.footing.problem)
        if failure := self._failure():
            return failure
        if short:
            return too_few_of_a_class
        met = Decision("pass", Reason(Why.RATES_MET, labels=total))
        return self._too_few_chances() or self._too_many_skips() or self._unconfirmed() or met

    def kappa(self, items: Sequence[Item]) -> Kappa:
        pairs, weights = self.kappa_terms(items)
        return Kappa.of(compress(pairs, weights), filter(None, weights))

    def kappa_terms(self, items: Sequence[Item]) -> tuple[list[tuple[Hashable, Hashable]], list[float]]:
        """For each item, what people and the grader said, and what that weighs.

        A label with no category says only pass or fail, and is not held against a grader that says the same. The
        labels that agree on that outcome and do have a category stand in for it, so a gap cannot flatter either.
        """
        if self.on == "outcome":
            return [(item.label_outcome, _outcome_or_wrong(item)) for item in items], [item.weight for item in items]
        agreeing: Counter[tuple[str, bool]] = Counter()
        for item in filter(is_right, items):
            agreeing[item.label_outcome, self.classes(item)[0] is not None] += Fraction(item.weight)  # type: ignore[assignment]
        pairs: list[tuple[Hashable, Hashable]] = []
        weights = []
        for item in items:
            human, given = self.classes(item)
            named, unnamed = (agreeing[item.label_outcome, has_one] for has_one in (True, False))
            is_stood_in_for = is_right(item) and human is None and named
            if is_right(item) and human is None:
                human = given = given or item.label_outcome
            pairs.append((human or ("unknown", "label"), given or ("unknown", "verdict")))
            stands_for = float((named + unnamed) / named if is_right(item) and named else 1)
            weights.append(0 if is_stood_in_for else item.weight * stands_for)
        return pairs, weights

    def _failure(self) -> Decision | None:
        if missed := [condition for condition in self.conditions() if not condition.met]:
            errors = len(self.items) - len(self.answered)
            return Decision("fail", Reason(Why.BELOW_THRESHOLDS, missed=missed, kappa_on=self.on, errors=errors))
        return Decision("fail", self.past.refuted_on_a_part) if self.past.refuted_on_a_part else None

    def _too_few_chances(self) -> Decision | None:
        """A grader's own catches, sought out by verdict, do not show how many it misses."""
        least = self.policy.min_per_class
        for name, worth in worth_of_classes(self.items).items():
            if worth < least:
                weight = sum(item.weight for item in self.items if item.label_outcome == name)
                share = weight / sum(item.weight for item in self.items)
                reason = Reason(Why.TOO_FEW_CHANCES, label=name, worth=worth, least=least)
                return Decision("insufficient", reason, ceil((least - worth) / share))
        return None

    def _too_many_skips(self) -> Decision | None:
        could_fail = any(
            float(rate.value or 0) * self._unskipped(name) < threshold for name, (rate, threshold) in self.rates.items()
        )
        if self.footing.skipped_share > _FEW_SKIPS and could_fail:
            return Decision("insufficient", Reason(Why.SKIPS_COULD_OVERTURN, traces=self.footing.skipped))
        return None

    def _unskipped(self, name: str) -> float:
        """What a class's rate is multiplied by, if every skipped trace is one of that class and is a miss."""
        skipped = self.footing.skipped_share
        own = sum(item.weight for item in self.items if item.label_outcome == name)
        labelled = (1 - skipped) * own / sum(item.weight for item in self.items) if own else 0
        return labelled / (labelled + skipped) if skipped else 1

    def _is_confirmed(self) -> bool:
        for name, (rate, threshold) in self.rates.items():
            kept = self._unskipped(name)
            if threshold > kept or not confirms(rate, threshold / (kept or 1), asked_before=self.past.asked_before):
                return False
        return True

    def _unconfirmed(self) -> Decision | None:
        if self.evidence == "confirmed" or not (self.policy.require == "confirmed" or self.past.failed_before):
            return None
        if self.footing.is_partial:
            return Decision("insufficient", Reason(Why.PICKED_CANNOT_CONFIRM), self.policy.min_labels)
        needed = sum(more or 0 for more in self.to_confirm().values())
        if self.past.failed_before:
            return Decision("insufficient", Reason(Why.FAILED_ON_FEWER), needed)
        return Decision("insufficient", Reason(Why.RATES_UNCONFIRMED if self.rates else Why.KAPPA_UNCONFIRMED), needed)


class PairComparison(Comparison):
    """Pairs have three classes and no positive one, so only kappa and the count of labels decide."""

    @cached_property
    def rates(self) -> dict[str, tuple[Rate, float]]:
        return {}

    def is_refuted(self, chances: int = 1) -> bool:
        high = self._kappa_limits(chances)[1]
        return high is not None and high < self.policy.min_kappa

    def meets_thresholds(self) -> bool:
        return all(condition.met for condition in self.conditions())

    def conditions(self) -> list[Condition]:
        return [condition for condition in super().conditions() if condition.name in ("kappa", "labels")]

    def decide(self) -> Decision:
        total, least = len(self.items), self.policy.min_labels
        if total < least:
            reason = Reason(Why.TOO_FEW_LABELS, labels=total, least=least, needed=least - total, short={})
            return Decision("insufficient", reason, least - total)
        if len({item.label_outcome for item in self.items}) < 2:
            return Decision("insufficient", Reason(Why.PAIRS_ALL_ALIKE), 1)
        return self._failure() or self._unconfirmed() or Decision("pass", Reason(Why.KAPPA_MET, labels=total))

    def _is_confirmed(self) -> bool:
        low = self._kappa_limits(2 if self.past.asked_before else 1)[0]
        return low is not None and low * (1 - self.footing.skipped_share) >= self.policy.min_kappa

    def _kappa_limits(self, chances: int) -> tuple[float | None, float | None]:
        """Counting the labels for half as much widens the limits as if for some ten chances."""
        effect = repeats_effect(self.items, self.footing.tasks) * min(chances, 2)
        kappa = as_estimate(self.kappa(self.items), effect)
        return kappa.low, kappa.high


def compare(
    items: Sequence[Item],
    criterion: Criterion,
    policy: TrustPolicy,
    footing: Footing | None = None,
    past: Past | None = None,
) -> Comparison:
    kind = PairComparison if criterion.pairwise else Comparison
    return kind(items, criterion, policy, footing or Footing(), past or Past())


def _outcome_or_wrong(item: Item) -> str:
    return item.outcome or _OPPOSITE.get(item.label_outcome, "no answer")
