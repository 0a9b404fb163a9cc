"""What a sheet that is said to be drawn was really drawn from. It works on plain values.

People call a sheet random when it has one week's traces or one system's, or so many of each. A sheet that is spread
over its dataset as no random draw would be is cut into parts, and each part stands for its own traces.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from math import inf, log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from judgeflow.labels.evidence import INSTANT, RANDOM, Choice, Frame

Numbers = NDArray[np.int64]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# A random draw misses a part, or is lopsided in it, about this seldom. There are more ways to be lopsided.
_SURPRISE_IF_MISSED, _SURPRISE_IF_LOPSIDED = log(1e3), log(1e5)


class CodedColumn(NamedTuple):
    """Each trace's value, as its place in `values`."""

    values: Sequence[str]
    codes: Numbers


@dataclass(frozen=True)
class Listing:
    """A dataset's traces, with their moments as `microseconds`. `rows` says where those in sheets stand."""

    arrived: Numbers
    time: Numbers
    rows: Mapping[str, int]
    columns: Mapping[str, CodedColumn] = field(default_factory=dict)


@dataclass(frozen=True)
class _Division:
    """`surprise` is above 0 if chance cannot explain it. `of_row` gives each trace's place in `parts`."""

    surprise: float
    parts: Sequence[Frame]
    of_row: Numbers


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // INSTANT


def in_sheets(choices: Mapping[str, Choice]) -> list[Choice]:
    return [choice for choice in choices.values() if choice.is_drawn and choice.sample is None]


def with_parts(choices: Mapping[str, Choice], listings: Mapping[str, Listing]) -> dict[str, Choice]:
    """`listings` has each dataset that has a sheet."""
    sheets, found = defaultdict(list), dict(choices)
    for choice in in_sheets(choices):
        sheets[choice.frame, choice.sampling].append(choice)
    for (frame, sampling), members in sheets.items():
        listing, whole = listings[frame.dataset], Frame(frame.dataset, frame.arrived_before)
        by_row = {listing.rows[choice.trace_id]: choice for choice in members}
        drawn = np.array(list(by_row))
        inside = np.union1d(np.flatnonzero(listing.arrived < microseconds(frame.arrived_before)), drawn)
        # A draw by verdict is lopsided wherever the verdicts are.
        divider = _Divider(listing, _SURPRISE_IF_LOPSIDED if sampling == RANDOM else inf)
        for part, rows in divider.parts(whole, inside, drawn):
            narrowed = frame if part == whole else replace(frame, part=part)
            found |= {by_row[row].trace_id: replace(by_row[row], frame=narrowed) for row in rows}
    return found


@dataclass(frozen=True)
class _Divider:
    """Divides a sheet into parts. `inside` are the rows of a part, and `drawn` those of them that the sheet has."""

    listing: Listing
    surprise_if_lopsided: float

    def parts(self, part: Frame, inside: Numbers, drawn: Numbers) -> Iterator[tuple[Frame, Numbers]]:
        divisions = [self._by_moment(part, inside, drawn, on_arrival=on_arrival) for on_arrival in (True, False)]
        if part.only is None:
            divisions += [self._by_value(part, inside, drawn, name) for name in self.listing.columns]
        best = max(divisions, key=lambda division: division.surprise)
        if best.surprise <= 0:
            yield part, drawn
            return
        for place in np.unique(best.of_row[drawn]):
            yield from self.parts(best.parts[place], *(rows[best.of_row[rows] == place] for rows in (inside, drawn)))

    def _by_moment(self, part: Frame, inside: Numbers, drawn: Numbers, *, on_arrival: bool) -> _Division:
        moments = self.listing.arrived if on_arrival else self.listing.time
        cuts = np.union1d(moments[drawn], moments[drawn] + 1)
        traces, labels = (np.searchsorted(np.sort(moments[rows]), cuts) for rows in (inside, drawn))
        is_missed = (labels == 0) | (labels == len(drawn))
        surprises = _surprise(labels, len(drawn), traces / len(inside)) - self._expected(is_missed)
        cut = int(cuts[surprises.argmax()])
        at = _EPOCH + cut * INSTANT
        if on_arrival:
            halves = [replace(part, arrived_before=at), replace(part, arrived_since=at)]
        else:
            halves = [replace(part, until=at), replace(part, since=at)]
        return _Division(surprises.max(), halves, np.where(moments < cut, 0, 1))

    def _by_value(self, part: Frame, inside: Numbers, drawn: Numbers, name: str) -> _Division:
        values, codes = self.listing.columns[name]
        traces, labels = (np.bincount(codes[rows], minlength=len(values)) for rows in (inside, drawn))
        is_missed = (labels == 0) | (labels == len(drawn))
        surprises = _surprise(labels, len(drawn), traces / len(inside)) - self._expected(is_missed)
        parts = [replace(part, only=(name, value)) for value in values]
        return _Division(surprises.max() - log(len(values)), parts, codes)

    def _expected(self, is_missed: NDArray[np.bool_]) -> NDArray[np.float64]:
        return np.where(is_missed, _SURPRISE_IF_MISSED, self.surprise_if_lopsided)


def _surprise(labels: Numbers, size: int, shares: NDArray[np.float64]) -> NDArray[np.float64]:
    """Minus the log of Chernoff's bound on the chance that a draw of this size has so many in a part, or so few."""
    seen, shares = np.clip(labels / size, 1e-12, 1 - 1e-12), np.clip(shares, 1e-12, 1 - 1e-12)
    found: NDArray[np.float64] = size * (seen * np.log(seen / shares) + (1 - seen) * np.log((1 - seen) / (1 - shares)))
    return found
