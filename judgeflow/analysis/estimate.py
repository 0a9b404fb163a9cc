"""The pass rate corrected for a grader's errors. How the labels were drawn picks the method."""

from collections import Counter
from collections.abc import Callable, Sequence
from math import ceil

from judgeflow.analysis.runs import Counts, count_by_task, distinct, distrust, load_run, stated
from judgeflow.errors import JudgeflowError, counted
from judgeflow.graders.base import AnyGrader
from judgeflow.graders.recorded import Recorded
from judgeflow.engine.selection import Selection, column_sql
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.results import Estimated, PassRate
from judgeflow.stats.agreement import Rate
from judgeflow.stats.intervals import Interval, wilson
from judgeflow.stats.pass_rate import PostStratified, RoganGladen, Unanswerable, growth_for_precision, widened
from judgeflow.stats.tasks import clustered, deflated, design_effect
from judgeflow.sql import Connection, count, literal, rows
from judgeflow.trust.advice import draw_sample
from judgeflow.trust.calibrate import SPLITS
from judgeflow.trust.history import History
from judgeflow.labels.items import Item, gather, rate_of, share_of
from judgeflow.trust.leaks import check_leaks
from judgeflow.trust.status import status_of
from judgeflow.labels.weights import weigh

_MOST_SLICES = 200
_FEWEST_OWN_LABELS = 10
_SHARE_WITHIN_REACH = 0.95
_PRECISION, _WIDEST = 0.05, 0.9


def estimate(
    workspace: Workspace, grader: AnyGrader, selection: Selection, by: str | None, task: str | None
) -> Estimated:
    with workspace.connect() as connection:
        repeats = column_sql(connection, task or "group")
        notes = load_run(connection, "run", grader, selection, repeats, column_sql(connection, by) if by else "NULL")
        values = distinct(connection, "run", "part") if by else []
        if len(values) > _MOST_SLICES:
            raise JudgeflowError(
                f"--by {by} has {len(values):,} values, and the limit is {_MOST_SLICES}. Choose another."
            )
        estimator, status = Estimator(connection, workspace, grader, repeats), status_of(connection, workspace, grader)
        whole, warning = estimator.of("run"), distrust(status)
        parts = {value: "NULL" if value is None else literal(value) for value in values}
        return Estimated(
            **dict(whole) | {"notes": [*notes, *whole.notes]},
            grader=grader.name,
            version=grader.version,
            dataset=selection.dataset or "",
            trust=status.trust,
            warning=warning,
            by=by,
            slices=[
                estimator.of(f"(FROM run WHERE part IS NOT DISTINCT FROM {sql})").model_copy(update={"value": value})
                for value, sql in parts.items()
            ],
            trials=count_by_task(connection, "run").trials(),
            next=status.next if warning else draw_sample(selection.dataset, grader.config.criterion),
        )


