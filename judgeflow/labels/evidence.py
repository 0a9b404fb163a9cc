"""Which labels stand for a population of traces, with what weights, and what they do not cover.

A label stands only for the traces that it could have been drawn from, and one that was hand-picked stands for itself.
Certificates, estimates, drift checks and gates all ask this module. It works on plain values.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cache
from itertools import groupby
from typing import NamedTuple

RANDOM, BY_VERDICT, BY_LABEL, HAND_PICKED, COMPARED = "random", "by-verdict", "by-label", "handpicked", "compare"

INSTANT = timedelta(microseconds=1)


@dataclass(frozen=True)
class Place:
    """All that tells one trace from another here. Traces with the same place are counted together.

    `traits` has what samples were drawn by: a grader's version with its verdict, or a column with its value.
    `verdict` is that of the grader in question. `counts_for` is below 1 for one of several trials of a task.
    """

    dataset: str
    arrived: datetime
    time: datetime
    traits: frozenset[tuple[str, str]] = frozenset()
    verdict: str | None = None
    counts_for: float = 1

    def trait(self, name: str) -> str | None:
        return dict(self.traits).get(name)


Traffic = Counter[Place]


@dataclass(frozen=True)
class Frame:
    """The traces that one sample or sheet could have held. `by` is the version whose verdicts it was drawn by.

    Only `sample` records its window. A sheet that is spread unevenly has a frame for each `part` of the traces.
    """

    dataset: str
    arrived_before: datetime
    arrived_since: datetime | None = None
    since: datetime | None = None
    until: datetime | None = None
    only: tuple[str, str] | None = None
    by: str | None = None
    part: "Frame | None" = None

    @property
    def narrowed_to(self) -> tuple[str, str] | None:
        """The column and the value that all of its traces have, if any."""
        return self.part.only if self.part else self.only

    def reaches(self, place: Place) -> bool:
        return (
            place.dataset == self.dataset
            and (self.arrived_since or place.arrived) <= place.arrived < self.arrived_before
            and (self.since is None or self.since <= place.time)
            and (self.until is None or place.time < self.until)
            and (self.only is None or self.only in place.traits)
            and (self.by is None or place.trait(self.by) is not None)
            and (self.part is None or self.part.reaches(place))
        )


@dataclass(frozen=True)
class Choice:
    """A trace that was put before people: when and how it was first chosen, and its label today.

    With no `label` it was skipped, or people are tied on it. `probability` matters only within a draw by verdict.
    """

    trace_id: str
    place: Place
    at: datetime
    sampling: str
    frame: Frame
    label: str | None
    sample: str | None = None
    probability: float = 1
    labelled_at: datetime | None = None

    @property
    def is_drawn(self) -> bool:
        """By a chance that is known."""
        return self.sampling == RANDOM or (self.sampling == BY_VERDICT and self.frame.by is not None)

    @property
    def shows_error_rates(self) -> bool:
        """Labels chosen by their outcome give no pass rate, but each class is still a random sample."""
        return self.is_drawn or self.sampling == BY_LABEL

    def for_itself(self) -> "Choice":
        return replace(self, sampling=HAND_PICKED)


@dataclass(frozen=True)
class Weight:
    """How many traces a label stands for: itself, in the part `own`, and `drawn` of those that it was drawn among."""

    choice: Choice
    own: float
    drawn: float = 0
    cell: int = 0  # labels of one cell had the same chances of being drawn

    @property
    def total(self) -> float:
        return self.own + self.drawn


@dataclass(frozen=True)
class Region:
    """Traces that the same draws could have reached, and the labels that stand for them."""

    traffic: Traffic = field(default_factory=Counter)
    weights: list[Weight] = field(default_factory=list)

    @property
    def labels_drawn(self) -> int:
        return sum(1 for weight in self.weights if weight.drawn and weight.choice.label)


@dataclass(frozen=True)
class Cover:
    """`unreached` is what no draw could have reached, and `missed` what a draw could have, but did not.

    In those two, each label stands for itself and nothing stands for the rest.
    """

    regions: list[Region]
    unreached: Region
    missed: Region

    @property
    def weights(self) -> list[Weight]:
        return [weight for region in [*self.regions, self.unreached, self.missed] for weight in region.weights]


class _Cell(NamedTuple):
    frames: frozenset[Frame]
    verdicts_drawn_by: frozenset[tuple[str, str]]


def stand_for(traffic: Traffic, choices: Sequence[Choice]) -> Cover:
    """`traffic` counts a population, and `choices` are those of its traces that were put before people."""
    frames = {choice.frame for choice in choices if choice.is_drawn and choice.label}
    cells: dict[_Cell, Traffic] = defaultdict(Counter)
    chosen: dict[_Cell, list[Choice]] = defaultdict(list)

    @cache
    def cell_of(place: Place) -> _Cell:
        reaching = frozenset(frame for frame in frames if frame.reaches(place))
        drawn_by = {frame.by for frame in reaching}
        return _Cell(reaching, frozenset(trait for trait in place.traits if trait[0] in drawn_by))

    for place, count in traffic.items():
        cells[cell_of(place)][place] = count
    for choice in choices:
        cell = cell_of(choice.place)
        chosen[cell].append(choice if choice.frame in cell.frames else choice.for_itself())

    regions: dict[frozenset[Frame], Region] = defaultdict(Region)
    unreached, missed = Region(), Region()
    for number, cell in enumerate(dict.fromkeys([*cells, *chosen])):
        if any(choice.is_drawn and choice.label for choice in chosen[cell]):
            region, weights = regions[cell.frames], _weights(cells[cell].total(), chosen[cell], number)
        else:
            region = missed if cell.frames else unreached
            weights = [Weight(choice, 1, cell=number) for choice in chosen[cell] if choice.label]
        region.traffic.update(cells[cell])
        region.weights.extend(weights)
    return Cover(list(regions.values()), unreached, missed)


def _weights(traces: float, choices: Sequence[Choice], cell: int) -> list[Weight]:
    """Des Raj's ordered estimator. Each draw gives a total: the labels known before it, and its own for the rest.

    Those totals are averaged by their sizes, so it holds whatever was picked before or after a draw.
    """
    in_order = sorted(choices, key=lambda choice: (choice.at, choice.is_drawn))
    all_drawn = to_come = sum(choice.is_drawn for choice in choices)
    free, weights = max(traces, len(choices)), []
    # Draws with no picking in between are one draw.
    for is_drawn, group in groupby(in_order, key=lambda choice: choice.is_drawn):
        members = list(group)
        stands_for = 0.0
        if is_drawn:
            to_come, stands_for = to_come - len(members), free / all_drawn
        weights += [Weight(choice, to_come / all_drawn, stands_for, cell) for choice in members]
        free -= len(members)
    return weights


def draw_weights(choices: Iterable[Choice]) -> dict[str, float]:
    """Weights that undo each draw by verdict and leave every label worth 1 on average. They need no traffic."""
    by_frame = defaultdict(list)
    for choice in choices:
        by_frame[choice.frame, choice.sampling].append(choice)
    weights: dict[str, float] = {}
    for members in by_frame.values():
        mean = sum(1 / choice.probability for choice in members) / len(members)
        weights |= {choice.trace_id: round(1 / choice.probability / mean, 9) for choice in members}
    return weights
