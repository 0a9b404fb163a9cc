"""Does it still agree with people? Each fresh label is counted once, by a detector for its class."""

import json
from collections import Counter
from datetime import datetime
from statistics import fmean

from judgeflow.engine.selection import Selection
from judgeflow.labels.weights import weigh
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.results import DriftCheck
from judgeflow.schemas.rows import Item
from judgeflow.sql import Row
from judgeflow.stats.drift import WARN_AT, Batch, Detector, alarm_at
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.verdicts import verdicts_of
from judgeflow.trust.drift.watch import Watch, drift_check
from judgeflow.trust.history import History, read_history

_FEW_LABELS = 30


def check_agreement(watch: Watch) -> DriftCheck:
    workspace, grader = watch.workspace, watch.grader
    if workspace.criterion(grader.config.criterion).pairwise:
        return watch.record("agreement", drift_check("not_applicable", Reason(Why.PAIRS_NOT_WATCHED)))
    with workspace.store.locks.checking_agreement(grader.name):
        with workspace.snapshot() as snapshot:
            history = read_history(snapshot, grader)
            start = history.trusted_since()
            if history.alarm and not start and not _cleared(history):
                return watch.record("agreement", DriftCheck(status="alarm", reason=history.alarm.reason))
            if not start:
                return watch.record("agreement", drift_check("waiting_for_labels", Reason(Why.NOTHING_TO_HOLD_AGAINST)))
            earlier = [row for row in watch.earlier(snapshot, "agreement") if row.version == grader.version]
            earlier = [row for row in earlier if row.checked_at > start and row.trace_ids]
            used = {trace_id for row in earlier for trace_id in row.trace_ids}
            fresh = {row["trace_id"] for row in _labels(snapshot, watch, start)} - used
        if fresh:
            watch.run.grade(grader, Selection(trace_ids=tuple(fresh)))
        with workspace.snapshot() as snapshot:
            # An outage is not the judge's mistake, so those labels wait for a verdict.
            labels = [row for row in _labels(snapshot, watch, start) if row["is_graded"] and row["trace_id"] in fresh]
            labels = _with_imported_odds(snapshot, watch, labels)
        check = _decide(
            watch, labels, json.loads(earlier[-1].details) if earlier else {}, ungraded=len(fresh) - len(labels)
        )
        return watch.record("agreement", check, [row["trace_id"] for row in labels])


def _cleared(history: History) -> bool:
    passed = history.last_passed()
    return bool(passed and history.alarm and passed.result.created_at > history.alarm.moment)


def _labels(snapshot: Snapshot, watch: Watch, start: datetime) -> list[Row]:
    return snapshot.rows(
        f"""
        SELECT trace_id, l.outcome AS label, v.outcome, v.status IS NOT NULL AND v.retryable IS NOT TRUE AS is_graded,
            l.sampling IN ('random', 'by-label') OR s.version = $version AS is_known,
            l.sampling = 'by-verdict' AND l."sample" IS NULL AS is_imported,
            CASE WHEN s.version = $version THEN s.odds END AS odds
        FROM labels l JOIN traces t USING (trace_id)
        LEFT JOIN {verdicts_of(watch.grader)} v USING (trace_id, content_hash)
        LEFT JOIN (
            SELECT "sample", version,
                max(probability) FILTER (stratum = 'pass') / max(probability) FILTER (stratum = 'fail') AS odds
            FROM samples GROUP BY ALL
        ) s USING ("sample")
        WHERE l.criterion = $criterion AND l.rule_is_current AND t.dataset = $dataset
            AND v.status IS DISTINCT FROM 'not_applicable'
            AND trace_id NOT IN (
                SELECT trace_id FROM label_history WHERE criterion = $criterion AND "time" <= $start
            )
        """,
        version=watch.grader.version,
        criterion=watch.grader.config.criterion,
        dataset=watch.dataset,
        start=start,
    )


def _with_imported_odds(snapshot: Snapshot, watch: Watch, labels: list[Row]) -> list[Row]:
    """Labels drawn by verdict elsewhere have no recorded probabilities, so the traffic's verdicts give them."""
    imported = [
        Item(label_outcome=row["label"], outcome=row["outcome"], trace_id=row["trace_id"])
        for row in labels
        if row["is_imported"]
    ]
    weighed = weigh(snapshot, watch.grader, imported)
    passed, failed = ([item.weight for item in weighed.items if item.outcome == said] for said in ("pass", "fail"))
    if weighed.problem or not (passed and failed):
        return labels
    return [
        row | {"odds": fmean(failed) / fmean(passed), "is_known": True} if row["is_imported"] else row for row in labels
    ]


def _decide(watch: Watch, labels: list[Row], before: Row, ungraded: int) -> DriftCheck:
    policy, limit = watch.workspace.config.trust, alarm_at(watch.checks_a_year)
    details: Row = {}
    for name, least in (("pass", policy.min_tpr), ("fail", policy.min_tnr)):
        # `odds` is for a verdict of pass against one of fail, and which of those is wrong depends on the class.
        power = 1 if name == "fail" else -1
        odds = [((row["odds"] or 1) ** power, row) for row in labels if row["label"] == name]
        total, wrong = Counter(r for r, _ in odds), Counter(r for r, row in odds if row["outcome"] != name)
        detector = Detector(least, tuple(before.get(name, {}).get("logs", ())))
        detector = detector.after(Batch(count, wrong[r], r) for r, count in total.items())
        details[name] = {
            "labels": total.total(),
            "wrong": wrong.total(),
            "value": detector.value,
            "logs": detector.logs,
        }
    highest, passes, fails = max(one["value"] for one in details.values()), details["pass"], details["fail"]
    details["alarm_at"] = limit
    waiting = Reason(Why.LABELS_AWAIT_VERDICTS, labels=ungraded) if ungraded else None
    if not labels:
        held = Reason(Why.WARNING_STANDS) if highest >= WARN_AT else None
        return drift_check("waiting_for_labels", Reason(Why.NO_FRESH_LABELS), held, waiting, details=details)
    missed = Reason(
        Why.MISSED_FRESH_LABELS,
        wrong_fails=fails["wrong"],
        fails=fails["labels"],
        wrong_passes=passes["wrong"],
        passes=passes["labels"],
    )
    unchecked = None if all(row["is_known"] for row in labels) else Reason(Why.FRESH_LABELS_UNCHECKED)
    if highest >= limit:
        return drift_check("alarm", missed, waiting, unchecked, details=details)
    fewest = min(passes["labels"], fails["labels"])
    few = Reason(Why.FEW_FRESH_LABELS, labels=fewest) if fewest < _FEW_LABELS else None
    return drift_check("warning" if highest >= WARN_AT else "ok", missed, waiting, unchecked, few, details=details)
