"""Labels that speak against a grader on one part of the traffic, and that pooling with the rest would hide."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from judgeflow.labels.evidence import Choice, draw_weights
from judgeflow.labels.items import Tasks, is_right, weighted
from judgeflow.labels.weights import Footing
from judgeflow.schemas.config import Criterion, TrustPolicy
from judgeflow.schemas.rows import Item
from judgeflow.trust.gate import Comparison, compare

_LATEST_DRAWS = 6
_NEWEST_SHARES = (1 / 8, 1 / 4, 1 / 2)


@dataclass(frozen=True)
class Doubt:
    """Labels on one dataset that refute a grader. `since` is the time of the earliest of their traces."""

    dataset: str
    since: datetime
    items: Sequence[Item]
    choices: Sequence[Choice]
    is_drawn: bool

    @property
    def wrong(self) -> int:
        return sum(not is_right(item) for item in self.items)


@dataclass(frozen=True)
class Doubter:
    """`tasks` is only called once a part looks bad, since repeats of a task can only soften that."""

    choices: Mapping[str, Choice]
    criterion: Criterion
    policy: TrustPolicy
    tasks: Callable[[], Tasks]

    def among_drawn(self, items: Sequence[Item]) -> Doubt | None:
        drawn = self._answered(items, drawn=True)
        parts = [part for own in self._by_dataset(drawn) for part in self._latest_parts(own)]
        return next((self._doubt(part, True) for part in parts if self._refutes(part, len(parts))), None)

    def as_a_whole(self, items: Sequence[Item]) -> Doubt | None:
        """Of the drawn ones among labels on one dataset."""
        drawn = self._answered(items, drawn=True)
        return self._doubt(drawn, True) if drawn and self._refutes(drawn, 1) else None

    def among_picked(self, items: Sequence[Item], can_be_sampled: Callable[[Doubt], bool]) -> Doubt | None:
        """Unless a sample of the same traffic has since shown that the grader keeps its thresholds."""
        drawn = self._answered(items, drawn=True)
        for own in self._by_dataset(self._answered(items, drawn=False)):
            for part in _distinct([*self._each_sheet(own), *self._latest_parts(own)]):
                if self._refutes(part, 1) and not self._is_settled(self._doubt(part, False), drawn, can_be_sampled):
                    return self._doubt(part, False)
        return None

    def _answered(self, items: Sequence[Item], *, drawn: bool) -> list[Item]:
        """An outage is not the grader's mistake."""
        own = [choice for choice in self.choices.values() if choice.shows_error_rates == drawn]
        return weighted((item for item in items if item.outcome), draw_weights(own))

    def _by_dataset(self, items: Sequence[Item]) -> list[list[Item]]:
        return self._grouped(items, lambda choice: choice.place.dataset)

    def _each_sheet(self, items: Sequence[Item]) -> list[list[Item]]:
        return self._grouped(items, lambda choice: choice.frame)

    def _grouped(self, items: Sequence[Item], key: Callable[[Choice], object]) -> list[list[Item]]:
        groups = defaultdict(list)
        for item in items:
            groups[key(self.choices[item.trace_id])].append(item)
        return list(groups.values())

    def _latest_parts(self, items: Sequence[Item]) -> list[list[Item]]:
        """The labels chosen since each recent draw, those on traces that arrived since it, the newest, and all."""
        dataset = self.choices[items[0].trace_id].place.dataset
        draws = {choice.frame.arrived_before for choice in self.choices.values() if choice.place.dataset == dataset}

        def parts() -> Iterator[list[Item]]:
            for moment in sorted(draws, reverse=True)[:_LATEST_DRAWS]:
                yield [item for item in items if self.choices[item.trace_id].place.arrived >= moment]
                yield [item for item in items if self.choices[item.trace_id].at >= moment]
            times = sorted(self.choices[item.trace_id].place.time for item in items)
            for share in _NEWEST_SHARES:
                start = times[int((1 - share) * len(times))]
                yield [item for item in items if self.choices[item.trace_id].place.time >= start]

        return _distinct([*parts(), list(items)])

    def _compared(self, items: Sequence[Item], tasks: Tasks) -> Comparison:
        return compare(items, self.criterion, self.policy, Footing(tasks=tasks))

    def _refutes(self, items: Sequence[Item], chances: int) -> bool:
        return self._compared(items, {}).is_refuted(chances) and self._compared(items, self.tasks()).is_refuted(chances)

    def _doubt(self, items: Sequence[Item], is_drawn: bool) -> Doubt:
        choices = [self.choices[item.trace_id] for item in items]
        return Doubt(choices[0].place.dataset, min(choice.place.time for choice in choices), items, choices, is_drawn)

    def _is_settled(self, doubt: Doubt, drawn: Sequence[Item], can_be_sampled: Callable[[Doubt], bool]) -> bool:
        raised_at = max(self.choices[item.trace_id].at for item in doubt.items)
        later = [item for item in drawn if self.choices[item.trace_id].at > raised_at]
        places = {item.trace_id: self.choices[item.trace_id].place for item in later}
        alike = [
            i for i in later if places[i.trace_id].dataset == doubt.dataset and places[i.trace_id].time >= doubt.since
        ]
        # A dataset of nothing but bug reports has no other traces, so any traffic must do.
        if later and not alike and not can_be_sampled(doubt):
            alike = later
        return self._compared(alike, {}).meets_thresholds()


def _distinct(parts: Sequence[list[Item]]) -> list[list[Item]]:
    return list({frozenset(item.trace_id for item in part): part for part in parts if part}.values())
