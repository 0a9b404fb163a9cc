"""Does it still agree with people? Each fresh label is counted once, by a detector for its class."""

from collections import Counter
from datetime import datetime
from statistics import fmean

from judgeflow.errors import counted
from judgeflow.engine.plan import verdicts_of
from judgeflow.engine.selection import Selection
from judgeflow.schemas.results import DriftCheck
from judgeflow.stats.drift import WARN_AT, Batch, Detector, alarm_at
from judgeflow.sql import Connection, Row, rows
from judgeflow.trust.history import History
from judgeflow.labels.items import Item
from judgeflow.labels.weights import weigh
from judgeflow.trust.drift.watch import Watch

_FEW_LABELS = 30


def check_agreement(watch: Watch) -> DriftCheck:
    workspace, grader = watch.workspace, watch.grader
    if workspace.criterion(grader.config.criterion).pairwise:
        reason = "Pairs have no pass and fail to watch. `certify --renew` measures it on fresh labels."
        return watch.record("agreement", DriftCheck(status="not_applicable", reason=reason))
    with workspace.store.lock(f"agreement-{grader.name}"):
        with workspace.connect() as connection:
            history = History(connection, grader)
            start = history.trusted_since()
            if history.alarm and not start and not _cleared(history):
                return watch.record("agreement", DriftCheck(status="alarm", reason=history.alarm.reason))
            if not start:
                reason = "It has no certificate for fresh labels to be held against."
                return watch.record("agreement", DriftCheck(status="waiting_for_labels", reason=reason))
            earlier = [row for row in watch.earlier(connection, "agreement") if row["version"] == grader.version]
            earlier = [row for row in earlier if row["checked_at"] > start and row["trace_ids"]]
            used = {trace_id for row in earlier for trace_id in row["trace_ids"]}
            fresh = {row["trace_id"] for row in _labels(connection, watch, start)} - used
        if fresh:
            watch.run.grade(grader, Selection(trace_ids=tuple(fresh)))
        with workspace.connect() as connection:
            # An outage is not the judge's mistake, so those labels wait for a verdict.
            labels = [row for row in _labels(connection, watch, start) if row["is_graded"] and row["trace_id"] in fresh]
            labels = _with_imported_odds(connection, watch, labels)
        check = _decide(watch, labels, earlier[-1]["details"] if earlier else {}, ungraded=len(fresh) - len(labels))
        return watch.record("agreement", check, [row["trace_id"] for row in labels])


def _cleared(history: History) -> bool:
    passed = history.last_passed()
    return bool(passed and history.alarm and passed.result.created_at > history.alarm.moment)


def _labels(connection: Connection, watch: Watch, start: datetime) -> list[Row]:
    return rows(
        connection,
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
                SELECT trace_id FROM stored.labels WHERE criterion = $criterion AND labelled_at <= $start
            )
        """,
        version=watch.grader.version,
        criterion=watch.grader.config.criterion,
        dataset=watch.dataset,
        start=start,
    )


def _with_imported_odds(connection: Connection, watch: Watch, labels: list[Row]) -> list[Row]:
    """Labels drawn by verdict elsewhere have no recorded probabilities, so the traffic's verdicts give them."""
    imported = [Item(row["label"], row["outcome"], trace_id=row["trace_id"]) for row in labels if row["is_imported"]]
    weighed = weigh(connection, watch.grader, imported)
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
        odds = [((row["odds"] or 1) ** (1 if name == "fail" else -1), row) for row in labels if row["label"] == name]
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
    waiting = f" Labels that wait for a verdict: {ungraded:,}." if ungraded else ""
    if not labels:
        held = " The last ones raised a warning." if highest >= WARN_AT else ""
        return DriftCheck(
            status="waiting_for_labels", reason=f"There are no fresh labels.{held}{waiting}", details=details
        )
    reason = (
        f"On fresh labels it missed {fails['wrong']:,} of {counted(fails['labels'], 'fail')} and "
        f"{passes['wrong']:,} of {counted(passes['labels'], 'pass', 'passes')}.{waiting}"
    )
    if not all(row["is_known"] for row in labels):
        reason += " Some were hand-picked or drawn by another grader's verdicts, so the assumptions are unchecked."
    if highest >= limit:
        return DriftCheck(status="alarm", reason=reason, details=details)
    if (fewest := min(passes["labels"], fails["labels"])) < _FEW_LABELS:
        reason += (
            f" With {counted(fewest, 'label')} of a class, only a large fall shows soon; a small one takes months."
        )
    return DriftCheck(status="warning" if highest >= WARN_AT else "ok", reason=reason, details=details)
