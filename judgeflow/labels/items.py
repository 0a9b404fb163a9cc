"""The evidence of a calibration: each label beside the grader's verdict on the same trace."""

from collections.abc import Callable, Sequence
from datetime import datetime
from statistics import fmean

from judgeflow.graders.base import AnyGrader
from judgeflow.schemas.records import NO_VERDICT
from judgeflow.schemas.results import Estimate
from judgeflow.schemas.rows import Item
from judgeflow.stats.agreement import Kappa, Rate
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.verdicts import verdicts_of


def gather(
    snapshot: Snapshot,
    grader: AnyGrader,
    splits: Sequence[str],
    since: datetime | None,
    drawn_since: datetime | None = None,
) -> list[Item]:
    """Labels under the present rule, given after `since`, in these splits, on traces that the grader applies to.

    A trace that was drawn or labelled before `drawn_since` is left out, even if it has been labelled again.
    """
    found = snapshot.rows(
        f"""
        SELECT l.trace_id, l.content_hash, l.split, l.label_ids, l.outcome AS label_outcome,
            l.category AS label_category, v.attempt, v.outcome, v.category, v.score,
            v.details ->> 'orders' AS orders,
            CASE WHEN v.status IS DISTINCT FROM 'ok' THEN coalesce(v.error_cause, $no_verdict) END AS error_cause
        FROM {snapshot.whole_labels()} l
        LEFT JOIN {verdicts_of(grader)} v USING (trace_id, content_hash)
        WHERE l.criterion = $criterion AND l.rule_is_current AND list_contains($splits, l.split)
            AND v.status IS DISTINCT FROM 'not_applicable'
            AND l.trace_id NOT IN (
                SELECT trace_id FROM label_history WHERE criterion = $criterion AND "time" <= $drawn::TIMESTAMPTZ
                UNION SELECT trace_id FROM samples WHERE criterion = $criterion AND drawn_at <= $drawn::TIMESTAMPTZ
            )
            AND coalesce(l.labelled_at > $since::TIMESTAMPTZ, true)
        ORDER BY l.trace_id
        """,
        criterion=grader.config.criterion,
        splits=list(splits),
        since=since,
        drawn=drawn_since,
        no_verdict=NO_VERDICT,
    )
    return [Item(**row) for row in found]


def rate_of(items: Sequence[Item], label: str, among: Sequence[Item] = ()) -> Rate:
    """How often the grader is right where people said `label`. An error is wrong."""

    def usual_weight(verdict_is_label: bool) -> float:
        alike = [item.weight for item in among or items if (item.outcome == label) == verdict_is_label]
        if len(set(alike)) > 1:
            return fmean(alike)
        return alike[0] if alike else 1

    own = [item for item in items if item.label_outcome == label]
    hits, misses = ([item.weight for item in own if (item.outcome == label) == right] for right in (True, False))
    return Rate.weighted(hits, misses, (usual_weight(True), usual_weight(False)))


def share_of(items: Sequence[Item], is_hit: Callable[[Item], bool]) -> Rate:
    heaviest = max((item.weight for item in items), default=1)
    hits, misses = ([item.weight for item in items if is_hit(item) == hit] for hit in (True, False))
    return Rate.weighted(hits, misses, (heaviest, heaviest))


def is_right(item: Item) -> bool:
    return item.outcome == item.label_outcome


def as_estimate(statistic: Rate | Kappa) -> Estimate:
    interval = statistic.interval()
    if statistic.value is None or interval is None:
        return Estimate()
    return Estimate(value=float(statistic.value), low=interval[0], high=interval[1])
