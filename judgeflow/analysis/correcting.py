"""The pass rate that people would give a population, from the labels that stand for it. It works on plain values."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from judgeflow.analysis.sizing import Outlook, outlook_of
from judgeflow.labels.evidence import Choice, Region, Traffic, Weight, draw_weights, stand_for
from judgeflow.labels.items import Tasks, effective_rate, weighted
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.rows import Item
from judgeflow.stats.agreement import Confusion, Rate
from judgeflow.stats.intervals import Interval, mean_of
from judgeflow.stats.pass_rate import NOTHING, Known, PostStratified, RoganGladen, Unanswerable
from judgeflow.stats.tasks import deflated, effect_of_repeats

_VERDICTS = ("pass", "fail", "error")
_OTHER = {"pass": "fail", "fail": "pass"}
FEWEST_OWN_LABELS = 10
_LABELS_TO_STAND_ALONE, _OF_EACH_VERDICT = 20, 2
# Up to this share of uncovered traces is allowed for in the interval, with no assumption about it.
_SMALL_SHARE, _MOST_LEFT_OPEN = 0.02, 0.5


@dataclass(frozen=True)
class Population:
    """`independent` is how many independent traces its verdicts are worth."""

    traffic: Traffic
    choices: Mapping[str, Choice]
    independent: float
    tasks: Tasks


@dataclass(frozen=True)
class ErrorRates:
    """A grader's, on labels from anywhere, for the traces that no label stands for."""

    tpr: Rate = NOTHING
    tnr: Rate = NOTHING
    labels: int = 0
    are_picked: bool = False

    @classmethod
    def of(cls, items: Iterable[Item], choices: Mapping[str, Choice], tasks: Tasks) -> "ErrorRates":
        """From the labels that were drawn, if there are enough of each class."""
        answered = [item for item in items if item.outcome]
        drawn = [item for item in answered if choices[item.trace_id].shows_error_rates]
        classes = Counter(item.label_outcome for item in drawn)
        used = drawn if min(classes["pass"], classes["fail"]) >= FEWEST_OWN_LABELS else answered
        used = weighted(used, draw_weights(choices[item.trace_id] for item in used))
        return replace(cls.as_weighed(used, tasks), are_picked=len(used) > len(drawn))

    @classmethod
    def as_weighed(cls, items: Iterable[Item], tasks: Tasks) -> "ErrorRates":
        answered = [item for item in items if item.outcome]
        return cls(effective_rate(answered, "pass", tasks), effective_rate(answered, "fail", tasks), len(answered))

    @classmethod
    def within(cls, population: Population, items: Iterable[Item]) -> "ErrorRates | None":
        """On the labels that were drawn from it, if it has more than a few."""
        choices = population.choices
        own = [item for item in items if item.trace_id in choices and choices[item.trace_id].is_drawn]
        return cls.of(own, choices, population.tasks) if len(own) >= FEWEST_OWN_LABELS else None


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
    known = [*cover.unreached.weights, *cover.missed.weights]
    parts = _covered(_with_small_ones_merged(cover.regions), known, population)
    unreached, missed = _rest(cover.unreached), _rest(cover.missed)
    labels = [weight for weight in cover.weights if weight.total and weight.choice.label]
    found = Corrected(None, "post-stratified", len(labels), outlook, drawn=_confusion(labels))
    notes, left_open = _notes(cover.regions, cover.weights), missed

    share = unreached.total() / traces
    try:
        if share > _SMALL_SHARE:
            found = replace(found, method="rogan-gladen", labels=elsewhere.labels) if share > 0.5 else found
            parts.append((unreached.total(), _carried_over(unreached, population.independent / traces, elsewhere)))
            found = replace(found, is_assumed=True)
            notes.append(
                Reason(Why.HAND_PICKED) if elsewhere.are_picked else Reason(Why.ASSUMES_SAME_ERRORS, share=share)
            )
        else:
            left_open += unreached
    except Unanswerable as refusal:
        if share > _MOST_LEFT_OPEN:
            why = str(refusal) if elsewhere.labels else Reason(Why.NOTHING_TO_CORRECT_BY)
            return replace(found, refusal=Reason(Why.CANNOT_CORRECT, refusal=why), is_assumed=elsewhere.are_picked)
        left_open += unreached
    if not parts:
        return replace(found, refusal=Reason(Why.CANNOT_CORRECT, refusal=Reason(Why.NOTHING_TO_CORRECT_BY)))
    if (open_share := left_open.total() / traces) >= 0.005:
        notes.append(Reason(Why.LEFT_OPEN, share=open_share))
    return replace(found, interval=_allowing_for(mean_of(parts), left_open, traces, found.drawn), notes=notes)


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


def _covered(regions: Sequence[Region], known: list[Weight], population: Population) -> list[tuple[float, Interval]]:
    """Each region's traces and pass rate. Labels outside them all are a region of their own."""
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
    return parts


def _stratum(choice: Choice, label: str | None) -> str:
    """A trace with no verdict is taken to have the one that its label calls for or, if skipped, the other."""
    return choice.place.verdict or choice.label or _OTHER[label or "fail"]


def _pass_rate(
    traces: Counter[str], weights: Sequence[Weight], worth: float, effects: Mapping[str, float]
) -> tuple[float, Interval]:
    """The limits hold whether the skipped traces would all have passed, or all have failed."""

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
        low, high = with_skips_as("fail").low, with_skips_as("pass").high
        found = Interval(found.value, min(found.value, low), max(found.value, high))
    return traces.total(), found


def _passes(weights: Sequence[float], passed: Sequence[bool], labels: float) -> Rate:
    if not any(weights):
        return NOTHING
    share = sum(weight for weight, is_pass in zip(weights, passed, strict=True) if is_pass) / sum(weights)
    return Rate(share * labels, labels)


def _shares(traces: Counter[str], worth: float) -> tuple[Rate, Rate]:
    """Of passes among the answered traces, and of errors among all."""
    passes, errors = Rate(traces["pass"], traces["pass"] + traces["fail"]), Rate(traces["error"], traces.total())
    return deflated(passes, 1 / worth), deflated(errors, 1 / worth)


def _carried_over(traces: Counter[str], worth: float, rates: ErrorRates) -> Interval:
    verdicts, errors = _shares(traces, worth)
    if not verdicts.total:
        return Interval(0.5, 0, 1)
    return RoganGladen(verdicts, rates.tpr, rates.tnr, errors).interval()


def _allowing_for(covered: Interval, left_open: Counter[str], traces: float, seen: Confusion) -> Interval:
    """Traces that nothing is known of could all pass or all fail. They are valued as others with their verdict."""
    usual = {"pass": Rate(seen.tp, seen.tp + seen.fp).value, "fail": Rate(seen.fn, seen.fn + seen.tn).value}
    guess = sum(n * float(0.5 if (rate := usual.get(verdict)) is None else rate) for verdict, n in left_open.items())
    rest = 1 - left_open.total() / traces
    low, high = rest * covered.low, rest * covered.high + 1 - rest
    return Interval(rest * covered.value + guess / traces, max(0.0, low), min(1.0, high))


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
