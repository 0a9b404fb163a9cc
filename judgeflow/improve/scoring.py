"""Whether one set of verdicts is better than another on the same labels. It works on plain values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from judgeflow.analysis.runs import stated
from judgeflow.labels.items import as_estimate, is_right
from judgeflow.schemas.config import Criterion, TrustPolicy
from judgeflow.schemas.results import Condition, HeldOut, MeasureChange
from judgeflow.schemas.rows import Item
from judgeflow.stats.intervals import Interval
from judgeflow.stats.resampling import Weights, kappas, reweightings, shares
from judgeflow.trust.gate import compare
from judgeflow.trust.insight import fixed_and_broken

_CLASS_OF = {"tpr": "pass", "tnr": "fail"}
_OTHER = {"pass": "fail", "fail": "pass", "1": "2", "2": "1", "tie": "1"}


@dataclass(frozen=True)
class Scorer:
    """Two lists of items must be on the same traces, in the same order. `groups` has each trace's group."""

    criterion: Criterion
    policy: TrustPolicy
    groups: Mapping[str, str]

    def measures(self, items: Sequence[Item]) -> list[Condition]:
        """Those of the gate that these labels can give."""
        conditions = compare(items, self.criterion, self.policy).conditions()
        return [one for one in conditions if one.name != "labels" and one.value is not None]

    def headroom(self, items: Sequence[Item]) -> dict[str, float]:
        """How far each measure is above its threshold."""
        return {one.name: (one.value or 0) - one.threshold for one in self.measures(items)}

    def merit(self, items: Sequence[Item]) -> tuple[float, float]:
        """Higher is better: the weakest measure, and between equals all of them."""
        headroom = self.headroom(items).values()
        return round(min(headroom, default=0), 9), round(sum(headroom), 9)

    def mistakes(self, items: Sequence[Item]) -> list[Item]:
        """Wrong outcomes and, where kappa is on them, wrong categories."""
        classes = compare(items, self.criterion, self.policy).classes
        return [item for item in items if not is_right(item) or classes(item)[0] not in (None, classes(item)[1])]

    def hurting_the_weakest(self, items: Sequence[Item]) -> list[Item]:
        headroom = self.headroom(items)
        weakest = min(headroom, key=headroom.__getitem__, default="kappa")
        if label := _CLASS_OF.get(weakest):
            return [item for item in items if item.label_outcome == label and not is_right(item)]
        return self.mistakes(items)

    def shows_gain(self, held_out: HeldOut, after: Sequence[Item]) -> bool:
        """Among many guessers, one is lucky. So it must also be surely better than guessing."""
        kappa = as_estimate(compare(after, self.criterion, self.policy).kappa(after))
        return (held_out.gain.low or 0) > 0 and (kappa.low or 0) > 0

    def held_out(self, before: Sequence[Item], after: Sequence[Item], tries: int = 1) -> HeldOut:
        """The interval is 95% at the first try on these labels, and so much wider at later ones that all the tries
        together claim a gain that is not there less than 5% of the time.
        """
        then, now = ({one.name: one for one in self.measures(items)} for items in (before, after))
        fixed, broken = fixed_and_broken(before, after)
        return HeldOut(
            labels=len(before),
            measures=[
                MeasureChange(name=name, threshold=one.threshold, before=one.value, after=now[name].value)
                for name, one in then.items()
                if name in now
            ],
            wrong_before=count_wrong(before),
            wrong_after=count_wrong(after),
            fixed=fixed,
            broken=broken,
            gain=stated(self._gain(before, after, 0.025 / tries**2) if has_two_classes(before) else None),
        )

    def most_loss(self, before: Sequence[Item], after: Sequence[Item]) -> float:
        """A one-sided 95% bound on the rise in the share of wrong answers."""
        weights, then, now = self._reweighted(before, after)
        changes = [is_right(old) - is_right(new) for old, new in zip(then, now, strict=True)]
        return float(np.quantile(shares(weights, changes, [item.weight for item in then]), 0.95))

    def _gain(self, before: Sequence[Item], after: Sequence[Item], alpha: float) -> Interval:
        weights, then, now = self._reweighted(before, after)
        low, high = np.quantile(self._weakest(weights, now) - self._weakest(weights, then), [alpha, 1 - alpha])
        value = self.merit(after)[0] - self.merit(before)[0]
        return Interval(value, min(value, float(low)), max(value, float(high)))

    def _reweighted(self, before: Sequence[Item], after: Sequence[Item]) -> tuple[Weights, list[Item], list[Item]]:
        """With two imagined labels of each class: one that was fixed, and one that was broken."""
        labels = sorted({item.label_outcome for item in before})
        right = [Item(label_outcome=label, outcome=label) for label in labels]
        wrong = [Item(label_outcome=label, outcome=_OTHER[label]) for label in labels]
        weights = reweightings([self.groups[item.trace_id] for item in before], 2 * len(labels))
        return weights, [*before, *wrong, *right], [*after, *right, *wrong]

    def _weakest(self, weights: Weights, items: Sequence[Item]) -> Weights:
        headroom = []
        for measure in self.measures(items):
            if label := _CLASS_OF.get(measure.name):
                sizes = [item.weight * (item.label_outcome == label) for item in items]
                values = shares(weights, list(map(is_right, items)), sizes)
            else:
                values = kappas(weights, *compare(items, self.criterion, self.policy).kappa_terms(items))
            headroom.append(values - measure.threshold)
        return np.asarray(np.min(headroom, axis=0))


def count_wrong(items: Sequence[Item]) -> int:
    return sum(not is_right(item) for item in items)


def has_two_classes(items: Sequence[Item]) -> bool:
    return len({item.label_outcome for item in items}) > 1
