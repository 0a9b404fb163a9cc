"""The gate: whether a grader agrees with people well enough, on enough labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import floor
from typing import Literal

from judgeflow.errors import counted
from judgeflow.schemas.config import Criterion, TrustPolicy, exactly
from judgeflow.schemas.results import Condition, Gate
from judgeflow.stats.agreement import Kappa, Rate
from judgeflow.stats.evidence import evidence_grade, labels_to_confirm
from judgeflow.labels.items import Item, rate_of

_OPPOSITE = {"pass": "fail", "fail": "pass"}


@dataclass(frozen=True)
class Decision:
    gate: Gate
    reason: str
    labels_needed: int = 0


class Comparison:
    """Labels against verdicts. The gate's figures count each error as a wrong answer."""

    def __init__(self, items: Sequence[Item], criterion: Criterion, policy: TrustPolicy, bias: str | None) -> None:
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
        wanted = " and ".join(f"{count:,} more that people {name}" for name, count in short.items())
        if total < policy.min_labels:
            reason = f"There {_are(total)}, and the gate needs {policy.min_labels}: {needed:,} more"
            return Decision("insufficient", f"{reason}, with at least {wanted}." if short else f"{reason}.", needed)
        too_few_of_a_class = Decision(
            "insufficient",
            f"People passed {have['pass']:,} and failed {have['fail']:,} of these traces, and the gate needs "
            f"{policy.min_per_class} of each: {wanted}.",
            needed,
        )
        if len(have) < 2:
            return too_few_of_a_class
        if self.bias:
            return Decision("insufficient", self.bias)
        missed = [condition for condition in self.conditions() if not condition.met]
        if [condition.name for condition in missed] == ["kappa"] and self.uncategorised:
            reason = f"Kappa is on categories, and {counted(self.uncategorised, 'label has', 'labels have')} none."
            return Decision("insufficient", f"{reason} Give them one.")
        if missed:
            return Decision("fail", self._why_failed(missed))
        if short:
            return too_few_of_a_class
        if policy.require == "confirmed" and self.evidence != "confirmed":
            more = [labels_to_confirm(*rate) or 0 for rate in self.rates.values()]
            reason = "The rates meet the thresholds, but the policy requires their lower bounds to, and they do not."
            return Decision("insufficient", reason, sum(more))
        return Decision("pass", f"TPR, TNR and kappa meet the thresholds on {total:,} labels.")

    def _strict_kappa(self) -> Kappa:
        weights = [item.weight for item in self.items]
        if self.on == "outcome":
            return Kappa.of(((item.label_outcome, _outcome_or_wrong(item)) for item in self.items), weights)
        # A category that is not known matches nothing, so a gap cannot raise kappa.
        pairs = map(self.classes, self.items)
        return Kappa.of(
            ((human or ("unknown", "label"), given or ("unknown", "verdict")) for human, given in pairs), weights
        )

    def _why_failed(self, missed: list[Condition]) -> str:
        names = {
            "tpr": "TPR",
            "tnr": "TNR",
            "kappa": f"kappa on {'categories' if self.on == 'category' else 'outcomes'}",
        }
        # Rounded down, so that a value below its threshold never prints as equal to it.
        parts = [
            f"{names[c.name]} {floor(round((c.value or 0) * 1000, 6)) / 1000:.3f} is below {c.threshold:g}"
            for c in missed
        ]
        errors = len(self.items) - len(self.answered)
        reason = " and ".join(parts) + (f", counting {counted(errors, 'error')} as wrong." if errors else ".")
        return reason[0].upper() + reason[1:]


class PairComparison(Comparison):
    """Pairs have three classes and no positive one, so only kappa and the count of labels decide."""

    @cached_property
    def rates(self) -> dict[str, tuple[Rate, float]]:
        return {}

    @property
    def evidence(self) -> Literal["confirmed", "refuted", "inconclusive"]:
        low, high = self._strict_kappa().interval() or (-1, 1)
        return (
            "confirmed"
            if low >= self.policy.min_kappa
            else "refuted"
            if high < self.policy.min_kappa
            else "inconclusive"
        )

    def conditions(self) -> list[Condition]:
        return [condition for condition in super().conditions() if condition.name in ("kappa", "labels")]

    def decide(self) -> Decision:
        total, least = len(self.items), self.policy.min_labels
        if total < least:
            reason = f"There {_are(total)}, and the gate needs {least}: {least - total:,} more."
            return Decision("insufficient", reason, least - total)
        if len({item.label_outcome for item in self.items}) < 2:
            return Decision("insufficient", "People gave every pair the same answer, so kappa says nothing.", 1)
        if missed := [condition for condition in self.conditions() if not condition.met]:
            return Decision("fail", self._why_failed(missed))
        if self.policy.require == "confirmed" and self.evidence != "confirmed":
            return Decision("insufficient", "Kappa meets the threshold, but the policy requires its lower bound to.")
        return Decision("pass", f"Kappa meets the threshold on {total:,} labels.")


def compare(items: Sequence[Item], criterion: Criterion, policy: TrustPolicy, bias: str | None = None) -> Comparison:
    return (PairComparison if criterion.pairwise else Comparison)(items, criterion, policy, bias)


def _outcome_or_wrong(item: Item) -> str:
    return item.outcome or _OPPOSITE.get(item.label_outcome, "no answer")


def _are(labels: int) -> str:
    return f"{'is' if labels == 1 else 'are'} {counted(labels, 'label')}"
