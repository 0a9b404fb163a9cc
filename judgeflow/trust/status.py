"""Whether a grader is trusted now. It is worked out afresh, so an edit needs no command to lapse it."""

from collections.abc import Sequence
from dataclasses import replace

from judgeflow.clock import now
from judgeflow.errors import JudgeflowError, Overtaken, StoreDamaged
from judgeflow.graders.base import UPGRADE, AnyGrader
from judgeflow.graders.judges.choosing import ExamplesUnavailable
from judgeflow.graders.load import load_grader
from judgeflow.labels.items import gather
from judgeflow.labels.reading import read_tasks
from judgeflow.labels.weights import Footing
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.decisions import Action, NextStep, Reason, Why
from judgeflow.schemas.graders import Definition
from judgeflow.schemas.results import GraderStatus
from judgeflow.schemas.rows import GraderRow, Item
from judgeflow.store.calibrations import items_used, passed_certificates
from judgeflow.store.graders import read_versions
from judgeflow.store.snapshot import Snapshot
from judgeflow.trust.advice import (
    after_alarm,
    after_expiry,
    improve,
    more_labels,
    once_labelled,
    retryable_errors,
    unless_abandoned,
    unless_labelled_since,
)
from judgeflow.trust.contradiction import warning_of
from judgeflow.trust.examples import changed_examples
from judgeflow.trust.gate import Past, compare
from judgeflow.trust.history import History, Measurement, read_history
from judgeflow.trust.locked import locked_status
from judgeflow.trust.notes import alarmed
from judgeflow.trust.standing import Standing, certified_parts, changed_parts


def graders_in_use(snapshot: Snapshot, workspace: Workspace) -> list[str]:
    """Every grader's file, and each rubric item that has been used alone."""
    used = {one.grader for one in snapshot.once(read_versions)} if workspace.rubric_items else set()
    return list(dict.fromkeys([*workspace.grader_names(), *(item for item in workspace.rubric_items if item in used)]))


def statuses(snapshot: Snapshot, workspace: Workspace) -> list[GraderStatus]:
    """Every grader's. One that cannot be built is not trusted."""
    return _statuses_and_errors(snapshot, workspace)[0]


def _statuses_and_errors(snapshot: Snapshot, workspace: Workspace) -> tuple[list[GraderStatus], list[JudgeflowError]]:
    found, errors = [], []
    for name in graders_in_use(snapshot, workspace):
        try:
            found.append(status_of(snapshot, workspace, load_grader(workspace, name)))
        except ExamplesUnavailable as error:
            found.append(
                _unbuilt(
                    snapshot,
                    name,
                    error,
                    Action.SPLIT if snapshot.count("labels WHERE split IS NULL") else Action.IMPORT_LABELS,
                )
            )
        except (StoreDamaged, Overtaken):
            raise
        except JudgeflowError as error:
            found.append(_unbuilt(snapshot, name, error, Action.STATUS))
            errors.append(error)
    return found, errors


def by_urgency(found: Sequence[GraderStatus]) -> list[GraderStatus]:
    order = ("lapsed", "rejected", "insufficient", "trusted", "unvalidated")
    return sorted(found, key=lambda status: (not status.needs_trust, order.index(status.trust)))


def checked_statuses(workspace: Workspace) -> list[GraderStatus]:
    """Every grader's status, or one error that names every file with a mistake in it."""
    workspace.check_config()
    with workspace.snapshot() as snapshot:
        found, errors = _statuses_and_errors(snapshot, workspace)
    for name in workspace.criterion_names():
        try:
            workspace.criterion(name)
        except JudgeflowError as error:
            errors.append(error)
    if errors:
        raise JudgeflowError("\n".join(dict.fromkeys(map(str, errors))))
    return found


def status_of(snapshot: Snapshot, workspace: Workspace, grader: AnyGrader) -> GraderStatus:
    history = read_history(snapshot, grader)
    if entries := workspace.locked_elsewhere(snapshot, grader.name):
        return locked_status(snapshot, workspace, grader, entries, history)
    certificate = history.certificate()
    passed = certificate is not None and certificate.result.gate == "pass"
    standing = _standing(snapshot, workspace, grader, history)
    return replace(standing, step=unless_abandoned(grader, standing.step)).as_status(
        grader.name,
        grader.version,
        criterion=grader.config.criterion,
        needs_trust=grader.needs_trust,
        certificate=certificate.result.calibration_id if certificate else None,
        expires_at=certificate.expires_at(workspace.config.trust) if certificate and passed else None,
    )


