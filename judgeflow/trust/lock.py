"""Writing `judgeflow.lock`, and the gate that needs nothing else."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from judgeflow.errors import JudgeflowError
from judgeflow.graders.base import AnyGrader
from judgeflow.graders.load import load_grader
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.lock import LockedEvidence, LockedVersion
from judgeflow.schemas.results import JudgesGate
from judgeflow.schemas.rows import CalibrationRow, DriftCheckRow
from judgeflow.store.atomic import replace_file
from judgeflow.store.calibrations import read_calibrations
from judgeflow.store.snapshot import Snapshot
from judgeflow.trust.history import read_history
from judgeflow.trust.leaks import Leak
from judgeflow.trust.locked import locked_parts
from judgeflow.trust.status import status_of
from judgeflow.trust.vouching import Vouchers


def write_lock(workspace: Workspace) -> None:
    """Only graders that this store has certified are rewritten, and never over another store's certificate."""
    workspace = workspace.reread()
    reading = workspace.lock
    with workspace.snapshot() as snapshot:
        certificates = _certificates(snapshot)
        names = {row.grader for row in certificates if not workspace.locked_elsewhere(snapshot, row.grader)}
        # A damaged file is written again, which settles a merge conflict, unless it names another store's certificates.
        if not names or (reading.is_damaged and reading.names_other_certificates(certificates)):
            return
        lock = reading.content.model_copy(deep=True)
        for name in names:
            own = [row for row in certificates if row.grader == name]
            had = {*lock.certified.get(name, ()), *lock.graders.get(name, ()), *_had_before(snapshot, workspace, own)}
            lock.graders[name] = dict(_entries(snapshot, workspace, own, had, lock.graders.get(name, {})))
            had.update(lock.graders[name])
            lock.certified[name] = list(dict.fromkeys(row.version for row in own if row.version in had))
        lock.graders = {name: entries for name, entries in sorted(lock.graders.items()) if entries}
        here = {*workspace.grader_names(), *workspace.rubric_items}
        lock.certified = {name: had for name, had in sorted(lock.certified.items()) if had or name in here}
        if reading.text != (text := lock.model_dump_json(indent=2) + "\n"):
            replace_file(reading.path, text)


def gate_judges(workspace: Workspace, names: Sequence[str]) -> JudgesGate:
    """A grader that is named is checked even if it needs no trust."""
    workspace.check_config()
    found, from_lock = [], []
    with workspace.snapshot() as snapshot:
        certified = {row.grader for row in _certificates(snapshot)}
        for name in names or workspace.grader_names():
            if workspace.lock.is_damaged and name not in certified:
                raise workspace.lock.damage()
            status = status_of(snapshot, workspace, load_grader(workspace, name))
            if status.needs_trust or names:
                found.append(status)
                from_lock += [name] if workspace.locked_elsewhere(snapshot, status.grader) else []
    passed = all(status.trust == "trusted" for status in found)
    return JudgesGate(gate="pass" if passed else "fail", graders=found, from_lock=from_lock)


def _certificates(snapshot: Snapshot) -> list[CalibrationRow]:
    return [row for row in snapshot.once(read_calibrations) if row.split == "test"]


def _had_before(snapshot: Snapshot, workspace: Workspace, certificates: Sequence[CalibrationRow]) -> set[str]:
    """A new lock file starts with every certified version, so that deleting the file leaves no alarm behind.

    In a shared store it starts only with those that had an alarm, or that a conflicted file names.
    """
    name, before = certificates[0].grader, workspace.lock.content
    if name in before.certified:
        return set()
    if not workspace.store.location.is_shared:
        return {row.version for row in certificates}
    alarms = snapshot.read(DriftCheckRow, grader=name, status="alarm")
    conflicted = (workspace.lock.text or "") if workspace.lock.is_damaged else ""
    named = (row.version for row in certificates if f'"{row.version}"' in conflicted)
    return {*named, *(row.version for row in alarms)}


def _entries(
    snapshot: Snapshot,
    workspace: Workspace,
    certificates: Sequence[CalibrationRow],
    had: Collection[str],
    old: dict[str, LockedVersion],
) -> Iterator[tuple[str, LockedVersion]]:
    """The present version, after the earlier ones that are still trusted, which undoing an edit returns to."""
    name, policy = certificates[0].grader, workspace.config.trust
    graders: dict[str, AnyGrader] = {}
    for address in [*(f"{name}@{version}" for version, entry in old.items() if entry.trust == "trusted"), name]:
        with suppress(JudgeflowError):
            grader = load_grader(workspace, address)
            graders.pop(grader.version, None)
            graders[grader.version] = grader
    for version, grader in graders.items():
        status = status_of(snapshot, workspace, grader)
        judges = [judge for judge in grader.judges if judge.example_hashes]
        # Not simply the latest, or another branch's certificate would change this branch's file.
        last = next((row for row in reversed(certificates) if row.version in {version, *had}), None)
        alarm = read_history(snapshot, grader).alarm
        entry = LockedVersion(
            **status.model_dump(include={"trust", "reason", "changed", "certificate", "warning"}),
            parts=locked_parts(workspace, grader),
            valid_from=status.expires_at and status.expires_at - policy.lifetime,
            policy=policy,
            examples={one.name: {"wanted": one.config.examples, "hashes": one.example_hashes} for one in judges},
            last_certificate=last.calibration_id if last else None,
            is_alarmed=bool(alarm and alarm.is_open),
            evidence=_evidence(snapshot, workspace, grader, old.get(version)) if status.trust == "trusted" else None,
        )
        if status.trust == "trusted" or (grader.sources.live and last):
            yield version, entry


def _evidence(
    snapshot: Snapshot, workspace: Workspace, grader: AnyGrader, old: LockedVersion | None
) -> LockedEvidence | None:
    if workspace.criterion(grader.config.criterion).pairwise:
        return None
    with suppress(Leak):  # the store itself then gives no pass rate
        return Vouchers(snapshot, workspace, grader).for_the_lock(old.evidence if old else None)
    return None
