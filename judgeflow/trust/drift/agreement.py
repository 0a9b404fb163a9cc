"""Does it still agree with people? Each fresh label that was drawn is counted once, by a detector for its class."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from judgeflow.engine.selection import Selection
from judgeflow.labels.choices import how_to_count
from judgeflow.labels.evidence import Choice
from judgeflow.labels.items import gather, is_right
from judgeflow.labels.reading import read_choices, read_tasks
from judgeflow.labels.splits import ANY_SPLIT
from judgeflow.render.wording import words
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.results import DriftCheck, DriftStatus
from judgeflow.schemas.rows import Item
from judgeflow.sql import Row
from judgeflow.stats.drift import WARN_AT
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.verdicts import verdicts_of
from judgeflow.trust.contradiction import warning_of, warning_since
from judgeflow.trust.drift.detecting import Detectors, where_it_errs
from judgeflow.trust.drift.watch import Watch, drift_check
from judgeflow.trust.history import read_history
from judgeflow.trust.locked import trusted_elsewhere_since

_FEW_LABELS = 30


@dataclass(frozen=True)
class _Labels:
    """The dataset's, since the grader was first trusted. `fresh` are drawn, graded and not yet counted."""

    choices: Mapping[str, Choice]
    counted: list[Item]
    fresh: list[Item]
    ungraded: list[Item]
    picked: list[Item]


def check_agreement(watch: Watch) -> DriftCheck:
    workspace, grader = watch.workspace, watch.grader
    if workspace.criterion(grader.config.criterion).pairwise:
        return watch.record("agreement", drift_check("not_applicable", Reason(Why.PAIRS_NOT_WATCHED)))
    with workspace.store.locks.checking_agreement(grader.name):
        with workspace.snapshot() as snapshot:
            history = read_history(snapshot, grader)
            certificate, elsewhere = history.certificate(), trusted_elsewhere_since(snapshot, workspace, grader)
            start = history.watched_since() or (None if history.alarm and history.alarm.is_open else elsewhere)
            if history.alarm and not start:
                return watch.record("agreement", DriftCheck(status="alarm", reason=history.alarm.reason))
            if not (start and (elsewhere or (certificate and history.trusted_since()))):
                return watch.record("agreement", drift_check("waiting_for_labels", Reason(Why.NOTHING_TO_HOLD_AGAINST)))
            earlier = [
                row
                for row in watch.earlier(snapshot, "agreement")
                if (row.version, row.dataset) == (grader.version, watch.dataset)
                and row.checked_at > (history.lapsed_at or start)
                and row.trace_ids
            ]
            used = {trace_id for row in earlier for trace_id in row.trace_ids}
            labels = _read(snapshot, watch, start, used)
        if wanted := [item.trace_id for item in [*labels.ungraded, *labels.picked]]:
            watch.run.grade(grader, Selection(trace_ids=tuple(wanted)))
        with workspace.snapshot() as snapshot:
            labels, before = _read(snapshot, watch, start, used), json.loads(earlier[-1].details) if earlier else {}
            logs = {name: before.get(name, {}).get("logs", ()) for name in ("pass", "fail")}
            tasks = read_tasks(snapshot, [item.trace_id for item in labels.fresh])
            detectors = Detectors.of(workspace.config.trust, logs, before.get("draws", 0))
            detectors = detectors.after(labels.fresh, labels.choices, tasks)
            if certificate and not elsewhere:
                warned = warning_of(snapshot, workspace, grader, history, certificate.result)
            else:
                warned = warning_since(snapshot, workspace, grader, start)
        check = _decide(watch, labels, detectors, warned.reason if warned else None)
        return watch.record("agreement", check, [item.trace_id for item in labels.fresh])


def _read(snapshot: Snapshot, watch: Watch, start: datetime, used: set[str]) -> _Labels:
    grader = watch.grader
    choices = read_choices(snapshot, grader.config.criterion, grader.name)
    # An outage is not the judge's mistake, so those labels wait for a verdict.
    may_mend = set(snapshot.column(f"SELECT trace_id FROM {verdicts_of(grader)} WHERE retryable"))
    labels = _Labels(choices, [], [], [], [])
    for item in gather(snapshot, grader, grader.config.criterion, ANY_SPLIT):
        choice = choices[item.trace_id]
        if choice.place.dataset != watch.dataset or choice.at <= start:
            continue
        if not choice.shows_error_rates:
            labels.picked.append(item)
        elif item.trace_id in used:
            labels.counted.append(item)
        elif item.attempt is None or item.trace_id in may_mend:
            labels.ungraded.append(item)
        else:
            labels.fresh.append(item)
    return labels


def _decide(watch: Watch, labels: _Labels, detectors: Detectors, warning: Reason | None) -> DriftCheck:
    details: Row = {
        name: _tally(labels.fresh, name) | {"value": one.value, "logs": one.logs}
        for name, one in detectors.by_class.items()
    }
    details |= {"alarm_at": detectors.limit(watch.checks_a_year), "draws": detectors.draws}
    said = [_missed(details) if labels.fresh else Reason(Why.NO_FRESH_LABELS)]
    if labels.ungraded:
        said.append(Reason(Why.LABELS_AWAIT_VERDICTS, labels=len(labels.ungraded)))
    if labels.fresh and detectors.value >= details["alarm_at"]:
        since, arrived = where_it_errs([*labels.counted, *labels.fresh], labels.choices, watch.workspace.config.trust)
        only, *others = {labels.choices[item.trace_id].frame.only for item in labels.fresh}
        details["traffic"] = {
            "since": since.isoformat(),
            "arrived": arrived.isoformat(),
            "only": None if others else only,
        }
        return DriftCheck(status="alarm", reason=words(*said), details=details)

    status: DriftStatus = "ok" if labels.fresh else "waiting_for_labels"
    if warning or (labels.fresh and detectors.value >= WARN_AT):
        status = "warning"
    elif detectors.value >= WARN_AT:
        said.append(Reason(Why.WARNING_STANDS))
    if labels.picked and not (warning and warning.why is Why.PICKED_CONTRADICT):
        remedy = how_to_count(labels.choices[item.trace_id] for item in labels.picked)
        said.append(Reason(Why.PICKED_NOT_COUNTED, labels=len(labels.picked), remedy=remedy))
    if labels.fresh and (fewest := min(details[name]["labels"] for name in detectors.by_class)) < _FEW_LABELS:
        said.append(Reason(Why.FEW_FRESH_LABELS, labels=fewest))
    return drift_check(status, *said, warning, details=details)


def _tally(items: Sequence[Item], label: str) -> Row:
    own = [item for item in items if item.label_outcome == label]
    return {"labels": len(own), "wrong": sum(not is_right(item) for item in own)}


def _missed(details: Row) -> Reason:
    passes, fails = details["pass"], details["fail"]
    return Reason(
        Why.MISSED_FRESH_LABELS,
        wrong_fails=fails["wrong"],
        fails=fails["labels"],
        wrong_passes=passes["wrong"],
        passes=passes["labels"],
    )
