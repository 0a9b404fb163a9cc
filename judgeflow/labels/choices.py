"""How each trace came before people, worked out from the samples and the first labels. It works on plain values."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from hashlib import md5

from judgeflow.labels.evidence import COMPARED, HAND_PICKED, Choice, Frame, Place
from judgeflow.schemas.decisions import Action, NextStep, Reason, Why
from judgeflow.schemas.rows import Drawn, SampleRow, SkipsRow

REVIEW = "review"  # the source of a label that was given in the review app
_LONGEST_SITTING = timedelta(hours=12)
_LONG_GAP = 20  # in a random order, so many hard traces do not come in a row


@dataclass(frozen=True)
class Seen:
    """A trace that has had a label, or was drawn. `first_at`, `sampling` and `source` are of its first label."""

    trace_id: str
    place: Place
    label: str | None = None
    labelled_at: datetime | None = None
    first_at: datetime | None = None
    sampling: str = HAND_PICKED
    source: str = ""


def in_order(sample: SampleRow) -> list[Drawn]:
    """The order to label in. It gives no verdict away, and any first part of it is a random sample too."""
    if sample.compares:
        return sample.traces
    return sorted(sample.traces, key=lambda one: md5(one.trace_id.encode(), usedforsecurity=False).hexdigest())


def got_through(are_labelled: Sequence[bool]) -> list[range]:
    """The stretches of a sample that people have been through. Unlabelled traces within one were skipped.

    Several people may each take a stretch. Where labels are few and far between, they came about some other way.
    """
    stretches: list[list[int]] = [[]]
    previous = -1
    for place in (place for place, is_labelled in enumerate(are_labelled) if is_labelled):
        if place - previous > _LONG_GAP:
            stretches.append([])
        stretches[-1].append(place)
        previous = place
    first, *later = stretches
    found = [range(first[-1] + 1 if first else 0)]
    if 2 * len(first) < len(found[0]):
        found = [range(are_labelled.index(False))]
    for places in later:
        stretch = range(places[0], places[-1] + 1)
        if len(places) >= _LONG_GAP and 2 * len(places) >= len(stretch):
            found.append(stretch)
    return found


def with_skips(seen: Mapping[str, Seen], skips: Sequence[SkipsRow]) -> dict[str, Seen]:
    """A trace that a drawn sheet left blank was chosen with that sheet, even if its label comes later."""
    found, imported = dict(seen), {one.first_at for one in seen.values()}
    # An import that was cut short may have stored its skips and no label.
    for sheet in (sheet for sheet in skips if sheet.sheet_at in imported):
        for one in filter(None, map(found.get, sheet.trace_ids)):
            if one.place.arrived < sheet.sheet_at <= (one.first_at or sheet.sheet_at):
                found[one.trace_id] = replace(one, first_at=sheet.sheet_at, sampling=sheet.sampling, source="")
    return found


def choices_of(
    seen: Mapping[str, Seen], samples: Sequence[SampleRow], skips: Sequence[SkipsRow] = ()
) -> dict[str, Choice]:
    """`samples` are oldest first. A trace that waits its turn in one has not been chosen yet."""
    seen = with_skips(seen, skips)
    choices: dict[str, Choice] = {}
    for sample in samples:
        for choice in _of_sample(sample, seen):
            choices.setdefault(choice.trace_id, choice)
    out_of_turn = {
        one.trace_id: sample.sample
        for sample in reversed(samples)
        for drawn in sample.traces
        if (one := seen.get(drawn.trace_id)) and one.first_at and sample.drawn_at <= one.first_at
    }
    others = [
        replace(one, sampling=HAND_PICKED) if one.trace_id in out_of_turn else one
        for one in seen.values()
        if one.first_at and one.trace_id not in choices
    ]
    for at, members in _sheets(others):
        frame = Frame(members[0].place.dataset, at)
        for one in members:
            choices[one.trace_id] = Choice(
                one.trace_id,
                one.place,
                one.first_at or at,
                one.sampling,
                frame,
                one.label,
                out_of_turn.get(one.trace_id),
                labelled_at=one.labelled_at,
            )
    return choices


def how_to_count(picked: Iterable[Choice]) -> Reason:
    """What would make most of these count as drawn, if anything would."""
    [((sampling, sample), _)] = Counter((choice.sampling, choice.sample) for choice in picked).most_common(1)
    if sampling == COMPARED:
        return Reason(Why.DRAWN_TO_COMPARE)
    if sample:
        return Reason(Why.LABELLED_OUT_OF_TURN, sample=sample, finish=NextStep(Action.REVIEW, subject=sample))
    return Reason(Why.DECLARE_RANDOM)


def still_wanted(sample: SampleRow, seen: Mapping[str, Seen]) -> list[str]:
    """Those of its traces that nobody has answered, in order."""
    return [one.trace_id for one in in_order(sample) if one.trace_id in seen and not seen[one.trace_id].first_at]


def _of_sample(sample: SampleRow, seen: Mapping[str, Seen]) -> Iterator[Choice]:
    """Without the traces that have since been forgotten or replaced, or that had a label already."""
    present = [
        (drawn, one)
        for drawn in in_order(sample)
        if (one := seen.get(drawn.trace_id))
        and one.place.arrived < sample.drawn_at <= (one.first_at or sample.drawn_at)
    ]
    only = (sample.only_column, sample.only_value or "") if sample.only_column else None
    by = None if sample.compares else sample.version
    frame = Frame(sample.dataset, sample.drawn_at, since=sample.since, until=sample.until, only=only, by=by)
    stretches = got_through([bool(one.label) for _, one in present])
    for drawn, one in (present[place] for stretch in stretches for place in stretch):
        yield Choice(
            one.trace_id,
            one.place,
            sample.drawn_at,
            sample.method,
            frame,
            one.label,
            sample.sample,
            1 if sample.method == COMPARED else drawn.probability,
            one.labelled_at,
        )


def _sheets(labels: Collection[Seen]) -> list[tuple[datetime, list[Seen]]]:
    """Each import's labels on one dataset, and each sitting's in the review app, with when it began."""
    began: dict[tuple[str, str], datetime] = {}
    sheets: dict[tuple[datetime, str, str], list[Seen]] = defaultdict(list)
    for at, _, one in sorted((one.first_at, one.trace_id, one) for one in labels if one.first_at):
        kind = (one.place.dataset, one.sampling)
        if one.source == REVIEW:
            start = began.get(kind)
            goes_on = start and one.place.arrived < start and at - start < _LONGEST_SITTING
            at = began[kind] = start if start and goes_on else at
        sheets[at, *kind].append(one)
    return [(key[0], members) for key, members in sheets.items()]
