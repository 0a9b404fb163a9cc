"""Writing `judgeflow.lock`, and deciding the gate from it where there is no store."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pydantic import ValidationError

from judgeflow.clock import now
from judgeflow.errors import JudgeflowError
from judgeflow.graders.base import UPGRADE, AnyGrader
from judgeflow.graders.load import load_grader
from judgeflow.project.files import read_text
from judgeflow.project.folder import ProjectFolder, rule_hash
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.config import TrustPolicy
from judgeflow.schemas.decisions import Action, NextStep, Reason, Why
from judgeflow.schemas.lock import LOCK_FILE, LockedVersion, LockFile
from judgeflow.schemas.results import GraderStatus, JudgesGate
from judgeflow.store.atomic import replace_file
from judgeflow.store.calibrations import read_calibrations
from judgeflow.store.snapshot import Snapshot
from judgeflow.trust.history import read_history
from judgeflow.trust.notes import alarmed
from judgeflow.trust.status import Standing, changed_parts, status_of


def write_lock(workspace: Workspace) -> None:
    """Only graders that this store has certified are rewritten, so a teammate's empty store wipes nothing."""
    path = workspace.root / LOCK_FILE
    with workspace.snapshot() as snapshot:
        if not (names := _certified_here(snapshot)):
            return
        try:
            lock = _read(path)
        except JudgeflowError:
            lock = LockFile()  # a merge conflict, which writing it again settles
        for name in names:
            lock.graders[name] = dict(_entries(snapshot, workspace, name, lock.graders.get(name, {})))
        lock.graders = {name: entries for name, entries in sorted(lock.graders.items()) if entries}
        text = lock.model_dump_json(indent=2) + "\n"
        if not path.exists() or read_text(path) != text:
            replace_file(path, text)


def gate_judges(workspace: Workspace, names: Sequence[str]) -> JudgesGate:
    """A grader that is named is checked even if it needs no trust."""
    workspace.check_config()
    found, from_lock = [], []
    with workspace.snapshot() as snapshot:
        certified = _certified_here(snapshot)
        for name in names or workspace.grader_names():
            if name in certified:
                status = status_of(snapshot, workspace, load_grader(workspace, name))
            else:
                status = _locked_status(snapshot, workspace, _read(workspace.root / LOCK_FILE), name)
            if status.needs_trust or names:
                found.append(status)
                if name not in certified and status.trust != "unvalidated":
                    from_lock.append(name)
    passed = all(status.trust == "trusted" for status in found)
    return JudgesGate(gate="pass" if passed else "fail", graders=found, from_lock=from_lock)


def _certified_here(snapshot: Snapshot) -> set[str]:
    return {row.grader for row in snapshot.once(read_calibrations) if row.split == "test"}


def _read(path: Path) -> LockFile:
    try:
        return LockFile.model_validate_json(read_text(path)) if path.exists() else LockFile()
    except ValidationError as error:
        raise JudgeflowError(
            f"{path} is damaged, or from a newer judgeflow. Where the store is, `judgeflow status` writes it again."
        ) from error


def _entries(
    snapshot: Snapshot, workspace: Workspace, name: str, old: dict[str, LockedVersion]
) -> Iterator[tuple[str, LockedVersion]]:
    """The present version, after the earlier ones that are still trusted, which undoing an edit returns to."""
    graders: dict[str, AnyGrader] = {}
    for address in [*(f"{name}@{version}" for version, entry in old.items() if entry.trust == "trusted"), name]:
        with suppress(JudgeflowError):
            grader = load_grader(workspace, address)
            graders.pop(grader.version, None)
            graders[grader.version] = grader
    policy = workspace.config.trust
    for version, grader in graders.items():
        status = status_of(snapshot, workspace, grader)
        judges = [judge for judge in grader.judges if judge.example_hashes]
        entry = LockedVersion(
            **status.model_dump(include={"trust", "reason", "changed", "certificate", "warning"}),
            parts=_parts(workspace, grader),
            valid_from=status.expires_at and status.expires_at - policy.lifetime,
            policy=policy,
            examples={one.name: {"wanted": one.config.examples, "hashes": one.example_hashes} for one in judges},
        )
        if status.trust == "trusted" or grader.sources.live:
            yield version, entry


def _parts(workspace: Workspace, grader: AnyGrader) -> dict[str, str]:
    criterion = grader.config.criterion
    return {**grader.parts, "rule": rule_hash(workspace.criterion(criterion)), "criterion": criterion}


def _locked_status(snapshot: Snapshot, workspace: Workspace, lock: LockFile, name: str) -> GraderStatus:
    entries, policy = lock.graders.get(name, {}), workspace.config.trust
    with_examples = [*(entry.examples for entry in reversed(entries.values())), {}]
    candidates = [load_grader(ProjectFolder(workspace.root, examples), name) for examples in with_examples]
    grader = next((one for one in candidates if one.version in entries), candidates[0])
    about = {"needs_trust": grader.needs_trust, "criterion": grader.config.criterion}
    if not entries:
        standing = Standing("unvalidated", [Reason(Why.NO_CERTIFICATE)], NextStep(Action.CERTIFY, name))
        return standing.as_status(name, grader.version, **about)
    entry = entries.get(grader.version) or list(entries.values())[-1]
    expires_at = entry.valid_from + policy.lifetime if entry.valid_from else None
    standing = locked_standing(name, entry, _parts(workspace, grader), policy, now())
    if grader.version not in entries and grader.version_before_upgrade in entries:
        standing = Standing("lapsed", [Reason(Why.UPGRADED)], NextStep(Action.REVALIDATE, name), [UPGRADE])
    # This store may have no certificate of a stack or a copy, and yet have an alarm that binds it.
    alarm = read_history(snapshot, grader).alarm
    if alarm and entry.valid_from and entry.valid_from < alarm.moment:
        standing = Standing("lapsed", [alarmed(alarm)], NextStep(Action.STATUS), ["agreement"])
    return standing.as_status(name, grader.version, **about, certificate=entry.certificate, expires_at=expires_at)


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
