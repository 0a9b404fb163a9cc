"""Has the traffic moved? It needs no labels, so it can only ask for them."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from math import floor
from statistics import median
from typing import NamedTuple

from judgeflow.engine.dry_run import dry_run
from judgeflow.engine.selection import Selection, select
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.results import DriftCheck, DriftStatus
from judgeflow.sql import Row, literal
from judgeflow.stats.agreement import Rate
from judgeflow.stats.drift import DISTANCE_TOLERANCE, SHARE_TOLERANCE, distance, distance_margin, share_difference
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.traces import WHOLE_TRACES
from judgeflow.store.verdicts import verdicts_of
from judgeflow.trust.drift.watch import Watch, drift_check
from judgeflow.trust.history import read_history

_LENGTH = """length(concat(input, output, output_1, output_2))
    + coalesce(list_sum([length(concat(s.content, s.tool_arguments)) FOR s IN steps]), 0)::BIGINT"""
_SHARE_OF_THE_BUDGET = 0.7
_LARGEST_MOVE_UNSEEN = 0.3


@dataclass(frozen=True)
class _Windows:
    now: Selection
    before: Selection | None
    baseline: Reason
    ingested: list[str | None]


@dataclass(frozen=True)
class _Traffic:
    states: Counter[str]
    categories: Counter[str]
    measures: dict[str, list[float]]


def check_traffic(watch: Watch, since: datetime | None, size: int) -> DriftCheck:
    with watch.workspace.snapshot() as snapshot:
        windows = _windows(snapshot, watch, since)
        sizes = [len(select(snapshot, side, "")) for side in (windows.now, windows.before) if side]
    details: Row = {"ingested": windows.ingested} if windows.ingested else {}
    if windows.before is None or not all(sizes):
        reason = Reason(Why.NO_EARLIER_TRAFFIC) if sizes[0] else Reason(Why.EMPTY_WINDOW)
        return watch.record("traffic", drift_check("not_applicable", reason, details=details))
    size = _affordable(watch, [windows.now, windows.before], size)
    now, before = (_side(watch, side.model_copy(update={"sample": size})) for side in (windows.now, windows.before))
    signals = list(_signals(now, before, watch.checks_a_year))
    totals = [len(side.measures["length"]) for side in (now, before)]
    moved = [signal for signal in signals if signal["moved"]]
    halves = [Rate(total // 2, total) for total in totals]
    margin = share_difference(halves[0], halves[1], watch.checks_a_year)[1]
    status: DriftStatus = "ok"
    found = Reason(Why.TRAFFIC_STEADY)
    if moved:
        status, found = "warning", Reason(Why.TRAFFIC_MOVED, signals=moved)
    elif SHARE_TOLERANCE + margin > _LARGEST_MOVE_UNSEEN:
        status, found = "too_few_traces", Reason(Why.TRAFFIC_UNKNOWN)
    check = drift_check(
        status,
        found,
        Reason(
            Why.TRAFFIC_SIZES,
            now=totals[0],
            before=totals[1],
            baseline=windows.baseline,
            points=100 * min(1, SHARE_TOLERANCE + margin),
        ),
        details={**details, "signals": signals},
    )
    return watch.record("traffic", check)


class _Ingests(NamedTuple):
    """The times of ingest that one check covers."""

    after: datetime | None
    through: datetime | None


def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


def _newly_ingested(times: list[datetime], seen: list[_Ingests], trusted: datetime | None) -> _Ingests:
    """With nothing new, the last check's span again."""
    latest = max(times, default=None)
    if seen:
        return seen[-1] if seen[-1].through == latest else _Ingests(seen[-1].through, latest)
    if trusted and latest and times[0] <= trusted < latest:
        return _Ingests(trusted, latest)
    return _Ingests(None, latest)