class Estimator:
    def __init__(self, connection: Connection, workspace: Workspace, grader: AnyGrader, task: str) -> None:
        self._connection, self._grader = connection, grader
        self._alarm = History(connection, grader).alarm
        labelled = gather(connection, grader, SPLITS["all"], None)
        flattering = self._tuned_on()
        has_examples = any(one.sources.definition.examples for one in grader.with_members)
        if check_leaks(workspace, grader) or has_examples:
            flattering |= {item.trace_id for item in labelled if item.split == "train"}
        self._items = [item for item in labelled if item.trace_id not in flattering]
        self._left_out = len(labelled) - len(self._items)
        labels = f"""
            SELECT trace_id, sampling, "sample", labelled_at, coalesce({task}, 'trace ' || trace_id) AS task
            FROM labels JOIN traces USING (trace_id) WHERE criterion = $name
        """
        self._labels = {row["trace_id"]: row for row in rows(connection, labels, name=grader.config.criterion)}

    def of(self, run: str, *, corrected: bool = True) -> PassRate:
        """`run` is a table made by `load_run`, or a part of one."""
        counts = count_by_task(self._connection, run)
        seen = PassRate(traces=counts.traces, errors=int(counts.errors.sum()), observed=counts.observed)
        verdicts, errors = (
            clustered(counts.hits, counts.answered),
            clustered(counts.errors, counts.answered + counts.errors),
        )
        notes = _cautions(counts)
        if counts.observed is None:
            return seen.model_copy(update={"notes": ["It answered none of these traces."]})
        if not corrected or not (self._grader.needs_trust or self._items):
            interval = widened(Interval(counts.observed, *wilson(verdicts.hits, verdicts.total)), errors)
            return seen.model_copy(update={"pass_rate": stated(interval), "method": "observed", "notes": notes})
        if self._left_out:
            notes.append(f"Left out: {counted(self._left_out, 'label')} that it was shown or may have been tuned on.")

        design: PostStratified | RoganGladen
        own, elsewhere = self._drawn_from(run), self._for_error_rates(run)
        if len(own) >= _FEWEST_OWN_LABELS or (own and len(own) >= len(elsewhere)):
            items, method = weigh(self._connection, self._grader, own).items, "post-stratified"
            strata = [self._human_passes([i for i in items if i.outcome == said]) for said in ("pass", "fail", None)]
            design, unchecked = PostStratified(verdicts, strata[0], strata[1], errors, strata[2]), False
            notes += [
                f"No label is on a trace with the verdict {said}, so that part could be anything."
                for said, rate, share in zip(
                    ("pass", "fail"), strata, (counts.observed, 1 - counts.observed), strict=False
                )
                if share and not rate.total
            ]
        else:
            items, method = elsewhere, "rogan-gladen"
            design = RoganGladen(verdicts, self._right_on(items, "pass"), self._right_on(items, "fail"), errors)
            unchecked = any(self._labels[item.trace_id]["sampling"] == "handpicked" for item in items)
            notes += _ASSUMPTION[unchecked] if items else []
        found: dict[str, object] = {"method": method, "labels": len(items), "assumptions_unchecked": unchecked}
        try:
            interval = design.interval()
            if interval.high - interval.low > _WIDEST:
                raise Unanswerable("With these labels it could be almost anything.")
            found["pass_rate"] = stated(interval)
        except Unanswerable as refusal:
            why = str(refusal) if items else "It has no verdicts on labelled traces to correct it by."
            return seen.model_copy(
                update={**found, "notes": [f"{why} Label 60 or more of these, drawn at random.", *notes]}
            )
        growth = growth_for_precision(design, _PRECISION)
        return seen.model_copy(
            update={**found, "notes": notes, "labels_wanted": growth and ceil(len(items) * (growth - 1))}
        )

    def _tuned_on(self) -> set[str]:
        """Train and dev traces that a calibration had shown by the time that this version, or a member, was written."""
        found = rows(
            self._connection,
            """
            SELECT DISTINCT item.trace_id FROM (SELECT *, unnest(used) AS item FROM stored.calibrations)
            WHERE item.split <> 'test' AND criterion = $criterion AND (grader = $name OR NOT $is_outside)
                AND created_at < (SELECT coalesce(min(created_at), now()) FROM stored.graders WHERE version = $version)
            """,
            criterion=self._grader.config.criterion,
            name=self._grader.name,
            version=self._grader.version,
            is_outside=isinstance(self._grader, Recorded),
        )
        return {row["trace_id"] for row in found}

    def _drawn_from(self, run: str) -> list[Item]:
        """Labels drawn at random or by verdict from these traces, if nearly all of them could have been drawn."""
        query = f"SELECT trace_id FROM {run} WHERE trace_id IN (SELECT trace_id FROM stored.labels)"
        inside = {row["trace_id"] for row in rows(self._connection, query)}
        own = [i for i in self._items if i.trace_id in inside and self._labels[i.trace_id]["sampling"] in _DRAWN]
        labels = [self._labels[item.trace_id] for item in own]
        within_reach = count(
            self._connection,
            f"""
            {run} r WHERE r.ingested_at <= $imported::TIMESTAMPTZ OR EXISTS (
                FROM stored.samples s WHERE s."sample" IN (SELECT unnest($names::VARCHAR[])) AND s.dataset = r.dataset
                    AND r.ingested_at <= s.drawn_at AND coalesce(r."time" >= s.since, true)
                        AND coalesce(r."time" < s."until", true)
            )
            """,
            imported=max((label["labelled_at"] for label in labels if not label["sample"]), default=None),
            names=list({label["sample"] for label in labels if label["sample"]}),
        )
        return own if within_reach >= _SHARE_WITHIN_REACH * count(self._connection, run) else []

    def _for_error_rates(self, run: str) -> list[Item]:
        """After an alarm, older labels no longer describe the grader on that traffic."""
        items = [item for item in self._items if item.outcome]
        if (alarm := self._alarm) and count(self._connection, f"{run} WHERE dataset = $name", name=alarm.dataset):
            query = "SELECT unnest(trace_ids) AS trace_id FROM stored.drift_checks WHERE checked_at = $at"
            raised_it = {row["trace_id"] for row in rows(self._connection, query, at=alarm.moment)}
            items = [
                i for i in items if i.trace_id in raised_it or self._labels[i.trace_id]["labelled_at"] > alarm.moment
            ]
        weighed = weigh(self._connection, self._grader, items)
        return [i for i in weighed.items if not weighed.problem or self._labels[i.trace_id]["sampling"] != "by-verdict"]

    def _human_passes(self, items: Sequence[Item]) -> Rate:
        def passed(item: Item) -> bool:
            return item.label_outcome == "pass"

        return deflated(share_of(items, passed), self._effect(items, passed))

    def _right_on(self, items: Sequence[Item], label: str) -> Rate:
        own = [item for item in items if item.label_outcome == label]
        return deflated(rate_of(items, label), self._effect(own, lambda item: item.outcome == label))

    def _effect(self, items: Sequence[Item], is_hit: Callable[[Item], bool]) -> float:
        sizes = Counter(self._labels[item.trace_id]["task"] for item in items)
        hits = Counter(self._labels[item.trace_id]["task"] for item in items if is_hit(item))
        return design_effect([hits[task] for task in sizes], list(sizes.values()))


_DRAWN = ("random", "by-verdict")
_ASSUMPTION = {
    False: ["The labels were not drawn from these traces, so this assumes that the grader errs as often here."],
    True: ["Assumptions unchecked: the labels were hand-picked, so the grader may err more or less often here."],
}


def _cautions(counts: Counts) -> list[str]:
    notes = []
    if len(counts.tasks) < counts.traces:
        notes.append(f"The interval allows for repeats: these traces come from {counted(len(counts.tasks), 'task')}.")
    if counts.errors.any():
        notes.append(f"The interval is widened for {counted(int(counts.errors.sum()), 'trace')} with no answer.")
    return notes
