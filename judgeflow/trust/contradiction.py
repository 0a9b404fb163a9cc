"""Labels that came after a certificate and speak against it. They warn; only a drift check's alarm lapses trust."""

from dataclasses import dataclass
from datetime import datetime
from functools import cache

from judgeflow.graders.base import AnyGrader
from judgeflow.labels.choices import how_to_count
from judgeflow.labels.items import gather
from judgeflow.labels.reading import read_choices, read_tasks
from judgeflow.labels.splits import ANY_SPLIT
from judgeflow.labels.undrawn import undrawn
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.decisions import Action, Draw, NextStep, Reason, Why
from judgeflow.schemas.results import Calibration
from judgeflow.store.calibrations import passed_certificates
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.verdicts import Versioned
from judgeflow.trust.advice import get_labels, sample_from
from judgeflow.trust.doubts import Doubt, Doubter
from judgeflow.trust.history import History, read_history
from judgeflow.trust.notes import alarmed_traffic

_RECENT_VERSIONS = 3
_GRADED_SHARE_THAT_COUNTS_AS_TRIED = 0.25


@dataclass(frozen=True)
class Warned:
    reason: Reason
    step: NextStep


@dataclass(frozen=True)
class _Certified:
    name: str
    version: str


def warning_of(
    snapshot: Snapshot, workspace: Workspace, grader: AnyGrader, history: History, certificate: Calibration
) -> Warned | None:
    criterion = certificate.criterion
    doubt = _doubt(
        snapshot,
        workspace,
        grader,
        criterion,
        _first_trust_in_any_grader(snapshot, criterion, history),
        certificate.labels_since,
    )
    if doubt is None:
        return _untried_on_changed_traffic(snapshot, grader, history, certificate)
    if doubt.is_drawn:
        reason = Reason(Why.CONTRADICTED, wrong=doubt.wrong, labels=len(doubt.items), dataset=doubt.dataset)
        return Warned(reason, _to_renew(snapshot, grader, history, certificate, doubt))
    if doubt.dataset in undrawn(snapshot, criterion, doubt.since):
        step = sample_from(snapshot, doubt.dataset, criterion, Draw(_sample_size(certificate, workspace), doubt.since))
    else:
        step = get_labels(snapshot, criterion, Draw(_sample_size(certificate, workspace)))
    return _picked_contradict(doubt, step)


def warning_since(snapshot: Snapshot, workspace: Workspace, grader: AnyGrader, certified_at: datetime) -> Warned | None:
    """For a certificate of another store, which has not seen this store's labels."""
    doubt = _doubt(snapshot, workspace, grader, grader.config.criterion, certified_at, None)
    if doubt is None:
        return None
    if doubt.is_drawn:
        reason = Reason(Why.CONTRADICTED, wrong=doubt.wrong, labels=len(doubt.items), dataset=doubt.dataset)
        return Warned(reason, NextStep(Action.DRIFT, grader.reference, doubt.dataset))
    step = get_labels(snapshot, grader.config.criterion, Draw(), [doubt.dataset])
    return _picked_contradict(doubt, step)


def _picked_contradict(doubt: Doubt, step: NextStep) -> Warned:
    remedy = how_to_count(doubt.choices)
    return Warned(
        Reason(Why.PICKED_CONTRADICT, wrong=doubt.wrong, labels=len(doubt.items), settle=step, remedy=remedy), step
    )


def _to_renew(
    snapshot: Snapshot, grader: AnyGrader, history: History, certificate: Calibration, doubt: Doubt
) -> NextStep:
    """If a renewal has found these labels too few, more are needed first."""
    criterion, last = certificate.criterion, history.of_this_version("test")[-1].result
    if last.gate != "insufficient" or last.created_at < snapshot.once(_last_labelled)[criterion]:
        return NextStep(Action.RENEW, grader.reference)
    if doubt.dataset not in undrawn(snapshot, criterion, doubt.since):
        return NextStep(Action.DRIFT, grader.reference, doubt.dataset)
    return sample_from(snapshot, doubt.dataset, criterion, Draw(since=doubt.since, for_certificate=True))


