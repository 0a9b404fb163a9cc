"""Holding a pass rate or a difference against a release's limit. It works on plain values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Literal

from judgeflow.analysis.correcting import Corrected
from judgeflow.analysis.pairs import Paired
from judgeflow.analysis.sizing import Outlook
from judgeflow.labels.error_rates import ErrorRates
from judgeflow.schemas.decisions import Action, Draw, NextStep, Reason, Why
from judgeflow.stats.intervals import Interval, minus
from judgeflow.stats.pass_rate import limits_of
from judgeflow.stats.planning import stretched, z_at_look

Outcome = Literal["pass", "fail", "inconclusive"]

TOO_CLOSE = 0.005
# A sample that would just decide if the value held does so only half the time. This makes it about seven in ten.
_EXTRA_STANDARD_ERRORS = 0.5
_FEWEST_TO_ASK_FOR, _MOST_TO_ASK_FOR = 20, 1000


@dataclass(frozen=True)
class Differences:
    """B minus A, in two ways: `assumed` takes the grader to err alike on both runs, and `labelled` does not.

    The labels are `paired` if they are on both sides of the same tasks, and `partial` if they leave a run uncovered.
    """

    assumed: Interval | None
    labelled: Interval | None = None
    labels: int = 0
    are_paired: bool = False
    are_partial: bool = False
    errors_differ: bool = False

    @property
    def is_refuted(self) -> bool:
        """Whether labels show that the grader does not err alike on both."""
        own, assumed = self.labelled, self.assumed
        return self.errors_differ or bool(own and assumed and (own.high < assumed.low or assumed.high < own.low))

    @property
    def is_doubted(self) -> bool:
        """Whether labels speak against equal errors, which takes less than to refute them."""
        own, assumed = self.labelled, self.assumed
        return self.errors_differ or bool(own and assumed and not own.low <= assumed.value <= own.high)

    @property
    def rests_on_labels(self) -> bool:
        return self.is_doubted or bool(self.labelled and not self.are_partial)

    @property
    def best(self) -> Interval | None:
        return self.labelled if self.rests_on_labels else self.assumed


@dataclass(frozen=True)
class Held:
    outcome: Outcome
    interval: Interval | None
    rests_on_labels: bool


def differences_from(
    assumed: Interval | None,
    on_each: Sequence[Corrected],
    own_rates: Sequence[ErrorRates | None],
    certified: ErrorRates | None,
    paired: Paired | None,
) -> Differences:
    """The narrower of what paired labels and each run's own labels say. A run with none is taken to be as certified."""
    (a, b), (first, second) = on_each, (rates or certified for rates in own_rates)
    differ = bool(first and second and any(own_rates) and _errors_differ(first, second))
    found = Differences(assumed, errors_differ=differ)
    is_partial = a.is_assumed or b.is_assumed
    if a.interval and b.interval and (any(own_rates) or not is_partial):
        labels = sum(side.labels for side in on_each if not side.is_assumed or side.method == "post-stratified")
        found = replace(found, labelled=minus(b.interval, a.interval), labels=labels, are_partial=is_partial)
    if (
        paired
        and paired.interval
        and (not found.labelled or is_partial or paired.interval.width < found.labelled.width)
    ):
        return Differences(assumed, paired.interval, paired.labels, are_paired=True, errors_differ=differ)
    return found


def _errors_differ(first: ErrorRates, second: ErrorRates) -> bool:
    gaps = (
        minus(limits_of(one), limits_of(other))
        for one, other in ((first.tpr, second.tpr), (first.tnr, second.tnr))
        if one.total and other.total
    )
    return any(not gap.low <= 0 <= gap.high for gap in gaps)


def against_limit(found: Interval | None, limit: float) -> Outcome:
    if found and found.low >= limit:
        return "pass"
    return "fail" if found and found.high < limit else "inconclusive"


def look_number(earlier: Sequence[int], labels: int) -> int:
    """From how many labels it had each time that it was asked before. With no new label it is no new look."""
    return list(dict.fromkeys([*earlier, labels])).index(labels) + 1


def hold_rate(found: Interval | None, least: float, labels: int, look: int) -> Held:
    wide = found and stretched(found, z_at_look(look, labels), 0)
    return Held(against_limit(wide, least), wide, labels > 0)


def hold_difference(found: Differences, limit: float, look: int, *, may_assume: bool) -> Held:
    """The runs' own labels come first. Where they neither tell nor object, equal errors are assumed."""
    own = found.labelled and stretched(found.labelled, z_at_look(look, found.labels), -1)
    by_labels = Held(against_limit(own, limit), own, True)
    by_assuming = Held(against_limit(found.assumed, limit) if may_assume else "inconclusive", found.assumed, False)
    if not found.rests_on_labels:
        return by_assuming
    if own is None or by_labels.outcome != "inconclusive" or found.are_paired or found.is_doubted:
        return by_labels
    return by_assuming if by_assuming.outcome == ("pass" if own.value >= limit else "fail") else by_labels


def to_settle(
    outlook: Outlook, gap: float, look: int, labels: int, *, by_verdict: bool = False
) -> tuple[Draw | None, bool]:
    """The cheapest sample that would clear this gap between the value and the limit, and whether it is likely to.

    With no trace left to draw there is none. `look` is the look that would follow it.
    """
    if not outlook.room:
        return None, False
    draw = outlook.cheapest(gap / (z_at_look(look, 2 * labels + 100) + _EXTRA_STANDARD_ERRORS), by_verdict=by_verdict)
    if draw is None or draw.size > _MOST_TO_ASK_FOR:
        size = min(outlook.room, _MOST_TO_ASK_FOR, max(2 * labels, 200))
        return replace(draw, size=size) if draw else Draw(size), False
    return replace(draw, size=min(outlook.room, max(draw.size, _FEWEST_TO_ASK_FOR))), True


def what_to_expect(step: NextStep | None, is_enough: bool) -> list[Reason]:
    if step is None:
        return []
    if step.action is Action.REVIEW:
        return [Reason(Why.SAMPLE_WAITS, sample=step.subject)]
    if is_enough:
        return [Reason(Why.MORE_WOULD_DECIDE, more=step.draw.size, unit="labels")]
    return [Reason(Why.MAY_NOT_SETTLE)]


def more_to_decide(found: Interval, limit: float, size: int) -> int | None:
    """How many more than `size` tasks or traces would decide, if the value held."""
    if abs(found.value - limit) <= TOO_CLOSE:
        return None
    reach = found.value - found.low if found.value > limit else found.high - found.value
    return ceil(size * ((reach / (found.value - limit)) ** 2 - 1))
