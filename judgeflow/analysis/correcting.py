"""The pass rate that people would give a population, from the labels that stand for it. It works on plain values."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from judgeflow.analysis.sizing import Outlook, outlook_of
from judgeflow.labels.error_rates import FEWEST_OWN_LABELS, ErrorRates
from judgeflow.labels.evidence import Choice, Cover, Region, Traffic, Weight, stand_for
from judgeflow.labels.items import Tasks
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.stats.agreement import Confusion, Rate
from judgeflow.stats.intervals import Interval, mean_of
from judgeflow.stats.pass_rate import NOTHING, Known, PostStratified, RoganGladen, Unanswerable
from judgeflow.stats.tasks import deflated, effect_of_repeats

_VERDICTS = ("pass", "fail", "error")
_OTHER = {"pass": "fail", "fail": "pass"}
_LABELS_TO_STAND_ALONE, _OF_EACH_VERDICT = 20, 2
# Up to this share of uncovered traces is allowed for in the interval, with no assumption about it.
_SMALL_SHARE = 0.02


@dataclass(frozen=True)
class Population:
    """`independent` is how many independent traces its verdicts are worth."""

    traffic: Traffic
    choices: Mapping[str, Choice]
    independent: float
    tasks: Tasks


@dataclass(frozen=True)
class Corrected:
    """With no `interval`, `refusal` says why. It `is_assumed` where it rests on error rates from other traces."""

    interval: Interval | None
    method: Literal["post-stratified", "rogan-gladen"]
    labels: int
    outlook: Outlook
    is_assumed: bool = False
    refusal: Reason | None = None
    notes: Sequence[Reason] = ()
    drawn: Confusion = field(default_factory=lambda: Confusion(0, 0, 0, 0))


def corrected(population: Population, elsewhere: ErrorRates) -> Corrected:
    choices = list(population.choices.values())
    cover = stand_for(population.traffic, choices)
    outlook = outlook_of(cover, population.independent)
    if 0 < sum(region.labels_drawn for region in cover.regions) < min(FEWEST_OWN_LABELS, elsewhere.labels):
        cover = stand_for(population.traffic, [choice.for_itself() for choice in choices])
    traces = _by_verdict(population.traffic).total()
    covered = _covered(cover, population)
    unreached, left_open = _rest(cover.unreached), _rest(cover.missed)
    labels = [weight for weight in cover.weights if weight.total and weight.choice.label]
    found = Corrected(None, "post-stratified", len(labels), outlook, drawn=_confusion(labels))
    notes = _notes(cover.regions, cover.weights)

    del unreached["error"]
    if (share := unreached.total() / traces) <= _SMALL_SHARE and covered:
        left_open += unreached
    elif unreached:
        if unreached.total() > sum(part.traces for part in covered):
            found = replace(found, method="rogan-gladen", labels=elsewhere.labels)
        try:
            verdicts, _ = _shares(unreached, population.independent / traces)
            carried = RoganGladen(verdicts, elsewhere.tpr, elsewhere.tnr).interval()
            covered.append(_Covered(unreached.total(), carried, carried, carried))
            found = replace(found, is_assumed=True)
            notes.append(
                Reason(Why.HAND_PICKED) if elsewhere.are_picked else Reason(Why.ASSUMES_SAME_ERRORS, share=share)
            )
        except Unanswerable as refusal:
            if found.method == "rogan-gladen":
                why = (
                    Reason(Why.AS_SAID, reason=str(refusal)) if elsewhere.labels else Reason(Why.NOTHING_TO_CORRECT_BY)
                )
                return replace(found, refusal=why, is_assumed=elsewhere.are_picked)
            left_open += unreached
    if not covered:
        return replace(found, refusal=Reason(Why.NOTHING_TO_CORRECT_BY))
    del left_open["error"]
    if (open_share := left_open.total() / traces) >= 0.005:
        notes.append(Reason(Why.LEFT_OPEN, share=open_share))
    return replace(found, interval=_joined(covered, left_open, traces, found.drawn), notes=notes)


@dataclass(frozen=True)
class _Covered:
    """Some traces' pass rate: as labelled, and if those that people skipped would all fail, or all pass."""

    traces: float
    likeliest: Interval
    worst: Interval
    best: Interval


def _by_verdict(traffic: Traffic) -> Counter[str]:
    traces: Counter[str] = Counter()
    for place, count in traffic.items():
        traces[place.verdict or "error"] += count * place.counts_for  # type: ignore[assignment]
    return traces


def _rest(region: Region) -> Counter[str]:
    """Of a region whose labels stand only for themselves."""
    labelled = Counter(weight.choice.place for weight in region.weights if weight.choice.place.verdict)
    return _by_verdict(region.traffic) - _by_verdict(labelled)


def _with_small_ones_merged(regions: Sequence[Region]) -> list[Region]:
    """Alone, each would often have no label on one of the verdicts. The weights keep the merged one fair."""
    alone, merged = [], Region()
    for region in regions:
        drawn = Counter(w.choice.place.verdict for w in region.weights if w.drawn and w.choice.label)
        has_each = all(drawn[verdict] >= _OF_EACH_VERDICT for verdict in _OTHER if _by_verdict(region.traffic)[verdict])
        if drawn.total() >= _LABELS_TO_STAND_ALONE and has_each:
            alone.append(region)
        else:
            merged.traffic.update(region.traffic)
            merged.weights.extend(region.weights)
    return [*alone, merged] if merged.traffic else alone