def _windows(snapshot: Snapshot, watch: Watch, since: datetime | None) -> _Windows:
    """What is new since the last check, against the traffic that the certificate was given under."""
    dataset, whole = watch.dataset, Selection(dataset=watch.dataset)
    trusted = read_history(snapshot, watch.grader).trusted_since()
    ingests = snapshot.rows("SELECT DISTINCT ingested_at FROM traces WHERE dataset = $name ORDER BY 1", name=dataset)
    times = [row["ingested_at"] for row in ingests]
    earlier = [json.loads(row.details) for row in watch.earlier(snapshot, "traffic") if row.dataset == dataset]
    seen = [_Ingests(*map(_time, details["ingested"])) for details in earlier if "ingested" in details]
    ingested: list[str | None] = []
    if since:
        now, before = whole.model_copy(update={"since": since}), whole.model_copy(update={"until": since})
    else:
        span = _newly_ingested(times, seen, trusted)
        now, before = whole, whole.model_copy(update={"where": "false"})
        if span.after:
            first_checked = (seen[0].after or seen[0].through) if seen else None
            settled = max(filter(None, [trusted, first_checked]), default=span.after)
            now = whole.model_copy(update={"where": f"ingested_at > '{span.after}'"})
            before = whole.model_copy(update={"where": f"ingested_at <= '{min(span.after, settled)}'"})
        ingested = [moment.isoformat() if moment else None for moment in span]
    if len(select(snapshot, before, "")):
        return _Windows(now, before, Reason(Why.EARLIER_TRAFFIC, dataset=dataset), ingested)
    criterion = literal(watch.grader.config.criterion)
    labelled = f"SELECT dataset FROM traces SEMI JOIN (FROM labels WHERE criterion = {criterion}) USING (trace_id)"
    elsewhere = f"dataset <> {literal(dataset)} AND dataset IN ({labelled})"
    baseline = Selection(where=elsewhere) if snapshot.count(f"traces WHERE {elsewhere}") else None
    return _Windows(now, baseline, Reason(Why.LABELLED_TRAFFIC), ingested)


def _affordable(watch: Watch, sides: list[Selection], size: int) -> int:
    """A smaller sample that finishes says more than a larger one that the budget stops."""
    if watch.run.budget is None:
        return size
    plans = (dry_run(watch.workspace, watch.grader, side.model_copy(update={"sample": size})) for side in sides)
    costs = [(plan.traces, plan.estimated_cost_usd or 0) for plan in plans]
    cost, allowed = sum(cost for _, cost in costs), _SHARE_OF_THE_BUDGET * watch.run.budget.left
    return size if cost <= allowed else max(1, floor(min(traces for traces, cost in costs if cost) * allowed / cost))


def _side(watch: Watch, selection: Selection) -> _Traffic:
    watch.run.grade(watch.grader, selection)
    with watch.workspace.snapshot() as snapshot:
        snapshot.register("selected", select(snapshot, selection, ""))
        found = snapshot.rows(
            f"""
            SELECT coalesce(outcome, status, 'error') AS state, category, {_LENGTH} AS length
            FROM {WHOLE_TRACES} JOIN selected USING (trace_id, content_hash)
            LEFT JOIN {verdicts_of(watch.grader)} USING (trace_id, content_hash)
            """,
        )
        measures = defaultdict(list, length=[row["length"] for row in found])
        for grader in watch.grader.with_members:
            graded = f"selected JOIN {verdicts_of(grader)} USING (trace_id, content_hash)"
            query = f"SELECT score FROM {graded} WHERE score NOT NULL"
            measures[f"score of {grader.name}"] = [row["score"] for row in snapshot.rows(query)]
    # Free-form categories could be trace text, and would each be a test of their own.
    named = {
        *watch.workspace.criterion(watch.grader.config.criterion).categories,
        *watch.grader.own_categories,
    }
    return _Traffic(
        Counter(row["state"] for row in found),
        Counter(r["category"] for r in found if r["category"] in named),
        measures,
    )


def _signals(now: _Traffic, before: _Traffic, checks_a_year: int) -> Iterator[Row]:
    def share(name: str, rates: list[Rate], tests: int) -> Iterator[Row]:
        if all(rate.total for rate in rates):
            low, high = share_difference(rates[0], rates[1], tests * checks_a_year)
            values = {
                side: round(rate.hits / rate.total, 3) for side, rate in zip(("now", "before"), rates, strict=True)
            }
            yield {"name": name, **values, "moved": low > SHARE_TOLERANCE or high < -SHARE_TOLERANCE}

    sides = (now, before)
    yield from share("pass share", [Rate(s.states["pass"], s.states["pass"] + s.states["fail"]) for s in sides], 1)
    yield from share("error share", [Rate(s.states["error"], s.states.total()) for s in sides], 1)
    names = sorted({*now.categories, *before.categories})
    for name in names:
        yield from share(
            f"share of {name}", [Rate(s.categories[name], s.categories.total()) for s in sides], len(names)
        )
    for name, values in now.measures.items():
        if values and (earlier := before.measures[name]):
            gap, margin = distance(values, earlier), distance_margin([len(values), len(earlier)], checks_a_year)
            medians = {"now": median(values), "before": median(earlier)}
            yield {"name": f"median {name}", **medians, "distance": gap, "moved": gap > DISTANCE_TOLERANCE + margin}
