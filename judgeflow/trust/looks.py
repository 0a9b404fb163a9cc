"""Counting looks at each test label. Try enough versions, or try often enough, and one passes by luck."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from judgeflow.labels.looked_at import looked_at
from judgeflow.schemas.rows import Item
from judgeflow.store.snapshot import Snapshot


@dataclass(frozen=True)
class Look:
    """A stored calibration, with the test traces that it used."""

    version: str
    split: str
    gate: str
    traces: frozenset[str]


class Looks:
    """A look is a version's certificate, or its `--split all`. It is a new one each time that it has new labels.

    Too few labels decide nothing, so the look goes on until it has enough.
    """

    def __init__(self, earlier: Iterable[Look], version: str, split: str) -> None:
        """`earlier` are oldest first."""
        self.earlier, self._own = list(earlier), (version, split)
        self._last: dict[tuple[str, str], tuple[int, Look]] = {}
        self._seen: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._at_trace: dict[str, list[int]] = defaultdict(list)
        for place, look in enumerate(self.earlier):
            whose = (look.version, look.split)
            number = self._last[whose][0] if self._goes_on(whose, look.traces) else place
            self._last[whose] = number, look
            self._seen[whose] |= look.traces
            for trace_id in look.traces:
                if number not in self._at_trace[trace_id]:
                    self._at_trace[trace_id].append(number)

    def number(self, traces: Collection[str]) -> int:
        """Names the look that a calibration on these test traces would be."""
        return self._last[self._own][0] if self._goes_on(self._own, traces) else len(self.earlier)

    def place(self, trace_id: str, number: int) -> int:
        """Which look at this trace's label that one is, from 1."""
        return [*self._at_trace[trace_id], number].index(number) + 1

    def total(self, trace_id: str, number: int) -> int:
        return len({*self._at_trace[trace_id], number})

    def with_fewer(self, traces: Collection[str]) -> list[Look]:
        """The certificates, of any version, that used some of these traces and not all."""
        present = set(traces)
        return [one for one in self.earlier if one.split == "test" and set() < present & one.traces < present]

    def _goes_on(self, whose: tuple[str, str], traces: Collection[str]) -> bool:
        if whose not in self._last:
            return False
        return self._last[whose][1].gate == "insufficient" or self._seen[whose].issuperset(traces)


def read_looks(snapshot: Snapshot, criterion: str, rule: str, items: Sequence[Item]) -> list[Look]:
    labels = {item.trace_id: item.label_outcome for item in items}
    calibrations = groupby(
        looked_at(snapshot, criterion, rule, labels, only_test=True),
        lambda look: (look.calibration_id, look.version, look.split, look.gate),
    )
    return [Look(*whose[1:], frozenset(look.trace_id for look in looks)) for whose, looks in calibrations]
