"""Trust in a grader that another store certified, as `judgeflow.lock` has it."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from judgeflow.clock import now
from judgeflow.errors import JudgeflowError
from judgeflow.graders.base import UPGRADE, AnyGrader
from judgeflow.project.folder import rule_hash
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.config import TrustPolicy
from judgeflow.schemas.decisions import Action, NextStep, Reason, Why
from judgeflow.schemas.lock import LOCK_FILE, LockedVersion
from judgeflow.schemas.results import GraderStatus
from judgeflow.store.calibrations import read_calibrations
from judgeflow.store.snapshot import Snapshot
from judgeflow.trust.contradiction import warning_since
from judgeflow.trust.history import History
from judgeflow.trust.notes import alarmed
from judgeflow.trust.standing import Standing, certified_parts, changed_parts


def locked_parts(workspace: Workspace, grader: AnyGrader) -> dict[str, str]:
    return certified_parts(grader, rule_hash(workspace.criterion(grader.config.criterion)))


def locked_status(
    snapshot: Snapshot, workspace: Workspace, grader: AnyGrader, entries: Mapping[str, LockedVersion], history: History
) -> GraderStatus:
    """`history` is this store's. It can speak against the other store's certificate, and never for it."""
    name, policy = grader.name, workspace.config.trust
    entry = entries.get(grader.version) or list(entries.values())[-1]
    standing = locked_standing(name, entry, locked_parts(workspace, grader), policy, now())
    if grader.version not in entries and grader.version_before_upgrade in entries:
        standing = Standing("lapsed", [Reason(Why.UPGRADED)], NextStep(Action.REVALIDATE, name), [UPGRADE])
    where = Why.CERTIFIED_ELSEWHERE if standing.trust == "trusted" else Why.MEND_IT_ELSEWHERE
    if standing.trust == "trusted" and entry.valid_from and (against := _against_it(history, entry.valid_from)):
        standing, where = against, Why.MEND_IT_HERE
    if standing.trust == "trusted":
        standing = replace(
            standing, step=NextStep(Action.IMPORT_VERDICTS if grader.is_imported else Action.GRADE, name)
        )
        if entry.valid_from and (warned := warning_since(snapshot, workspace, grader, entry.valid_from)):
            standing = replace(standing, step=warned.step, warning=warned.reason)
    is_its_own = grader.version in entries and not standing.changed
    return replace(standing, reasons=[*standing.reasons, Reason(where)]).as_status(
        name,
        grader.version,
        needs_trust=grader.needs_trust,
        criterion=grader.config.criterion,
        certificate=entry.certificate,
        expires_at=entry.valid_from + policy.lifetime if entry.valid_from and is_its_own else None,
    )


def _against_it(history: History, valid_from: datetime) -> Standing | None:
    status, alarm, reset, own = NextStep(Action.STATUS), history.alarm, history.reset, history.certificate()
    if alarm and (alarm.is_open or valid_from < alarm.moment):  # only a certificate of this store answers it
        return Standing("lapsed", [alarmed(alarm)], status, ["agreement"])
    if reset and valid_from < reset.moment:
        return Standing("lapsed", [Reason(Why.JUDGE_CHANGED, how=reset.reason)], status, ["model"])
    if own and own.result.gate == "fail" and valid_from < own.result.created_at:
        return Standing("rejected", [Reason(Why.FAILED_ON_TEST, gate=own.result.gate_reason)], status)
    return None


def trusted_elsewhere_since(snapshot: Snapshot, workspace: Workspace, grader: AnyGrader) -> datetime | None:
    entry = workspace.locked_elsewhere(snapshot, grader.name).get(grader.version)
    is_trusted = entry and entry.trust == "trusted" and not changed_parts(entry.parts, locked_parts(workspace, grader))
    return entry.valid_from if entry and is_trusted else None


def check_may_replace(workspace: Workspace, name: str) -> None:
    """An alarm does not travel with labels, so a certificate from here would wipe it out."""
    with workspace.snapshot() as snapshot:
        entries = workspace.lock.of_another_store(name, snapshot.once(read_calibrations))
    if any(entry.is_alarmed or "agreement" in entry.changed for entry in entries.values()):
        raise JudgeflowError(
            f"{LOCK_FILE} says that fresh labels found {name} wrong, in another store. Only that store knows which "
            "labels can answer that alarm, so certify it there. If it is gone for good, take the grader's entry out of "
            "the file, and certify on newly drawn labels."
        )


def check_may_certify(workspace: Workspace, name: str) -> None:
    """Before anything is paid for. This store may have other splits, and know of none of the other's looks."""
    with workspace.snapshot() as snapshot:
        if workspace.locked_elsewhere(snapshot, name):
            raise JudgeflowError(
                f"{LOCK_FILE} holds a certificate of {name} from another store. Certify it where that store is, or "
                "share that store. To replace the certificate from here, first import that store's exported labels, "
                "which bring its splits and test looks, and then pass --replace-lock."
            )


def locked_standing(
    name: str, entry: LockedVersion, parts: Mapping[str, str], policy: TrustPolicy, today: datetime
) -> Standing:
    """What the lock file's entry says of a grader that has these parts today."""
    if changed := changed_parts(entry.parts, parts):
        return Standing(
            "lapsed", [Reason(Why.CHANGED_SINCE_LOCK, parts=changed)], NextStep(Action.REVALIDATE, name), changed
        )
    status = NextStep(Action.STATUS)
    if entry.trust == "trusted" and entry.valid_from and entry.valid_from + policy.lifetime <= today:
        return Standing("lapsed", [Reason(Why.EXPIRED, on=entry.valid_from + policy.lifetime)], status)
    if entry.trust == "trusted" and _is_stricter(policy, entry.policy):
        return Standing("lapsed", [Reason(Why.STRICTER_THAN_LOCK)], status, ["policy"])
    warning = Reason(Why.AS_SAID, reason=entry.warning) if entry.warning else None
    return Standing(entry.trust, [Reason(Why.AS_SAID, reason=entry.reason)], status, entry.changed, warning)


def _is_stricter(policy: TrustPolicy, than: TrustPolicy) -> bool:
    raised = any(value > getattr(than, key) for key, value in policy if key.startswith("min_"))
    return raised or (policy.require, than.require) == ("confirmed", "point")
