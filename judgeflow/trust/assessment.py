"""Which labels a calibration rests on, and what the gate makes of them. It works on plain values."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from judgeflow.labels.choices import how_to_count
from judgeflow.labels.evidence import Choice, Traffic
from judgeflow.labels.items import Tasks
from judgeflow.labels.splits import SPLITS
from judgeflow.labels.weights import Footing, weigh
from judgeflow.schemas.config import Criterion, TrustPolicy
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.results import Coverage
from judgeflow.schemas.rows import Item
from judgeflow.stats.intervals import share
from judgeflow.trust.doubts import Doubter
from judgeflow.trust.gate import Comparison, Past, compare
from judgeflow.trust.looks import Look, Looks
from judgeflow.trust.windows import Alarm, LabelWindow

_SAME_MIX = 0.03


@dataclass(frozen=True)
class Material:
    """A criterion's labels in every split, beside one version's verdicts, and the traffic that they came from."""

    version: str
    criterion: Criterion
    policy: TrustPolicy
    items: Sequence[Item]
    choices: Mapping[str, Choice]
    traffic: Traffic
    tasks: Tasks
    grader: str  # as a user would type it

    def weigh(self, items: Sequence[Item]) -> tuple[list[Item], Footing]:
        return weigh(items, self.choices, self.traffic, self.policy, self.grader)


@dataclass(frozen=True)
class Assessment:
    comparison: Comparison
    worn_out: int
    looks: int | None
    covers: list[Coverage]
    caveats: list[Reason]


def assess(material: Material, split: str, window: LabelWindow, earlier: Sequence[Look]) -> Assessment:
    admitted = [item for item in material.items if window.admits(material.choices[item.trace_id])]
    labelled = [item for item in admitted if item.split in SPLITS[split]]
    looks = Looks(earlier, material.version, split)

    def weighed(number: int) -> tuple[list[Item], Footing, int]:
        most = material.policy.max_test_looks
        usable = [item for item in labelled if split != "test" or looks.place(item.trace_id, number) <= most]
        return *material.weigh(usable), len(labelled) - len(usable)

    # As part of this version's last look, unless it turns out to have labels that the last look had not.
    items, footing, worn_out = weighed(number := looks.number(()))
    if looks.number(_in_test(items)) != number:
        items, footing, worn_out = weighed(number := looks.number(_in_test(items)))
    past = _past(material, labelled, looks) if split == "test" else Past()
    # Dev labels can speak against a certificate, though never for one.
    witnesses = [item for item in admitted if item.split != "train"] if split == "test" else labelled
    doubter = Doubter(material.choices, material.criterion, material.policy, lambda: material.tasks)
    if split == "test" and (doubt := doubter.among_drawn(witnesses)):
        refuted = Reason(
            Why.REFUTED_ON_A_PART, dataset=doubt.dataset, since=doubt.since, wrong=doubt.wrong, labels=len(doubt.items)
        )
        past = replace(past, refuted_on_a_part=refuted)
    footing = replace(footing, tasks=material.tasks)
    return Assessment(
        compare(items, material.criterion, material.policy, footing, past),
        worn_out,
        max((looks.total(trace_id, number) for trace_id in _in_test(items)), default=None),
        _covers(items, material.choices),
        [*_caveats(material, items, footing), *_where_alarmed(material, window.alarm, doubter)],
    )


def _in_test(items: Sequence[Item]) -> list[str]:
    return [item.trace_id for item in items if item.split == "test"]


def _past(material: Material, labelled: Sequence[Item], looks: Looks) -> Past:
    """A failure counts if this version, whatever it is called, would fail on the same traces today."""

    def fails_on(traces: frozenset[str]) -> bool:
        then = [item for item in labelled if item.trace_id in traces]
        items, footing = material.weigh(then)
        return compare(items, material.criterion, material.policy, footing).decide().gate == "fail"

    fewer = looks.with_fewer([item.trace_id for item in labelled])
    failed_before = any(map(fails_on, {look.traces for look in fewer if look.gate == "fail"}))
    asked_before = failed_before or any(look.version == material.version for look in fewer)
    return Past(asked_before, failed_before, counts_as_asking=True)


def _covers(items: Sequence[Item], choices: Mapping[str, Choice]) -> list[Coverage]:
    by_dataset, found = defaultdict(list), []
    for choice in (choices[item.trace_id] for item in items):
        by_dataset[choice.place.dataset].append(choice)
    for dataset, own in sorted(by_dataset.items()):
        times, (only, *others) = [one.place.time for one in own], {one.frame.narrowed_to for one in own}
        narrowed = "=".join(only) if only and not others else None
        found.append(Coverage(dataset=dataset, since=min(times), until=max(times), labels=len(own), only=narrowed))
    return found


def _where_alarmed(material: Material, alarm: Alarm | None, doubter: Doubter) -> list[Reason]:
    """Easier traffic may have come since the alarm, and be most of what a new sample holds."""
    places = {trace_id: choice.place for trace_id, choice in material.choices.items()}
    then = [
        item
        for item in material.items
        if alarm and alarm.concerns(places[item.trace_id]) and places[item.trace_id].arrived < alarm.moment
    ]
    if (doubt := doubter.as_a_whole(then)) is None:
        return []
    until = max(choice.place.time for choice in doubt.choices)
    caveat = Reason(
        Why.STILL_WRONG_WHERE_ALARMED,
        wrong=doubt.wrong,
        labels=len(doubt.items),
        dataset=doubt.dataset,
        since=doubt.since,
        until=until,
    )
    return [caveat]


def _caveats(material: Material, items: Sequence[Item], footing: Footing) -> list[Reason]:
    caveats = [Reason(Why.SKIPPED, traces=footing.skipped)] if footing.skipped else []
    if not footing.hand_picked:
        return caveats
    remedy = how_to_count(choice for item in items if not (choice := material.choices[item.trace_id]).shows_error_rates)
    caveats.append(Reason(Why.RESTS_ON_PICKED, picked=footing.hand_picked, labels=len(items), remedy=remedy))
    verdicts = defaultdict(list)
    for item in items:
        if item.outcome in ("pass", "fail") and not (choice := material.choices[item.trace_id]).shows_error_rates:
            verdicts[choice.place.dataset].append(item.outcome)
    for dataset, own in sorted(verdicts.items()):
        graded = {"pass": 0, "fail": 0}
        for place, count in material.traffic.items():
            if place.dataset == dataset and place.verdict in graded:
                graded[place.verdict] += count
        picked, whole = share(own.count("fail"), len(own)), graded["fail"] / sum(graded.values())
        if not picked.low - _SAME_MIX <= whole <= picked.high + _SAME_MIX:
            caveats.append(Reason(Why.MIX_DIFFERS, picked=picked.value, whole=whole, dataset=dataset))
    return caveats
