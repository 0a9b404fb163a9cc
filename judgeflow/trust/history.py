"""Stored calibrations, and which of them speaks for a version."""

from dataclasses import dataclass
from datetime import datetime

from judgeflow.graders.base import AnyGrader
from judgeflow.project.workspace import rule_hash
from judgeflow.schemas.config import TrustPolicy
from judgeflow.schemas.results import Calibration
from judgeflow.sql import Connection, Row, snapshot_rows

_CALIBRATIONS = (
    "SELECT grader, version, criterion, result, rule_hash, policy FROM stored.calibrations ORDER BY created_at"
)
_ALARMS = """
    SELECT grader, version, criterion, checked_at AS moment, reason, dataset FROM stored.drift_checks
    WHERE check_name = 'agreement' AND status = 'alarm' AND len(trace_ids) > 0 ORDER BY moment
"""
_RESETS = "SELECT version, recorded_at AS moment, reason FROM stored.resets ORDER BY moment"


@dataclass(frozen=True)
class Stored:
    result: Calibration
    rule_hash: str
    policy: TrustPolicy

    def expires_at(self, policy: TrustPolicy) -> datetime:
        return (self.result.valid_from or self.result.created_at) + policy.lifetime


@dataclass(frozen=True)
class Event:
    moment: datetime
    reason: str
    dataset: str | None = None


class History:
    """The calibrations of a grader's name, and of its version under any name, oldest first."""

    def __init__(self, connection: Connection, grader: AnyGrader) -> None:
        self._grader = grader
        self.rule_hash = rule_hash(grader.sources.workspace.criterion(grader.config.criterion))
        name, version, criterion = grader.name, grader.version, grader.config.criterion
        found = [
            row
            for row in snapshot_rows(connection, _CALIBRATIONS)
            if row["grader"] == name or (row["version"], row["criterion"]) == (version, criterion)
        ]
        # An alarm speaks of the traffic too, so it binds the name's later versions.
        alarms = [row for row in snapshot_rows(connection, _ALARMS) if row["criterion"] == criterion]
        self.alarm = _last([row for row in alarms if row["grader"] == name or row["version"] == version])
        self.reset = _last([row for row in snapshot_rows(connection, _RESETS) if row["version"] == version])
        self.lapse = max(filter(None, [self.alarm, self.reset]), key=lambda event: event.moment, default=None)
        self._all = [
            Stored(
                Calibration.model_validate_json(row["result"]),
                row["rule_hash"],
                TrustPolicy.model_validate_json(row["policy"]),
            )
            for row in found
        ]

    def of_this_version(self, split: str) -> list[Stored]:
        """Since the last alarm or change of judge: what came before vouches for nothing."""
        grader = self._grader
        wanted = (grader.address, grader.config.criterion, self.rule_hash, split)
        return [
            stored
            for stored in self._all
            if (
                f"{stored.result.grader}@{stored.result.version}",
                stored.result.criterion,
                stored.rule_hash,
                stored.result.split,
            )
            == wanted
            and (self.lapse is None or stored.result.created_at > self.lapse.moment)
        ]

    def certificate(self) -> Stored | None:
        """The last one that decided. Too few labels neither grant trust nor take it away."""
        certificates = self.of_this_version("test")
        decided = [stored for stored in certificates if stored.result.gate != "insufficient"]
        return next(reversed(decided or certificates), None)

    def latest(self) -> Stored | None:
        """What best describes this version, even if a lapse has voided it."""
        own = [stored for stored in self._all if stored.result.version == self._grader.version and stored.result.n]
        certificate = self.certificate()
        return certificate if certificate and certificate.result.n else next(reversed(own), None)

    def trusted_since(self) -> datetime | None:
        """When it first passed. Certifying again does not move this, so it cannot wipe what drift has gathered."""
        return next((s.result.created_at for s in self.of_this_version("test") if s.result.gate == "pass"), None)

    def failed_renewal_of(self, passed: Stored) -> bool:
        return any(
            stored.result.gate == "fail" and stored.result.labels_since == passed.result.valid_from
            for stored in self._all
        )

    def last_passed(self) -> Stored | None:
        """The last certificate that passed, for this version if there is one, else for the name."""
        passed = [stored for stored in self._all if (stored.result.split, stored.result.gate) == ("test", "pass")]
        own = [stored for stored in passed if stored.result.version == self._grader.version]
        return next(reversed(own or passed), None)


def _last(events: list[Row]) -> Event | None:
    return Event(events[-1]["moment"], events[-1]["reason"], events[-1].get("dataset")) if events else None
