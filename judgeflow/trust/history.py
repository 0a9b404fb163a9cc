"""Stored calibrations, and which of them speaks for a version."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from judgeflow.graders.base import AnyGrader
from judgeflow.project.folder import rule_hash
from judgeflow.schemas.config import TrustPolicy
from judgeflow.schemas.results import Calibration
from judgeflow.schemas.rows import CalibrationRow, ResetRow
from judgeflow.store.calibrations import read_calibrations
from judgeflow.store.snapshot import Snapshot
from judgeflow.trust.alarms import is_of_another_branch, read_alarms
from judgeflow.trust.windows import Alarm, LabelWindow


@dataclass(frozen=True)
class Measurement:
    """`left_out` are its notes on the labels that did not count."""

    result: Calibration
    rule_hash: str
    policy: TrustPolicy
    left_out: Sequence[str] = ()
    is_of_another_branch: bool = False

    @property
    def identity(self) -> "Identity":
        return Identity(self.result.grader, self.result.version, self.result.criterion, self.rule_hash)

    def expires_at(self, policy: TrustPolicy) -> datetime:
        return (self.result.valid_from or self.result.created_at) + policy.lifetime


@dataclass(frozen=True)
class Reset:
    """The judge behind a version changed."""

    moment: datetime
    reason: str


@dataclass(frozen=True)
class Identity:
    """What a calibration must have measured to speak for a grader."""

    grader: str
    version: str
    criterion: str
    rule_hash: str


class History:
    """The calibrations of a grader's name, and of its version under any name, oldest first."""

    def __init__(
        self,
        identity: Identity,
        measurements: Sequence[Measurement] = (),
        alarms: Sequence[Alarm] = (),
        reset: Reset | None = None,
    ) -> None:
        self.identity, self._all, self.reset = identity, measurements, reset
        self.alarm = next((alarm for alarm in reversed(alarms) if alarm.is_kin), None)
        # Another grader's alarm lapses nothing here, but it shows that the traffic has changed.
        self.traffic_alarm = self.alarm if self.alarm and self.alarm.is_open else next(reversed(alarms), None)
        self.lapsed_at = max((lapse.moment for lapse in (self.alarm, reset) if lapse), default=None)

    def of_this_version(self, split: str) -> list[Measurement]:
        """Since the last alarm or change of judge: what came before vouches for nothing."""
        own = [one for one in self._all if one.identity == self.identity and one.result.split == split]
        return [one for one in own if self.lapsed_at is None or one.result.created_at > self.lapsed_at]

    def certificate(self) -> Measurement | None:
        """The last one that decided. Too few labels neither grant trust nor take it away."""
        certificates = self.of_this_version("test")
        decided = [stored for stored in certificates if stored.result.gate != "insufficient"]
        return next(reversed(decided or certificates), None)

    def latest(self) -> Measurement | None:
        """What best describes this version, even if a lapse has voided it."""
        own = [stored for stored in self._all if stored.result.version == self.identity.version and stored.result.n]
        certificate = self.certificate()
        return certificate if certificate and certificate.result.n else next(reversed(own), None)

    def latest_on_dev(self) -> Measurement | None:
        own = (one for one in reversed(self._all) if one.result.version == self.identity.version and one.result.n)
        return next((one for one in own if one.result.split == "dev"), None)

    def trusted_since(self) -> datetime | None:
        """When it first passed. Certifying again does not move this, so it cannot wipe what drift has gathered."""
        return next((s.result.created_at for s in self.of_this_version("test") if s.result.gate == "pass"), None)

    def watched_since(self) -> datetime | None:
        """When any version of it first passed after the last alarm. An edit cannot make later labels old."""
        passed = (one.result.created_at for one in self._passed() if not one.is_of_another_branch)
        return next((moment for moment in passed if not self.alarm or moment > self.alarm.moment), None)

    def failed_renewal_of(self, passed: Measurement) -> bool:
        return any(
            stored.result.gate == "fail" and stored.result.labels_since == passed.result.valid_from
            for stored in self._all
        )

    def last_passed(self) -> Measurement | None:
        """The last certificate that passed: for this version if there is one, else for this branch, else the name."""
        passed = self._passed()
        own = [stored for stored in passed if stored.result.version == self.identity.version]
        on_branch = [stored for stored in passed if not stored.is_of_another_branch]
        return next(reversed(own or on_branch or passed), None)

    def _passed(self) -> list[Measurement]:
        return [stored for stored in self._all if (stored.result.split, stored.result.gate) == ("test", "pass")]


def window_of(history: History, policy: TrustPolicy, today: datetime, *, renew: bool) -> LabelWindow:
    since = valid_from = None
    if last := history.last_passed():
        # Once fresh labels have failed it, pooling them with the old ones would hide that.
        if renew or last.expires_at(policy) <= today or history.failed_renewal_of(last):
            since = last.result.valid_from
        else:
            since = last.result.labels_since
            if last.result.version == history.identity.version:
                valid_from = last.result.valid_from  # certifying again on the old labels must not push the expiry back
    if history.alarm and (since is None or since < history.alarm.moment):
        since, valid_from = history.alarm.moment, None
    return LabelWindow(since, history.traffic_alarm, valid_from)


def read_history(snapshot: Snapshot, grader: AnyGrader) -> History:
    name, version, criterion = grader.name, grader.version, grader.config.criterion
    measurements = [
        _measurement(row, is_of_another_branch(grader, row.grader, row.version))
        for row in snapshot.once(read_calibrations)
        if row.grader == name or (row.version, row.criterion) == (version, criterion)
    ]
    resets = [Reset(row.recorded_at, row.reason) for row in snapshot.once(_resets) if row.version == version]
    identity = Identity(name, version, criterion, rule_hash(grader.sources.project.criterion(criterion)))
    return History(identity, measurements, read_alarms(snapshot, grader), resets[-1] if resets else None)


def _measurement(row: CalibrationRow, of_another_branch: bool) -> Measurement:
    result = Calibration.model_validate_json(row.result)
    # Format 1 did not tell its notes apart.
    left_out = result.notes if row.left_out is None else row.left_out
    return Measurement(result, row.rule_hash, TrustPolicy.model_validate_json(row.policy), left_out, of_another_branch)


def _resets(snapshot: Snapshot) -> list[ResetRow]:
    return snapshot.read(ResetRow)
