"""The pass rate corrected for a grader's errors. How the labels were drawn picks the method."""

from collections import Counter
from collections.abc import Callable, Sequence
from math import ceil

from judgeflow.analysis.runs import Counts, count_by_task, distinct, distrust, load_run, stated
from judgeflow.engine.selection import Selection, column_sql
from judgeflow.errors import JudgeflowError
from judgeflow.graders.base import AnyGrader
from judgeflow.labels.items import gather, rate_of, share_of
from judgeflow.labels.splits import SPLITS
from judgeflow.labels.weights import weigh
from judgeflow.project.workspace import Workspace
from judgeflow.render.wording import command, sentences, words
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.results import Estimated, PassRate
from judgeflow.schemas.rows import DriftCheckRow, Item
from judgeflow.sql import literal
from judgeflow.stats.agreement import Rate
from judgeflow.stats.intervals import Interval, wilson
from judgeflow.stats.pass_rate import PostStratified, RoganGladen, Unanswerable, growth_for_precision, widened
from judgeflow.stats.tasks import clustered, deflated, design_effect
from judgeflow.store.snapshot import Snapshot
from judgeflow.trust.advice import sample_from
from judgeflow.trust.history import read_history
from judgeflow.trust.leaks import check_leaks
from judgeflow.trust.status import status_of

_MOST_SLICES = 200
_FEWEST_OWN_LABELS = 10
_SHARE_WITHIN_REACH = 0.95
_PRECISION, _WIDEST = 0.05, 0.9


def estimate(
    workspace: Workspace, grader: AnyGrader, selection: Selection, by: str | None, task: str | None
) -> Estimated:
    with workspace.snapshot() as snapshot:
        repeats = column_sql(snapshot, task or "group")
        notes = load_run(snapshot, "run", grader, selection, repeats, column_sql(snapshot, by) if by else "NULL")
        values = distinct(snapshot, "run", "part") if by else []
        if len(values) > _MOST_SLICES:
            raise JudgeflowError(
                f"--by {by} has {len(values):,} values, and the limit is {_MOST_SLICES}. Choose another."
            )
        estimator, status = Estimator(snapshot, workspace, grader, repeats), status_of(snapshot, workspace, grader)
        whole, warning = estimator.of("run"), distrust(status)
        parts = {value: "NULL" if value is None else literal(value) for value in values}
        return Estimated(
            **dict(whole) | {"notes": [*sentences(notes), *whole.notes]},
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
            trials=count_by_task(snapshot, "run").trials(),
            next=status.next if warning else command(sample_from(selection.dataset, grader.config.criterion)),
        )


