"""Stored calibrations, and which of them speaks for a version."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from judgeflow.graders.base import AnyGrader
from judgeflow.project.folder import rule_hash
from judgeflow.schemas.config import TrustPolicy
from judgeflow.schemas.results import Calibration
from judgeflow.schemas.rows import CalibrationRow, DriftCheckRow, ResetRow
from judgeflow.store.calibrations import read_calibrations
from judgeflow.store.snapshot import Snapshot


@dataclass(frozen=True)
class Measurement:
    """`left_out` are its notes on the labels that did not count."""

    result: Calibration
    rule_hash: str
    policy: TrustPolicy
    left_out: Sequence[str] = ()

    @property
    def identity(self) -> "Identity":
        return Identity(self.result.grader, self.result.version, self.result.criterion, self.rule_hash)

    def expires_at(self, policy: TrustPolicy) -> datetime:
        return (self.result.valid_from or self.result.created_at) + policy.lifetime


@dataclass(frozen=True)
class Lapse:
    moment: datetime
    reason: str
    dataset: str | None = None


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
        alarm: Lapse | None = None,
        reset: Lapse | None = None,
    ) -> None:
        self.identity, self._all, self.alarm, self.reset = identity, measurements, alarm, reset
        self.lapse = max(filter(None, [alarm, reset]), key=lambda lapse: lapse.moment, default=None)

    def of_this_version(self, split: str) -> list[Measurement]:
        """Since the last alarm or change of judge: what came before vouches for nothing."""
        own = [one for one in self._all if one.identity == self.identity and one.result.split == split]
        return [one for one in own if self.lapse is None or one.result.created_at > self.lapse.moment]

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

    def trusted_since(self) -> datetime | None:
        """When it first passed. Certifying again does not move this, so it cannot wipe what drift has gathered."""
        return next((s.result.created_at for s in self.of_this_version("test") if s.result.gate == "pass"), None)

    def failed_renewal_of(self, passed: Measurement) -> bool:
        return any(
            stored.result.gate == "fail" and stored.result.labels_since == passed.result.valid_from
            for stored in self._all
        )

    def last_passed(self) -> Measurement | None:
        """The last certificate that passed, for this version if there is one, else for the name."""
        passed = [stored for stored in self._all if (stored.result.split, stored.result.gate) == ("test", "pass")]
        own = [stored for stored in passed if stored.result.version == self.identity.version]
        return next(reversed(own or passed), None)


@dataclass(frozen=True)
class LabelWindow:
    """A test label counts if it was given after `since`, on a trace first drawn or labelled after `drawn_since`.

    `valid_from` is when the certificate's life began, if that is not now.
    """

    since: datetime | None = None
    drawn_since: datetime | None = None
    valid_from: datetime | None = None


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
    alarm = history.alarm.moment if history.alarm else None
    if alarm and (since is None or since < alarm):
        return LabelWindow(alarm, alarm)
    return LabelWindow(since, alarm, valid_from)


def read_history(snapshot: Snapshot, grader: AnyGrader) -> History:
    name, version, criterion = grader.name, grader.version, grader.config.criterion
    measurements = [
        _measurement(row)
        for row in snapshot.once(read_calibrations)
        if row.grader == name or (row.version, row.criterion) == (version, criterion)
    ]
    # An alarm speaks of the traffic too, so it binds the name's later versions.
    alarms = [
        Lapse(row.checked_at, row.reason, row.dataset)
        for row in snapshot.once(_alarms)
        if row.criterion == criterion and (row.grader == name or row.version == version)
    ]
    resets = [Lapse(row.recorded_at, row.reason) for row in snapshot.once(_resets) if row.version == version]
    identity = Identity(name, version, criterion, rule_hash(grader.sources.project.criterion(criterion)))
    return History(identity, measurements, alarms[-1] if alarms else None, resets[-1] if resets else None)


def _measurement(row: CalibrationRow) -> Measurement:
    result = Calibration.model_validate_json(row.result)
    # Format 1 did not tell its notes apart.
    left_out = result.notes if row.left_out is None else row.left_out
    return Measurement(result, row.rule_hash, TrustPolicy.model_validate_json(row.policy), left_out)


def _alarms(snapshot: Snapshot) -> list[DriftCheckRow]:
    """Those that labels raised. The others only repeat one."""
    return [row for row in snapshot.read(DriftCheckRow, check_name="agreement", status="alarm") if row.trace_ids]


def _resets(snapshot: Snapshot) -> list[ResetRow]:
    return snapshot.read(ResetRow)
