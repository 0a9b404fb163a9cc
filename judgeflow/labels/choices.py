"""How each trace came before people, worked out from the samples and the first labels. It works on plain values."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from hashlib import md5

from judgeflow.labels.evidence import COMPARED, HAND_PICKED, INSTANT, Choice, Frame, Place
from judgeflow.schemas.rows import Drawn, SampleRow

REVIEW = "review"  # the source of a label that was given in the review app
_LONGEST_SITTING = timedelta(hours=12)


@dataclass(frozen=True)
class Seen:
    """A trace that has had a label, or is in a sample. `first_at`, `sampling` and `source` are of its first label."""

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


def got_through(are_labelled: Sequence[bool]) -> int:
    """How much of a sample people have been through, in its order. Unlabelled traces before that were skipped.

    If most would then be skipped, the few labels came about some other way, and only an unbroken start counts.
    """
    last = max((place + 1 for place, is_labelled in enumerate(are_labelled) if is_labelled), default=0)
    return last if 2 * sum(are_labelled) >= last else are_labelled.index(False)


def choices_of(seen: Mapping[str, Seen], samples: Sequence[SampleRow]) -> dict[str, Choice]:
    """`samples` are oldest first. A trace that waits its turn in one has not been chosen yet."""
    choices: dict[str, Choice] = {}
    for sample in samples:
        for choice in _of_sample(sample, seen):
            choices.setdefault(choice.trace_id, choice)
    in_samples = {one.trace_id: sample.drawn_at for sample in reversed(samples) for one in sample.traces}
    others = [one for one in seen.values() if one.first_at and one.trace_id not in choices]
    for at, members in _sheets(others, in_samples):
        sampling, places = _sampling(members[0], in_samples), [one.place for one in members]
        frame = Frame(places[0].dataset, at, span=_span(places))
        for one in members:
            choices[one.trace_id] = Choice(
                one.trace_id, one.place, one.first_at or at, sampling, frame, one.label, labelled_at=one.labelled_at
            )
    return choices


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
    for drawn, one in present[: got_through([bool(one.label) for _, one in present])]:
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


def _sampling(one: Seen, in_samples: Mapping[str, datetime]) -> str:
    """A label that is tied to a sample, and was given out of its turn, was picked."""
    was_drawn_first = one.first_at and one.trace_id in in_samples and in_samples[one.trace_id] <= one.first_at
    return HAND_PICKED if was_drawn_first else one.sampling


def _sheets(labels: Collection[Seen], in_samples: Mapping[str, datetime]) -> list[tuple[datetime, list[Seen]]]:
    """Each import's labels on one dataset, and each sitting's in the review app, with when it began."""
    began: dict[tuple[str, str], datetime] = {}
    sheets: dict[tuple[datetime, str, str], list[Seen]] = defaultdict(list)
    for at, _, one in sorted((one.first_at, one.trace_id, one) for one in labels if one.first_at):
        kind = (one.place.dataset, _sampling(one, in_samples))
        if one.source == REVIEW:
            start = began.get(kind)
            goes_on = start and one.place.arrived < start and at - start < _LONGEST_SITTING
            at = began[kind] = start if start and goes_on else at
        sheets[at, *kind].append(one)
    return [(key[0], members) for key, members in sheets.items()]


def _span(places: Sequence[Place]) -> Frame:
    arrivals, times = [place.arrived for place in places], [place.time for place in places]
    return Frame(places[0].dataset, max(arrivals) + INSTANT, min(arrivals), min(times), max(times) + INSTANT)
