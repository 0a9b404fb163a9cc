"""What to do next."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from judgeflow.graders.base import AnyGrader
from judgeflow.labels.reading import read_choices
from judgeflow.labels.undrawn import new_since, undrawn, waiting_sample
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.config import TrustPolicy
from judgeflow.schemas.decisions import Action, Draw, NextStep
from judgeflow.schemas.layout import as_arrow
from judgeflow.schemas.results import Calibration, GraderStatus
from judgeflow.schemas.rows import Item, LabelRow
from judgeflow.stats.planning import in_tens
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.verdicts import verdicts_of
from judgeflow.trust.history import History, Measurement
from judgeflow.trust.windows import Alarm

_SIZE_FACTOR, _LEAST_DEV_SHARE = 1.3, 0.4


def labels_under_other_rules(snapshot: Snapshot, criterion: str) -> int:
    return snapshot.once(_label_counts)[criterion, False]


def get_labels(snapshot: Snapshot, criterion: str, draw: Draw | None = None, datasets: Sequence[str] = ()) -> NextStep:
    """A sample, of the first of `datasets` that has traces left, or of another. With none, labels from elsewhere."""
    if labels_under_other_rules(snapshot, criterion):
        return NextStep(Action.CARRY_LABELS, criterion=criterion)
    if waiting := waiting_sample(snapshot, criterion):
        return NextStep(Action.REVIEW, subject=waiting)
    room = undrawn(snapshot, criterion) if draw else {}
    dataset = next((name for name in [*datasets, *room] if name in room), None)
    if draw is None or dataset is None:
        return NextStep(Action.IMPORT_LABELS, criterion=criterion)
    return sample_from(snapshot, dataset, criterion, replace(draw, size=min(draw.size, room[dataset])))


def more_labels(snapshot: Snapshot, result: Calibration, policy: TrustPolicy) -> NextStep:
    """For a calibration that had too few."""
    if result.skipped and (skipped := waiting_sample(snapshot, result.criterion, however_old=True)):
        return NextStep(Action.REVIEW, subject=skipped)
    share = 1 if result.split != "dev" else _LEAST_DEV_SHARE
    size = in_tens(_traces_wanted(result, policy) / share)
    datasets = [one.dataset for one in sorted(result.covers, key=lambda one: -one.labels)]
    return get_labels(snapshot, result.criterion, Draw(size, for_certificate=result.split == "test"), datasets)


def _traces_wanted(result: Calibration, policy: TrustPolicy) -> float:
    """Enough to bring each class to what it needs, at the shares seen, with some to spare."""
    wanted = [float(result.labels_needed)]
    if not result.pairwise:
        classes = {"pass": (result.tp or 0) + (result.fn or 0), "fail": (result.fp or 0) + (result.tn or 0)}
        has_each = min(classes.values()) >= policy.min_per_class and result.n >= policy.min_labels
        for name, have in classes.items():
            to_confirm = (result.labels_to_confirm.get(name) or 0) if has_each and not result.reweighted else 0
            wanted.append(max(policy.min_per_class - have, to_confirm) * (result.n + 4) / (have + 1))
    return _SIZE_FACTOR * max(wanted) if any(one > 0 for one in wanted) else Draw().size


def once_labelled(snapshot: Snapshot, criterion: str, step: NextStep) -> NextStep:
    """The step, unless there are no labels for it to use."""
    return step if snapshot.once(_label_counts)[criterion, True] else get_labels(snapshot, criterion)


def sample_from(
    snapshot: Snapshot, dataset: str, criterion: str, draw: Draw, grader: str = "", drawn_after: datetime | None = None
) -> NextStep:
    """Unless the last sample of it, if drawn after `drawn_after`, still waits for its labels."""
    if waiting := waiting_sample(snapshot, criterion, dataset, drawn_after):
        return NextStep(Action.REVIEW, subject=waiting)
    return NextStep(Action.SAMPLE, grader, dataset, criterion, draw)


def sample_new(snapshot: Snapshot, dataset: str, criterion: str) -> NextStep:
    return sample_from(snapshot, dataset, criterion, Draw(since=new_since(snapshot, criterion, dataset)))


def retryable_errors(snapshot: Snapshot, grader: AnyGrader, items: Sequence[Item]) -> list[str]:
    """The traces on which its call failed, and will be made again."""
    snapshot.register("measured", as_arrow(Item, items).select(["trace_id", "content_hash"]))
    return snapshot.column(
        f"SELECT trace_id FROM {verdicts_of(grader)} SEMI JOIN measured USING (trace_id, content_hash) WHERE retryable"
    )


def improve(grader: AnyGrader) -> NextStep:
    """An outside judge is improved outside, so calibrating it again would show nothing new.

    A function that stands in for a model cannot revise its own prompt.
    """
    if grader.is_imported:
        return NextStep(Action.IMPORT_REVISION, grader.name)
    if grader.judge and (grader.judge.provider.is_billed or grader.sources.project.config.assistant):
        return NextStep(Action.IMPROVE, grader.reference)
    return NextStep(Action.CALIBRATE, grader.reference)


def unless_abandoned(grader: AnyGrader, step: NextStep) -> NextStep:
    """A version that its files no longer give is not one to spend more on."""
    return step if grader.sources.live or not step.grader else NextStep(Action.STATUS)


def after_calibration(
    snapshot: Snapshot, workspace: Workspace, grader: AnyGrader, result: Calibration, status: GraderStatus
) -> NextStep:
    """Never the command that gave this result."""
    step = _after_calibration(snapshot, workspace.config.trust, grader, result, status)
    just_run = (Action.CERTIFY, Action.RENEW, Action.REVALIDATE) if result.split == "test" else (Action.CALIBRATE,)
    if step.action in just_run or (result.revalidating and step.action is Action.REVALIDATE):
        if result.errors:
            return NextStep(Action.LIST_ERRORS, subject=result.version)
        return more_labels(snapshot, result, workspace.config.trust)
    return unless_abandoned(grader, step)


def _after_calibration(
    snapshot: Snapshot, policy: TrustPolicy, grader: AnyGrader, result: Calibration, status: GraderStatus
) -> NextStep:
    is_alarmed = "agreement" in status.changed
    if result.gate == "insufficient":
        has_its_own_remedy = is_alarmed or status.step.action in (Action.SAMPLE, Action.REVIEW)
        return status.step if has_its_own_remedy else more_labels(snapshot, result, policy)
    if result.split == "test":
        return status.step
    if result.gate == "pass":
        is_decided = status.trust == "trusted" or is_alarmed or status.certificate
        return status.step if is_decided else NextStep(Action.CERTIFY, grader.reference)
    if result.errors > result.wrong or not result.disagreements:
        return NextStep(Action.LIST_ERRORS, subject=result.version) if result.errors else improve(grader)
    return NextStep(Action.SHOW, grader.reference, result.disagreements[0].trace_id)


def after_drift(snapshot: Snapshot, status: GraderStatus, dataset: str) -> NextStep:
    """A trusted grader stays so only while fresh labels keep coming."""
    if status.trust != "trusted" or status.step.action in (Action.SAMPLE, Action.REVIEW):
        return status.step
    return sample_new(snapshot, dataset, status.criterion)


def unless_labelled_since(snapshot: Snapshot, grader: AnyGrader, tried_at: datetime, step: NextStep) -> NextStep:
    """Labels that came after the last try are used before more are asked for."""
    later = f"{snapshot.whole_labels()} WHERE criterion = $name AND labelled_at > $at"
    is_asking = step.action in (Action.SAMPLE, Action.IMPORT_LABELS)
    if is_asking and snapshot.count(later, name=grader.config.criterion, at=tried_at):
        return NextStep(Action.CERTIFY, grader.reference)
    return step


def after_alarm(snapshot: Snapshot, grader: AnyGrader, history: History, alarm: Alarm) -> NextStep:
    criterion, tried = grader.config.criterion, history.of_this_version("test")
    last_tried = tried[-1].result.created_at if tried else alarm.moment
    draw = Draw(since=alarm.since, only=alarm.only, for_certificate=True)
    step = sample_from(snapshot, alarm.dataset, criterion, draw, drawn_after=alarm.moment)
    has_untried = any(
        choice.labelled_at and choice.labelled_at > last_tried and alarm.admits(choice)
        for choice in read_choices(snapshot, criterion, grader.name).values()
    )
    if step.action is not Action.SAMPLE:
        return step
    if has_untried:
        return NextStep(Action.CERTIFY, grader.reference)
    has_room = alarm.dataset in undrawn(snapshot, criterion, alarm.since, alarm.only)
    return step if has_room else NextStep(Action.INGEST, subject=alarm.dataset)


def after_expiry(snapshot: Snapshot, grader: AnyGrader, history: History, expired: Measurement) -> NextStep:
    result, last_tried = expired.result, history.of_this_version("test")[-1].result.created_at
    step = get_labels(snapshot, result.criterion, Draw(for_certificate=True), [one.dataset for one in result.covers])
    if step.action is Action.SAMPLE:
        step = replace(step, draw=replace(step.draw, since=new_since(snapshot, result.criterion, step.subject)))
    return unless_labelled_since(snapshot, grader, last_tried, step)


def _label_counts(snapshot: Snapshot) -> Counter[tuple[str, bool]]:
    """By criterion, and by whether they answer its present rule."""
    if not snapshot.has(LabelRow):
        return Counter()
    counts = snapshot.rows(
        f"SELECT criterion, rule_is_current, count(*) AS n FROM {snapshot.whole_labels()} GROUP BY ALL"
    )
    return Counter({(row["criterion"], row["rule_is_current"]): row["n"] for row in counts})
