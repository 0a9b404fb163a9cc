"""Has the traffic moved? It needs no labels, so it can only ask for them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from math import floor
from statistics import median

from judgeflow.errors import counted
from judgeflow.engine.dry_run import DryRun
from judgeflow.engine.plan import verdicts_of
from judgeflow.engine.selection import Selection, select
from judgeflow.schemas.results import DriftCheck
from judgeflow.stats.agreement import Rate
from judgeflow.stats.drift import DISTANCE_TOLERANCE, SHARE_TOLERANCE, distance, distance_margin, share_difference
from judgeflow.sql import Connection, Row, count, literal, rows
from judgeflow.trust.history import History
from judgeflow.trust.drift.watch import Watch

_LENGTH = """length(concat(input, output, output_1, output_2))
    + coalesce(list_sum([length(concat(s.content, s.tool_arguments)) FOR s IN steps]), 0)::BIGINT"""
_SHARE_OF_THE_BUDGET = 0.7


@dataclass(frozen=True)
class _Windows:
    now: Selection
    before: Selection | None
    baseline: str
    ingested: list[str | None]


@dataclass(frozen=True)
class _Side:
    states: Counter[str]
    categories: Counter[str]
    measures: dict[str, list[float]]


def check_traffic(watch: Watch, since: datetime | None, size: int) -> DriftCheck:
    with watch.workspace.connect() as connection:
        windows = _windows(connection, watch, since)
        sizes = [len(select(connection, side, "")) for side in (windows.now, windows.before) if side]
    details: Row = {"ingested": windows.ingested} if windows.ingested else {}
    if windows.before is None or not all(sizes):
        reason = "There are no earlier traces to compare with." if sizes[0] else "The window has no traces."
        return watch.record("traffic", DriftCheck(status="not_applicable", reason=reason, details=details))
    size = _affordable(watch, [windows.now, windows.before], size)
    now, before = (_side(watch, side.model_copy(update={"sample": size})) for side in (windows.now, windows.before))
    signals = list(_signals(now, before, watch.checks_a_year))
    totals = [len(side.measures["length"]) for side in (now, before)]
    moved = [f"{s['name']} from {s['before']:,g} to {s['now']:,g}" for s in signals if s["moved"]]
    halves = [Rate(total // 2, total) for total in totals]
    margin = share_difference(halves[0], halves[1], watch.checks_a_year)[1]
    reason = (
        f"{'Moved: ' + '; '.join(moved) if moved else 'Nothing has moved beyond tolerance'}. "
        f"That is {counted(totals[0], 'trace')} against {totals[1]:,} {windows.baseline}, "
        f"in which a share can move by {min(1, SHARE_TOLERANCE + margin):.2f} unseen."
    )
    check = DriftCheck(status="warning" if moved else "ok", reason=reason, details={**details, "signals": signals})
    return watch.record("traffic", check)


def _windows(connection: Connection, watch: Watch, since: datetime | None) -> _Windows:
    """What is new since the last check, against the traffic that the certificate was given under."""
    dataset, whole = watch.dataset, Selection(dataset=watch.dataset)
    trusted = History(connection, watch.grader).trusted_since()
    ingests = rows(connection, "SELECT DISTINCT ingested_at FROM traces WHERE dataset = $name ORDER BY 1", name=dataset)
    times = [row["ingested_at"] for row in ingests]
    seen = [
        [datetime.fromisoformat(end) if end else None for end in row["details"]["ingested"]]
        for row in watch.earlier(connection, "traffic")
        if row["dataset"] == dataset and "ingested" in row["details"]
    ]
    ingested: list[str | None] = []
    if since:
        now, before = whole.model_copy(update={"since": since}), whole.model_copy(update={"until": since})
    else:
        latest = max(times, default=None)
        if seen:
            start = seen[-1][0] if seen[-1][1] == latest else seen[-1][1]
        else:
            start = trusted if trusted and latest and times[0] <= trusted < latest else None
        settled = max(filter(None, [trusted, seen and (seen[0][0] or seen[0][1])]), default=None)
        now = whole.model_copy(update={"where": start and f"ingested_at > '{start}'"})
        before = whole.model_copy(
            update={"where": f"ingested_at <= '{min(start, settled or start)}'" if start else "false"}
        )
        ingested = [moment.isoformat() if moment else None for moment in (start, latest)]
    if len(select(connection, before, "")):
        return _Windows(now, before, f"earlier ones of {dataset}", ingested)
    criterion = literal(watch.grader.config.criterion)
    labelled = f"SELECT dataset FROM traces SEMI JOIN (FROM labels WHERE criterion = {criterion}) USING (trace_id)"
    elsewhere = f"dataset <> {literal(dataset)} AND dataset IN ({labelled})"
    baseline = Selection(where=elsewhere) if count(connection, f"traces WHERE {elsewhere}") else None
    return _Windows(now, baseline, "from the labelled datasets, which may not be a random sample", ingested)


def _affordable(watch: Watch, sides: list[Selection], size: int) -> int:
    """A smaller sample that finishes says more than a larger one that the budget stops."""
    if watch.run.budget is None:
        return size
    plans = (DryRun(watch.workspace).plan(watch.grader, side.model_copy(update={"sample": size})) for side in sides)
    costs = [(plan.traces, plan.estimated_cost_usd or 0) for plan in plans]
    cost, allowed = sum(cost for _, cost in costs), _SHARE_OF_THE_BUDGET * watch.run.budget.left
    return size if cost <= allowed else max(1, floor(min(traces for traces, cost in costs if cost) * allowed / cost))


def _side(watch: Watch, selection: Selection) -> _Side:
    watch.run.grade(watch.grader, selection)
    with watch.workspace.connect() as connection:
        connection.register("selected", select(connection, selection, ""))
        found = rows(
            connection,
            f"""
            SELECT coalesce(outcome, status, 'error') AS state, category, {_LENGTH} AS length
            FROM resolved.traces JOIN selected USING (trace_id, content_hash)
            LEFT JOIN {verdicts_of(watch.grader)} USING (trace_id, content_hash)
            """,
        )
        measures = defaultdict(list, length=[row["length"] for row in found])
        for grader in watch.grader.with_members:
            graded = f"selected JOIN {verdicts_of(grader)} USING (trace_id, content_hash)"
            query = f"SELECT score FROM {graded} WHERE score NOT NULL"
            measures[f"score of {grader.name}"] = [row["score"] for row in rows(connection, query)]
    # Free-form categories could be trace text, and would each be a test of their own.
    named = {
        *watch.workspace.criterion(watch.grader.config.criterion).categories,
        *getattr(watch.grader.config, "labels", ()),
    }
    return _Side(
        Counter(row["state"] for row in found),
        Counter(r["category"] for r in found if r["category"] in named),
        measures,
    )


def _signals(now: _Side, before: _Side, checks_a_year: int) -> Iterator[Row]:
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