def _unbuilt(snapshot: Snapshot, name: str, error: JudgeflowError, action: Action) -> GraderStatus:
    has_passed = any(row.grader == name for row in passed_certificates(snapshot))
    reason = Reason(Why.CANNOT_BE_BUILT, error=str(error))
    return Standing("lapsed" if has_passed else "unvalidated", [reason], NextStep(action)).as_status(name, None)


def _standing(snapshot: Snapshot, workspace: Workspace, grader: AnyGrader, history: History) -> Standing:
    certificate = history.certificate()
    is_undecided = certificate is None or certificate.result.gate == "insufficient"
    if is_undecided and (lapse := _lapse(snapshot, grader, history)):
        return lapse
    if certificate is None:
        return _uncertified(snapshot, grader, history)
    result = certificate.result
    if result.gate == "pass":
        return _still_holds(snapshot, workspace, grader, history, certificate)
    if result.gate == "fail":
        may_mend = (
            len(retryable_errors(snapshot, grader, gather(snapshot, grader, result.criterion, ["test"]))) > result.wrong
        )
        step = NextStep(Action.CERTIFY, grader.reference) if may_mend else improve(grader)
        return Standing("rejected", [Reason(Why.FAILED_ON_TEST, gate=result.gate_reason)], step)
    reason = Reason(Why.TEST_CANNOT_DECIDE, gate=result.gate_reason, left_out=certificate.left_out)
    if (alarm := history.traffic_alarm) and alarm.is_open:
        return Standing("insufficient", [reason], after_alarm(snapshot, grader, history, alarm))
    step = more_labels(snapshot, result, workspace.config.trust)
    return Standing("insufficient", [reason], unless_labelled_since(snapshot, grader, result.created_at, step))


def _lapse(snapshot: Snapshot, grader: AnyGrader, history: History) -> Standing | None:
    """What took trust away from a grader whose files may not have changed at all."""
    last, on_dev = history.last_passed(), [one.result for one in history.of_this_version("dev")]
    failed_revalidation = any(result.revalidating and result.gate == "fail" for result in on_dev)
    if failed_revalidation and on_dev[-1].gate == "fail":
        changed = _changed_since(snapshot, grader, history, last) if last else []
        return Standing("rejected", [Reason(Why.FAILED_ON_DEV, gate=on_dev[-1].gate_reason)], improve(grader), changed)
    if last is None:
        return None
    alarm, reset = history.alarm, history.reset
    if alarm and last.result.created_at < alarm.moment:
        step = after_alarm(snapshot, grader, history, alarm)
        exhausted = [Reason(Why.NONE_LEFT_TO_DRAW)] if step.action is Action.INGEST else []
        return Standing("lapsed", [alarmed(alarm), *exhausted], step, ["agreement"])
    if reset and last.result.version == grader.version and last.result.created_at < reset.moment:
        reason = Reason(Why.JUDGE_CHANGED, how=reset.reason)
        return Standing("lapsed", [reason], NextStep(Action.REVALIDATE, grader.reference), ["model"])
    return None


def _uncertified(snapshot: Snapshot, grader: AnyGrader, history: History) -> Standing:
    criterion, last = grader.config.criterion, history.last_passed()
    if last and last.result.grader == grader.name:
        changed = _changed_since(snapshot, grader, history, last)
        reason = Reason(Why.PARTS_CHANGED, parts=changed, version=last.result.version, on=last.result.created_at)
        if _is_upgraded(snapshot, grader, last.result.version):
            reason, changed = (
                Reason(Why.UPGRADED),
                [UPGRADE, *(part for part in changed if part in ("rule", "criterion"))],
            )
        step = once_labelled(snapshot, criterion, NextStep(Action.REVALIDATE, grader.reference))
        return Standing("lapsed", [reason, *changed_examples(grader, last.result.version)], step, changed)
    on_dev = history.of_this_version("dev")
    if on_dev and on_dev[-1].result.gate == "pass":
        return Standing("unvalidated", [Reason(Why.PASSES_ON_DEV)], NextStep(Action.CERTIFY, grader.reference))
    reason = Reason(Why.MEASURED_ON_DEV, gate=on_dev[-1].result.gate_reason) if on_dev else Reason(Why.NO_CERTIFICATE)
    step = once_labelled(snapshot, criterion, NextStep(Action.CALIBRATE, grader.reference))
    return Standing("unvalidated", [reason], step)


