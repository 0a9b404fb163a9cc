"""Weighing some labels, such as a split's, so that a grader's error rates on them are those of the traffic."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from judgeflow.labels.evidence import BY_LABEL, BY_VERDICT, Choice, Cover, Traffic, Weight, stand_for
from judgeflow.labels.items import Tasks, rate_of, weighted
from judgeflow.schemas.config import TrustPolicy
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.rows import Item

_AS_GOOD_AS_ALL = 0.95


@dataclass(frozen=True)
class Footing:
    """What weighed labels rest on. With a `problem`, their rates are not those of the traffic.

    `hand_picked` counts those that were taken as if they had been drawn, and `set_aside` the picked ones that the
    drawn ones speak for. `is_partial` says that the former leave traces of their datasets unlabelled.
    """

    problem: Reason | None = None
    tasks: Tasks = field(default_factory=dict)
    hand_picked: int = 0
    is_partial: bool = False
    set_aside: int = 0
    skipped: int = 0
    skipped_share: float = 0


def weigh(
    items: Sequence[Item], choices: Mapping[str, Choice], traffic: Traffic, policy: TrustPolicy, grader: str
) -> tuple[list[Item], Footing]:
    """Drawn labels decide where there are enough of them. Otherwise hand-picked ones are taken in, and marked."""
    for choice in (choices[item.trace_id] for item in items):
        if choice.sampling == BY_VERDICT and not choice.is_drawn:
            problem = Reason(Why.NO_VERDICTS_TO_WEIGH_BY, dataset=choice.place.dataset, grader=grader)
            return list(items), Footing(problem)
    cover = stand_for(traffic, list(choices.values()))
    weights = _scaled(cover, {item.trace_id for item in items})
    if verdict := _verdict_without_labels(items, choices, traffic):
        return list(items), Footing(Reason(Why.VERDICT_UNLABELLED, verdict=verdict))
    weights |= {item.trace_id: 1.0 for item in items if choices[item.trace_id].sampling == BY_LABEL}
    picked = [item for item in items if not choices[item.trace_id].shows_error_rates]
    footing = _with_skips(cover, {choices[item.trace_id] for item in items})
    if not picked or _are_enough(weighted(items, weights), {item.trace_id for item in picked}, policy):
        kept = weighted(items, weights)
        return kept, replace(footing, set_aside=len(items) - len(kept))
    weights |= {item.trace_id: 1.0 for item in picked}
    datasets = {choices[item.trace_id].place.dataset for item in picked}
    labelled = sum(1 for choice in choices.values() if choice.label and choice.place.dataset in datasets)
    traces = sum(count for place, count in traffic.items() if place.dataset in datasets)
    is_partial = labelled < _AS_GOOD_AS_ALL * traces
    return weighted(items, weights), replace(footing, hand_picked=len(picked), is_partial=is_partial)


def worth_of_classes(items: Sequence[Item]) -> dict[str, int]:
    """How many labels of each class, drawn at random, would give as many chances to see a miss."""
    return {label: round(rate_of(items, label).worth) for label in ("pass", "fail")}


def _are_enough(items: Sequence[Item], picked: set[str], policy: TrustPolicy) -> bool:
    drawn = [item for item in items if item.trace_id not in picked]
    are_pairs = not any(item.label_outcome in ("pass", "fail") for item in drawn)
    has_each_class = are_pairs or min(worth_of_classes(drawn).values()) >= policy.min_per_class
    return len(drawn) >= policy.min_labels and has_each_class


def _scaled(cover: Cover, usable: set[str]) -> dict[str, float]:
    """A cell's usable labels take the weight of all its labels. A dataset's drawn ones then weigh 1 on average."""
    kinds = defaultdict(list)
    for weight in cover.weights:
        if weight.choice.label and weight.total:
            kinds[weight.cell, bool(weight.drawn)].append(weight)
    traces: dict[str, dict[str, float]] = defaultdict(dict)
    drawn: dict[str, list[float]] = defaultdict(list)
    for (_, is_drawn), members in kinds.items():
        used = [weight for weight in members if weight.choice.trace_id in usable]
        factor = sum(weight.total for weight in members) / (sum(weight.total for weight in used) or 1)
        for weight in used:
            dataset = weight.choice.place.dataset
            traces[dataset][weight.choice.trace_id] = factor * weight.total
            if is_drawn:
                drawn[dataset].append(factor * weight.total)
    scales = {dataset: len(totals) / sum(totals) for dataset, totals in drawn.items()}
    # Rounded, so that labels which were equally likely to be drawn weigh exactly 1.
    return {
        trace_id: round(count * scale, 9)
        for dataset, scale in scales.items()
        for trace_id, count in traces[dataset].items()
    }


def _verdict_without_labels(items: Sequence[Item], choices: Mapping[str, Choice], traffic: Traffic) -> str | None:
    """A verdict that labels were drawn by, and that none of them has."""
    drawn = [choice for item in items if (choice := choices[item.trace_id]).is_drawn]
    for frame in {choice.frame for choice in drawn if choice.frame.by}:
        version = frame.by or ""
        have = {choice.place.trait(version) for choice in drawn if choice.place.dataset == frame.dataset}
        exist = {place.trait(version) for place in traffic if frame.reaches(place)}
        if lacking := [verdict for verdict in ("fail", "pass") if verdict in exist - have]:
            return lacking[0]
    return None


def _with_skips(cover: Cover, used: set[Choice]) -> Footing:
    """Of the draws that these labels come from."""
    frames = {choice.frame for choice in used if choice.is_drawn}
    drawn = [weight for weight in cover.weights if weight.drawn and weight.choice.frame in frames]
    skipped = [weight for weight in drawn if not weight.choice.label]
    if not skipped:
        return Footing()
    by_dataset = Counter(weight.choice.place.dataset for weight in drawn)
    shares = (
        labels * _traces(skipped, dataset) / _traces(drawn, dataset) / len(drawn)
        for dataset, labels in by_dataset.items()
    )
    return Footing(skipped=len(skipped), skipped_share=sum(shares))


def _traces(weights: Sequence[Weight], dataset: str) -> float:
    return sum(weight.total for weight in weights if weight.choice.place.dataset == dataset)
