"""The evidence of a calibration: each label beside the grader's verdict on the same trace."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

from judgeflow.schemas.records import NO_VERDICT
from judgeflow.schemas.results import Estimate
from judgeflow.schemas.rows import Item
from judgeflow.stats.agreement import Kappa, Rate, usual_weight
from judgeflow.stats.tasks import deflated, effect_of_repeats
from judgeflow.store.labels import among_labelled
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.verdicts import Versioned, verdicts_of

# The task that a trace tries, for those that have one.
Tasks = Mapping[str, Hashable]


def gather(snapshot: Snapshot, grader: Versioned, criterion: str, splits: Sequence[str]) -> list[Item]:
    """Labels under the present rule, in these splits, on traces that the grader applies to."""
    with among_labelled(snapshot):
        found = snapshot.rows(
            f"""
            SELECT l.trace_id, l.content_hash, coalesce(l.split, '') AS split, l.label_ids, l.outcome AS label_outcome,
                l.category AS label_category, v.attempt, v.outcome, v.category, v.score,
                v.details ->> 'orders' AS orders,
                CASE WHEN v.status IS DISTINCT FROM 'ok' THEN coalesce(v.error_cause, $no_verdict) END AS error_cause
            FROM {snapshot.whole_labels()} l
            LEFT JOIN {verdicts_of(grader)} v USING (trace_id, content_hash)
            WHERE l.criterion = $criterion AND l.rule_is_current AND list_contains($splits, coalesce(l.split, ''))
                AND v.status IS DISTINCT FROM 'not_applicable'
            ORDER BY l.trace_id
            """,
            criterion=criterion,
            splits=list(splits),
            no_verdict=NO_VERDICT,
        )
    return [Item(**row) for row in found]


def weighted(items: Iterable[Item], weights: Mapping[str, float]) -> list[Item]:
    return [replace(item, weight=weights[item.trace_id]) for item in items if weights.get(item.trace_id)]


def rate_of(items: Sequence[Item], label: str, among: Sequence[Item] = ()) -> Rate:
    """How often the grader is right where people said `label`. An error is wrong."""

    def usual(verdict_is_label: bool) -> float:
        return usual_weight([item.weight for item in among or items if (item.outcome == label) == verdict_is_label])

    own = [item for item in items if item.label_outcome == label]
    hits, misses = ([item.weight for item in own if (item.outcome == label) == right] for right in (True, False))
    return Rate.weighted(hits, misses, (usual(True), usual(False)))


def share_of(items: Sequence[Item], is_hit: Callable[[Item], bool]) -> Rate:
    usual = usual_weight([item.weight for item in items])
    hits, misses = ([item.weight for item in items if is_hit(item) == hit] for hit in (True, False))
    return Rate.weighted(hits, misses, (usual, usual))


def repeats_effect(items: Iterable[Item], tasks: Tasks, label: str | None = None) -> float:
    """How many of these, or of those with this label, are worth one: a grader errs alike on the trials of a task."""
    own = (item for item in items if label in (None, item.label_outcome))
    return (
        effect_of_repeats((tasks.get(item.trace_id, (item.trace_id,)), is_right(item)) for item in own) if tasks else 1
    )


def effective_rate(items: Sequence[Item], label: str, tasks: Tasks) -> Rate:
    """`rate_of`, with counts that are fit for an interval."""
    return deflated(rate_of(items, label), repeats_effect(items, tasks, label))


def is_right(item: Item) -> bool:
    return item.outcome == item.label_outcome


def as_estimate(statistic: Rate | Kappa, effect: float = 1) -> Estimate:
    if isinstance(statistic, Kappa):
        interval = replace(statistic, agreed=deflated(statistic.agreed, effect)).interval()
    else:
        interval = deflated(statistic, effect).interval()
    if statistic.value is None or interval is None:
        return Estimate()
    return Estimate(value=float(statistic.value), low=interval[0], high=interval[1])