def _covered(cover: Cover, population: Population) -> list[_Covered]:
    """Each region's pass rate. The labels outside them all are a region of their own."""
    regions, known = _with_small_ones_merged(cover.regions), [*cover.unreached.weights, *cover.missed.weights]
    results = defaultdict(list)
    for choice in population.choices.values():
        if choice.label:
            task = population.tasks.get(choice.trace_id, (choice.trace_id,))
            results[_stratum(choice, choice.label)].append((task, choice.label == "pass"))
    effects = {verdict: effect_of_repeats(results[verdict]) for verdict in _VERDICTS}
    worth = population.independent / _by_verdict(population.traffic).total()
    parts = [_pass_rate(_by_verdict(region.traffic), region.weights, worth, effects) for region in regions]
    if known:
        places = (replace(one.choice.place, verdict=_stratum(one.choice, one.choice.label)) for one in known)
        traces = _by_verdict(Counter(places))
        parts.append(_pass_rate(traces, known, len(known) / max(effects.values()) / traces.total(), effects))
    return [part for part in parts if part.traces]


def _stratum(choice: Choice, label: str | None) -> str:
    """A trace with no verdict is taken to have the one that its label calls for or, if skipped, the other."""
    return choice.place.verdict or choice.label or _OTHER[label or "fail"]


def _pass_rate(traces: Counter[str], weights: Sequence[Weight], worth: float, effects: Mapping[str, float]) -> _Covered:
    """Traces with an error are left out, unless some of them are labelled."""
    if not any(w.total and w.choice.label and w.choice.place.verdict == "error" for w in weights):
        traces = traces - Counter(error=traces["error"])

    def with_skips_as(label: str | None) -> Interval:
        drawn, known = [], []
        for verdict in _VERDICTS:
            own = [w for w in weights if (w.choice.label or label) and _stratum(w.choice, label) == verdict]
            passed = [(w.choice.label or label) == "pass" for w in own]
            counts_for = [w.choice.place.counts_for for w in own]
            sampled = [w.drawn * each for w, each in zip(own, counts_for, strict=True)]
            certain = [w.own * each for w, each in zip(own, counts_for, strict=True)]
            labels = sum(sampled) ** 2 / sum(one**2 for one in sampled) if any(sampled) else 0
            drawn.append(_passes(sampled, passed, labels / effects[verdict]))
            share = min(1.0, sum(certain) / traces[verdict]) if traces[verdict] else 0
            known.append(Known(share, _passes(certain, passed, sum(w.own for w in own) / effects[verdict])))
        verdicts, errors = _shares(traces, worth)
        return PostStratified(verdicts, drawn[0], drawn[1], errors, drawn[2], tuple(known)).interval()

    found = with_skips_as(None)
    if any(weight.total and not weight.choice.label for weight in weights):
        return _Covered(traces.total(), found, with_skips_as("fail"), with_skips_as("pass"))
    return _Covered(traces.total(), found, found, found)


def _passes(weights: Sequence[float], passed: Sequence[bool], labels: float) -> Rate:
    if not any(weights):
        return NOTHING
    share = sum(weight for weight, is_pass in zip(weights, passed, strict=True) if is_pass) / sum(weights)
    return Rate(share * labels, labels)


def _shares(traces: Counter[str], worth: float) -> tuple[Rate, Rate]:
    """Of passes among the answered traces, and of errors among all."""
    passes, errors = Rate(traces["pass"], traces["pass"] + traces["fail"]), Rate(traces["error"], traces.total())
    return deflated(passes, 1 / worth), deflated(errors, 1 / worth)


def _joined(parts: Sequence[_Covered], left_open: Counter[str], traces: float, seen: Confusion) -> Interval:
    """The rest, of which nothing is known, could all pass or all fail. It is valued as others with its verdict are."""
    value = mean_of((part.traces, part.likeliest) for part in parts).value
    low, high = mean_of((p.traces, p.worst) for p in parts).low, mean_of((p.traces, p.best) for p in parts).high
    usual = {"pass": Rate(seen.tp, seen.tp + seen.fp).value, "fail": Rate(seen.fn, seen.fn + seen.tn).value}
    shifts = (
        count * (float(rate) - value) for verdict, count in left_open.items() if (rate := usual[verdict]) is not None
    )
    covered = min(1.0, sum(part.traces for part in parts) / traces)
    low, high = covered * min(low, value), covered * max(high, value) + 1 - covered
    return Interval(value + sum(shifts) / traces, max(0.0, low), min(1.0, high))


def _confusion(weights: Iterable[Weight]) -> Confusion:
    drawn = (w.choice for w in weights if w.drawn and w.choice.place.verdict in _OTHER)
    return Confusion.of((choice.label == "pass", choice.place.verdict == "pass") for choice in drawn)


def _notes(regions: Sequence[Region], weights: Sequence[Weight]) -> list[Reason]:
    notes = []
    for verdict in _OTHER:
        is_there = any(_by_verdict(region.traffic)[verdict] for region in regions)
        if is_there and not any(w.drawn and w.choice.label and w.choice.place.verdict == verdict for w in weights):
            notes.append(Reason(Why.STRATUM_UNLABELLED, verdict=verdict))
    if skipped := sum(1 for weight in weights if weight.drawn and not weight.choice.label):
        notes.append(Reason(Why.WIDENED_FOR_SKIPS, traces=skipped))
    if regions and (picked := sum(1 for weight in weights if weight.choice.label and not weight.drawn)):
        notes.append(Reason(Why.PICKED_FOR_THEMSELVES, labels=picked))
    return notes
