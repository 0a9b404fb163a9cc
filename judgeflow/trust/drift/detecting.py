"""Feeding fresh labels to the detectors, and finding the traffic that an alarm is about. It works on plain values."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from math import log

from judgeflow.labels.evidence import Choice, Place, draw_weights
from judgeflow.labels.items import Tasks, effective_rate, is_right, weighted
from judgeflow.schemas.config import TrustPolicy
from judgeflow.schemas.rows import Item
from judgeflow.stats.drift import Batch, Detector, alarm_at


@dataclass(frozen=True)
class Detectors:
    """One for each class of label. `draws` counts their updates."""

    by_class: Mapping[str, Detector]
    draws: int = 0

    @classmethod
    def of(cls, policy: TrustPolicy, logs: Mapping[str, Sequence[float]], draws: int = 0) -> "Detectors":
        least = policy.least_by_class
        return cls({name: Detector(least[name], tuple(logs.get(name, ()))) for name in least}, draws)

    @property
    def value(self) -> float:
        return max(detector.value for detector in self.by_class.values())

    def limit(self, checks_a_year: int) -> float:
        return alarm_at(max(checks_a_year, self.draws))

    def after(self, items: Sequence[Item], choices: Mapping[str, Choice], tasks: Tasks) -> "Detectors":
        """A draw at a time, oldest first, so that good labels from before cannot outweigh the bad ones of now."""
        by_draw = defaultdict(list)
        for item in weighted(items, draw_weights(choices[item.trace_id] for item in items)):
            by_draw[choices[item.trace_id].frame].append(item)
        by_class = dict(self.by_class)
        for frame in sorted(by_draw, key=lambda frame: frame.arrived_before):
            for name, detector in by_class.items():
                rate = effective_rate(by_draw[frame], name, tasks)
                by_class[name] = detector.after([Batch(rate.total, rate.total - rate.hits, float(rate.odds))])
        return Detectors(by_class, self.draws + len(by_draw))


def where_it_errs(
    items: Sequence[Item], choices: Mapping[str, Choice], policy: TrustPolicy
) -> tuple[datetime, datetime]:
    """The time and the arrival from which on the labels speak most against a grader."""
    least = policy.least_by_class

    def against(item: Item) -> float:
        """The log of the odds that a rate is a third below its threshold, and not at it."""
        right = min(0.999, max(0.001, least[item.label_outcome]))
        return log(2 / 3) if is_right(item) else log((1 - right * 2 / 3) / (1 - right))

    def latest(label: str, axis: Callable[[Place], datetime]) -> tuple[float, list[Place]]:
        newest_first = sorted(items, key=lambda item: axis(choices[item.trace_id].place), reverse=True)
        best, total, places = (-float("inf"), 0), 0.0, []
        for _, group in groupby(newest_first, key=lambda item: axis(choices[item.trace_id].place)):
            for item in group:
                total += against(item) if item.label_outcome == label else 0
                places.append(choices[item.trace_id].place)
            best = (total, len(places)) if total > best[0] else best
        return best[0], places[: best[1]]

    axes: list[Callable[[Place], datetime]] = [lambda place: place.time, lambda place: place.arrived]
    _, places = max((latest(label, axis) for label in least for axis in axes), key=lambda found: found[0])
    return min(place.time for place in places), min(place.arrived for place in places)