def disputed_traces(workspace: Workspace, grader: AnyGrader) -> tuple[str, ...]:
    """Those whose labels contradict a grader that was certified lately. Its successor must face them too."""
    criterion, found = grader.config.criterion, set[str]()
    with workspace.snapshot() as snapshot:
        since = _first_trust_in_any_grader(snapshot, criterion, read_history(snapshot, grader))
        passed = dict.fromkeys(
            _Certified(row.grader, row.version)
            for row in reversed(passed_certificates(snapshot))
            if row.criterion == criterion and row.version != grader.version
        )
        for earlier in list(passed)[:_RECENT_VERSIONS]:
            if doubt := _doubt(snapshot, workspace, earlier, criterion, since, None):
                found |= {item.trace_id for item in doubt.items}
    return tuple(sorted(found))


def _first_trust_in_any_grader(snapshot: Snapshot, criterion: str, history: History) -> datetime | None:
    """Neither an edit nor a new name makes later labels old. An alarm starts afresh."""
    passed = (row.created_at for row in passed_certificates(snapshot) if row.criterion == criterion)
    return next((moment for moment in passed if not history.alarm or moment > history.alarm.moment), None)


def _doubt(
    snapshot: Snapshot,
    workspace: Workspace,
    grader: Versioned,
    criterion: str,
    since: datetime | None,
    renewed_on_labels_since: datetime | None,
) -> Doubt | None:
    if since is None or (snapshot.once(_last_labelled).get(criterion) or since) <= since:
        return None
    choices = read_choices(snapshot, criterion, grader.name)
    later = [item for item in gather(snapshot, grader, criterion, ANY_SPLIT) if choices[item.trace_id].at > since]
    tasks = cache(lambda: read_tasks(snapshot, [item.trace_id for item in later]))
    doubter = Doubter(choices, workspace.criterion(criterion), workspace.config.trust, tasks)
    recent = [item for item in later if choices[item.trace_id].at > (renewed_on_labels_since or since)]
    return doubter.among_drawn(recent) or doubter.among_picked(
        later, lambda doubt: doubt.dataset in undrawn(snapshot, criterion, doubt.since)
    )


def _last_labelled(snapshot: Snapshot) -> dict[str, datetime]:
    query = 'SELECT criterion, max("time") AS last FROM label_history GROUP BY 1'
    return {row["criterion"]: row["last"] for row in snapshot.rows(query)}


def _sample_size(certificate: Calibration, workspace: Workspace) -> int:
    """Enough to hold twice the labels of the rarer class that the gate asks for, in hundreds."""
    passes, fails = (certificate.tp or 0) + (certificate.fn or 0), (certificate.fp or 0) + (certificate.tn or 0)
    rarer = min(passes, fails) / certificate.n if passes and fails else 1
    return 100 * max(1, round(2 * workspace.config.trust.min_per_class / rarer / 100))


def _untried_on_changed_traffic(
    snapshot: Snapshot, grader: AnyGrader, history: History, certificate: Calibration
) -> Warned | None:
    alarm = history.traffic_alarm
    if alarm is None or alarm.moment < certificate.created_at:
        return None
    choices = read_choices(snapshot, certificate.criterion, grader.name)
    concerned = [
        item
        for item in gather(snapshot, grader, certificate.criterion, ANY_SPLIT)
        if choices[item.trace_id].shows_error_rates and alarm.concerns(choices[item.trace_id].place)
    ]
    if sum(item.attempt is not None for item in concerned) >= _GRADED_SHARE_THAT_COUNTS_AS_TRIED * len(concerned):
        return None
    action = Action.IMPORT_VERDICTS if grader.is_imported else Action.DRIFT
    reason = Reason(Why.UNTRIED_ON_CHANGED_TRAFFIC, grader=alarm.grader, traffic=alarmed_traffic(alarm))
    return Warned(reason, NextStep(action, grader.reference, alarm.dataset))