def _is_upgraded(snapshot: Snapshot, grader: AnyGrader, certified: str) -> bool:
    if certified != grader.version_before_upgrade or certified == grader.version:
        return False
    stored = [Definition.model_validate_json(row.definition) for row in snapshot.read(GraderRow, version=certified)]
    return not grader.judge or all(grader.judge.provider.was_upgraded_from(one.config) for one in stored)


def _changed_since(snapshot: Snapshot, grader: AnyGrader, history: History, certified: Measurement) -> list[str]:
    stored = (one.parts for one in snapshot.once(read_versions) if one.version == certified.result.version)
    # A check's verdicts do not depend on the rule, but the labels that vouched for it do.
    before = {**next(stored, {}), "rule": certified.rule_hash, "criterion": certified.result.criterion}
    return changed_parts(before, certified_parts(grader, history.identity.rule_hash))


def _still_holds(
    snapshot: Snapshot, workspace: Workspace, grader: AnyGrader, history: History, certificate: Measurement
) -> Standing:
    policy, result = workspace.config.trust, certificate.result
    expires_at = certificate.expires_at(policy)
    if expires_at <= now():
        reasons = [Reason(Why.EXPIRED, on=expires_at), Reason(Why.RENEW_ON_FRESH_LABELS)]
        return Standing("lapsed", reasons, after_expiry(snapshot, grader, history, certificate))
    then = items_used(snapshot, result.calibration_id)
    items = _as_labelled_now(snapshot, result.criterion, then)
    if items != then or policy != certificate.policy:
        tasks, was_unconfirmed = read_tasks(snapshot, [item.trace_id for item in items]), result.evidence != "confirmed"
        footing = Footing(tasks=tasks, is_partial=was_unconfirmed and bool(result.hand_picked))
        past = Past(cannot_confirm=was_unconfirmed and bool(result.skipped))
        decision = compare(items, workspace.criterion(result.criterion), policy, footing, past).decide()
        certify = NextStep(Action.CERTIFY, grader.reference)
        if decision.gate != "pass" and items != then:
            return Standing("lapsed", [Reason(Why.LABELS_CHANGED, gate=decision.reason)], certify, ["labels"])
        if decision.gate != "pass":
            return Standing("lapsed", [Reason(Why.POLICY_STRICTER, gate=decision.reason)], certify, ["policy"])
    reasons = [Reason(Why.CERTIFIED, certificate=result, until=expires_at)]
    if gone := len(then) - len(items):
        reasons.append(Reason(Why.PASSES_WITHOUT, traces=gone))
    if warned := warning_of(snapshot, workspace, grader, history, result):
        return Standing("trusted", reasons, warned.step, warning=warned.reason)
    action = Action.IMPORT_VERDICTS if grader.is_imported else Action.GRADE
    return Standing("trusted", reasons, NextStep(action, grader.reference))


def _as_labelled_now(snapshot: Snapshot, criterion: str, items: Sequence[Item]) -> list[Item]:
    """A certificate's verdicts against those of its labels that still count."""
    query = f"""
        SELECT trace_id, content_hash, outcome, category FROM {snapshot.whole_labels()}
        WHERE criterion = $name AND rule_is_current AND split = 'test'
    """
    labels = {(row["trace_id"], row["content_hash"]): row for row in snapshot.rows(query, name=criterion)}
    return [
        replace(item, label_outcome=label["outcome"], label_category=label["category"])
        for item in items
        if (label := labels.get((item.trace_id, item.content_hash)))
    ]
