"""Writing `judgeflow.lock`, and deciding the gate from it where there is no store."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from judgeflow.errors import JudgeflowError
from judgeflow.graders.base import AnyGrader
from judgeflow.graders.judges.judge import Judge
from judgeflow.graders.load import load_grader
from judgeflow.project.files import read_text
from judgeflow.project.workspace import Workspace, rule_hash
from judgeflow.schemas.config import TrustPolicy
from judgeflow.schemas.lock import LOCK_FILE, LockedVersion, LockFile
from judgeflow.schemas.results import GraderStatus, JudgesGate
from judgeflow.sql import Connection, rows
from judgeflow.store.tables import now
from judgeflow.trust.status import status_of


def write_lock(workspace: Workspace) -> None:
    """Only graders that this store has certified are rewritten, so a teammate's empty store wipes nothing."""
    path = workspace.root / LOCK_FILE
    with workspace.store.lock("lock-file"), workspace.connect() as connection:
        if not (names := _certified_here(connection)):
            return
        try:
            lock = _read(path)
        except JudgeflowError:
            lock = LockFile()  # a merge conflict, which writing it again settles
        for name in names:
            lock.graders[name] = dict(_entries(connection, workspace, name, lock.graders.get(name, {})))
        lock.graders = {name: entries for name, entries in sorted(lock.graders.items()) if entries}
        text = lock.model_dump_json(indent=2) + "\n"
        if not path.exists() or read_text(path) != text:
            draft = workspace.store.folder / LOCK_FILE
            draft.write_text(text, encoding="utf-8")
            draft.replace(path)


def gate_judges(workspace: Workspace, names: Sequence[str]) -> JudgesGate:
    """A grader that is named is checked even if it needs no trust."""
    workspace.config  # noqa: B018 - a bad policy is refused even with no grader
    found, from_lock = [], []
    with workspace.connect() as connection:
        certified = _certified_here(connection)
        for name in names or workspace.grader_names():
            if name in certified:
                status = status_of(connection, workspace, load_grader(workspace, name))
            else:
                status = _locked_status(workspace, _read(workspace.root / LOCK_FILE), name)
            if status.needs_trust or names:
                found.append(status)
                from_lock += [name] if name not in certified and status.trust != "unvalidated" else []
    passed = all(status.trust == "trusted" for status in found)
    return JudgesGate(gate="pass" if passed else "fail", graders=found, from_lock=from_lock)


def _certified_here(connection: Connection) -> list[str]:
    return [
        row["grader"]
        for row in rows(connection, "SELECT DISTINCT grader FROM stored.calibrations WHERE split = 'test'")
    ]


def _read(path: Path) -> LockFile:
    try:
        return LockFile.model_validate_json(read_text(path)) if path.exists() else LockFile()
    except ValidationError as error:
        raise JudgeflowError(
            f"{path} is damaged, or from a newer judgeflow. Where the store is, `judgeflow status` writes it again."
        ) from error


def _entries(
    connection: Connection, workspace: Workspace, name: str, old: dict[str, LockedVersion]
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
        status = status_of(connection, workspace, grader)
        judges = [one for one in grader.with_members if isinstance(one, Judge) and one.example_hashes]
        entry = LockedVersion(
            **status.model_dump(include={"trust", "reason", "changed", "certificate"}),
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


def _locked_status(workspace: Workspace, lock: LockFile, name: str) -> GraderStatus:
    entries, policy = lock.graders.get(name, {}), workspace.config.trust
    candidates = [load_grader(Workspace(workspace.root, entry.examples), name) for entry in reversed(entries.values())]
    candidates.append(load_grader(Workspace(workspace.root, {}), name))
    grader = next((one for one in candidates if one.version in entries), candidates[0])
    who = {
        "grader": name,
        "version": grader.version,
        "needs_trust": grader.needs_trust,
        "criterion": grader.config.criterion,
    }
    if not entries:
        return GraderStatus(
            **who, trust="unvalidated", reason="It has no certificate.", next=f"judgeflow certify {name}"
        )
    entry, parts = entries.get(grader.version) or list(entries.values())[-1], _parts(workspace, grader)
    expires_at = entry.valid_from and entry.valid_from + policy.lifetime
    state = entry.model_dump(include={"trust", "reason", "changed"})
    if changed := [part for part in {**parts, **entry.parts} if parts.get(part) != entry.parts.get(part)]:
        state = {
            "trust": "lapsed",
            "reason": f"Its {' and '.join(changed)} changed since {LOCK_FILE}.",
            "changed": changed,
        }
    elif entry.trust == "trusted" and expires_at and expires_at <= now():
        state = {"trust": "lapsed", "reason": f"Its certificate expired on {expires_at:%Y-%m-%d}."}
    elif entry.trust == "trusted" and _is_stricter(policy, entry.policy):
        state = {
            "trust": "lapsed",
            "reason": f"The trust policy is stricter than {LOCK_FILE}'s.",
            "changed": ["policy"],
        }
    command = f"judgeflow revalidate {name}" if changed else "judgeflow status"
    return GraderStatus(**who, **state, next=command, certificate=entry.certificate, expires_at=expires_at)


def _is_stricter(policy: TrustPolicy, than: TrustPolicy) -> bool:
    raised = any(value > getattr(than, key) for key, value in policy if key.startswith("min_"))
    return raised or (policy.require, than.require) == ("confirmed", "point")
