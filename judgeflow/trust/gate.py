"""The gate: whether a grader agrees with people well enough, on enough labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Literal

from judgeflow.labels.items import rate_of
from judgeflow.schemas.config import Criterion, TrustPolicy, exactly
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.results import Condition, Gate
from judgeflow.schemas.rows import Item
from judgeflow.stats.agreement import Kappa, Rate
from judgeflow.stats.evidence import evidence_grade, labels_to_confirm

_OPPOSITE = {"pass": "fail", "fail": "pass"}


@dataclass(frozen=True)
class Decision:
    gate: Gate
    reason: Reason
    labels_needed: int = 0


class Comparison:
    """Labels against verdicts. The gate's figures count each error as a wrong answer."""

    def __init__(self, items: Sequence[Item], criterion: Criterion, policy: TrustPolicy, bias: Reason | None) -> None:
        self.bias = bias  # why these labels do not stand for the traffic
        self.items = items
        self.answered = [item for item in items if item.outcome is not None]
        self.policy = policy
        self.criterion = criterion
        both_name_categories = any(i.label_category for i in items) and any(i.category for i in items)
        self.on: Literal["outcome", "category"] = (
            "category" if criterion.categories and both_name_categories else "outcome"
        )

    @property
    def evidence(self) -> Literal["confirmed", "refuted", "inconclusive"]:
        return evidence_grade(list(self.rates.values()))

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
        return {
            "pass": (rate_of(self.items, "pass"), self.policy.min_tpr),
            "fail": (rate_of(self.items, "fail"), self.policy.min_tnr),
        }

    def conditions(self) -> list[Condition]:
        def condition(name: str, value: Fraction | None, threshold: float) -> Condition:
            met = value is not None and value >= exactly(threshold)
            return Condition(name=name, value=None if value is None else float(value), threshold=threshold, met=met)

        return [
            condition("tpr", rate_of(self.items, "pass").value, self.policy.min_tpr),
            condition("tnr", rate_of(self.items, "fail").value, self.policy.min_tnr),
            condition("kappa", self._strict_kappa().value, self.policy.min_kappa),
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
        if self.bias:
            return Decision("insufficient", self.bias)
        missed = [condition for condition in self.conditions() if not condition.met]
        if [condition.name for condition in missed] == ["kappa"] and self.uncategorised:
            return Decision("insufficient", Reason(Why.CATEGORIES_LACKING, labels=self.uncategorised))
        if missed:
            return Decision("fail", self._why_failed(missed))
        if short:
            return too_few_of_a_class
        if policy.require == "confirmed" and self.evidence != "confirmed":
            more = [labels_to_confirm(*rate) or 0 for rate in self.rates.values()]
            return Decision("insufficient", Reason(Why.RATES_UNCONFIRMED), sum(more))
        return Decision("pass", Reason(Why.RATES_MET, labels=total))

    def _strict_kappa(self) -> Kappa:
        weights = [item.weight for item in self.items]
        if self.on == "outcome":
            return Kappa.of(((item.label_outcome, _outcome_or_wrong(item)) for item in self.items), weights)
        # A category that is not known matches nothing, so a gap cannot raise kappa.
        pairs = map(self.classes, self.items)
        return Kappa.of(
            ((human or ("unknown", "label"), given or ("unknown", "verdict")) for human, given in pairs), weights
        )

    def _why_failed(self, missed: list[Condition]) -> Reason:
        return Reason(
            Why.BELOW_THRESHOLDS, missed=missed, kappa_on=self.on, errors=len(self.items) - len(self.answered)
        )


class PairComparison(Comparison):
    """Pairs have three classes and no positive one, so only kappa and the count of labels decide."""

    @cached_property
    def rates(self) -> dict[str, tuple[Rate, float]]:
        return {}

    @property
    def evidence(self) -> Literal["confirmed", "refuted", "inconclusive"]:
        low, high = self._strict_kappa().interval() or (-1, 1)
        if low >= self.policy.min_kappa:
            return "confirmed"
        return "refuted" if high < self.policy.min_kappa else "inconclusive"

    def conditions(self) -> list[Condition]:
        return [condition for condition in super().conditions() if condition.name in ("kappa", "labels")]

    def decide(self) -> Decision:
        total, least = len(self.items), self.policy.min_labels
        if total < least:
            reason = Reason(Why.TOO_FEW_LABELS, labels=total, least=least, needed=least - total, short={})
            return Decision("insufficient", reason, least - total)
        if len({item.label_outcome for item in self.items}) < 2:
            return Decision("insufficient", Reason(Why.PAIRS_ALL_ALIKE), 1)
        if missed := [condition for condition in self.conditions() if not condition.met]:
            return Decision("fail", self._why_failed(missed))
        if self.policy.require == "confirmed" and self.evidence != "confirmed":
            return Decision("insufficient", Reason(Why.KAPPA_UNCONFIRMED))
        return Decision("pass", Reason(Why.KAPPA_MET, labels=total))


def compare(items: Sequence[Item], criterion: Criterion, policy: TrustPolicy, bias: Reason | None = None) -> Comparison:
    return (PairComparison if criterion.pairwise else Comparison)(items, criterion, policy, bias)


def _outcome_or_wrong(item: Item) -> str:
    return item.outcome or _OPPOSITE.get(item.label_outcome, "no answer")