class Estimator:
    def __init__(self, snapshot: Snapshot, workspace: Workspace, grader: AnyGrader, task: str) -> None:
        self._snapshot, self._grader = snapshot, grader
        self._alarm = read_history(snapshot, grader).alarm
        labelled = gather(snapshot, grader, SPLITS["all"], None)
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
        self._labels = {row["trace_id"]: row for row in snapshot.rows(labels, name=grader.config.criterion)}

    def of(self, run: str, *, corrected: bool = True) -> PassRate:
        """`run` is a table made by `load_run`, or a part of one."""
        counts = count_by_task(self._snapshot, run)
        seen = PassRate(traces=counts.traces, errors=int(counts.errors.sum()), observed=counts.observed)
        verdicts, errors = (
            clustered(counts.hits, counts.answered),
            clustered(counts.errors, counts.answered + counts.errors),
        )
        notes = _cautions(counts)
        if counts.observed is None:
            return seen.model_copy(update={"notes": [words(Reason(Why.ANSWERED_NONE))]})
        if not corrected or not (self._grader.needs_trust or self._items):
            interval = widened(Interval(counts.observed, *wilson(verdicts.hits, verdicts.total)), errors)
            return seen.model_copy(
                update={"pass_rate": stated(interval), "method": "observed", "notes": sentences(notes)}
            )
        if self._left_out:
            notes.append(Reason(Why.TUNED_ON, labels=self._left_out))

        design: PostStratified | RoganGladen
        own, elsewhere = self._drawn_from(run), self._for_error_rates(run)
        if len(own) >= _FEWEST_OWN_LABELS or (own and len(own) >= len(elsewhere)):
            items, method = weigh(self._snapshot, self._grader, own).items, "post-stratified"
            strata = [self._human_passes([i for i in items if i.outcome == said]) for said in ("pass", "fail", None)]
            design, unchecked = PostStratified(verdicts, strata[0], strata[1], errors, strata[2]), False
            shares = {"pass": counts.observed, "fail": 1 - counts.observed}
            for (verdict, share), rate in zip(shares.items(), strata, strict=False):
                if share and not rate.total:
                    notes.append(Reason(Why.STRATUM_UNLABELLED, verdict=verdict))
        else:
            items, method = elsewhere, "rogan-gladen"
            design = RoganGladen(verdicts, self._right_on(items, "pass"), self._right_on(items, "fail"), errors)
            unchecked = any(self._labels[item.trace_id]["sampling"] == "handpicked" for item in items)
            if items:
                notes.append(Reason(Why.HAND_PICKED) if unchecked else Reason(Why.ASSUMES_SAME_ERRORS))
        found: dict[str, object] = {"method": method, "labels": len(items), "assumptions_unchecked": unchecked}
        try:
            interval = design.interval()
            if interval.high - interval.low > _WIDEST:
                raise Unanswerable(words(Reason(Why.ALMOST_ANYTHING)))
            found["pass_rate"] = stated(interval)
        except Unanswerable as refusal:
            why = Reason(Why.CANNOT_CORRECT, refusal=str(refusal) if items else Reason(Why.NOTHING_TO_CORRECT_BY))
            return seen.model_copy(update={**found, "notes": sentences([why, *notes])})
        growth = growth_for_precision(design, _PRECISION)
        return seen.model_copy(
            update={**found, "notes": sentences(notes), "labels_wanted": growth and ceil(len(items) * (growth - 1))}
        )

    def _tuned_on(self) -> set[str]:
        """Train and dev traces that a calibration had shown by the time that this version, or a member, was written."""
        found = self._snapshot.rows(
            """
            SELECT DISTINCT i.trace_id FROM calibrations JOIN calibration_items i USING (calibration_id)
            WHERE i.split <> 'test' AND criterion = $criterion AND (grader = $name OR NOT $is_outside)
                AND created_at < (SELECT coalesce(min(created_at), now()) FROM graders WHERE version = $version)
            """,
            criterion=self._grader.config.criterion,
            name=self._grader.name,
            version=self._grader.version,
            is_outside=self._grader.is_imported,
        )
        return {row["trace_id"] for row in found}

    def _drawn_from(self, run: str) -> list[Item]:
        """Labels drawn at random or by verdict from these traces, if nearly all of them could have been drawn."""
        query = f"SELECT trace_id FROM {run} WHERE trace_id IN (SELECT trace_id FROM label_history)"
        inside = {row["trace_id"] for row in self._snapshot.rows(query)}
        own = [i for i in self._items if i.trace_id in inside and self._labels[i.trace_id]["sampling"] in _DRAWN]
        labels = [self._labels[item.trace_id] for item in own]
        within_reach = self._snapshot.count(
            f"""
            {run} r WHERE r.ingested_at <= $imported::TIMESTAMPTZ OR EXISTS (
                FROM (SELECT DISTINCT "sample", dataset, drawn_at, since, "until" FROM samples) s
                WHERE s."sample" IN (SELECT unnest($names::VARCHAR[])) AND s.dataset = r.dataset
                    AND r.ingested_at <= s.drawn_at AND coalesce(r."time" >= s.since, true)
                        AND coalesce(r."time" < s."until", true)
            )
            """,
            imported=max((label["labelled_at"] for label in labels if not label["sample"]), default=None),
            names=list({label["sample"] for label in labels if label["sample"]}),
        )
        return own if within_reach >= _SHARE_WITHIN_REACH * self._snapshot.count(run) else []

    def _for_error_rates(self, run: str) -> list[Item]:
        """After an alarm, older labels no longer describe the grader on that traffic."""
        items = [item for item in self._items if item.outcome]
        if (alarm := self._alarm) and self._snapshot.count(f"{run} WHERE dataset = $name", name=alarm.dataset):
            checks = self._snapshot.read(DriftCheckRow, checked_at=alarm.moment)
            raised_it = {trace_id for check in checks for trace_id in check.trace_ids}
            items = [
                i for i in items if i.trace_id in raised_it or self._labels[i.trace_id]["labelled_at"] > alarm.moment
            ]
        weighed = weigh(self._snapshot, self._grader, items)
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


def _cautions(counts: Counts) -> list[Reason]:
    notes = []
    if len(counts.tasks) < counts.traces:
        notes.append(Reason(Why.TASKS_REPEAT, tasks=len(counts.tasks)))
    if counts.errors.any():
        notes.append(Reason(Why.WIDENED_FOR_ERRORS, errors=int(counts.errors.sum())))
    return notes
