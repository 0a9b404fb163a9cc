"""`judgeflow.lock`: what a checkout with no store knows of trust. It holds no text or id of any trace."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

from judgeflow.schemas.config import TrustPolicy
from judgeflow.schemas.results import Trust

LOCK_FILE = "judgeflow.lock"


class LockedRate(BaseModel, defer_build=True):
    """As `stats.agreement.Rate`."""

    hits: float
    total: float
    odds: float


class LockedRates(BaseModel, defer_build=True):
    tpr: LockedRate
    tnr: LockedRate
    labels: int
    are_picked: bool


class LockedEvidence(BaseModel, defer_build=True):
    """`rates` are on all labels but the `left_out` that it was tuned on, and `certified` on its certificate's.

    `alarmed` takes the place of `rates` for a dataset that has had an alarm. `basis` is a hash of what they rest on.
    """

    rates: LockedRates
    certified: LockedRates
    alarmed: dict[str, LockedRates]
    left_out: int
    written_at: datetime
    basis: str


class LockedVersion(BaseModel, defer_build=True):
    """`last_certificate` may be of another version. A store that lacks it did not write this entry."""

    trust: Trust
    reason: str
    changed: list[str]
    parts: dict[str, str]
    certificate: str | None
    valid_from: datetime | None
    policy: TrustPolicy
    examples: dict[str, Any] = {}
    warning: str | None = None
    last_certificate: str | None = None
    is_alarmed: bool = False  # and no certificate has answered it yet
    evidence: LockedEvidence | None = None


class LockFile(BaseModel, defer_build=True):
    """`graders` maps each name to its versions, the latest last.

    `certified` has every version that this branch has measured on test. It tells them from other branches' versions.
    """

    format: Literal[1] = 1
    graders: dict[str, dict[str, LockedVersion]] = {}
    certified: dict[str, list[str]] = {}
