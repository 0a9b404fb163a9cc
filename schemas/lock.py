"""`judgeflow.lock`: what a checkout with no store knows of trust."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

from judgeflow.schemas.config import TrustPolicy
from judgeflow.schemas.results import Trust

LOCK_FILE = "judgeflow.lock"


class LockedVersion(BaseModel, defer_build=True):
    trust: Trust
    reason: str
    changed: list[str]
    parts: dict[str, str]
    certificate: str | None
    valid_from: datetime | None
    policy: TrustPolicy
    examples: dict[str, Any] = {}
    warning: str | None = None


class LockFile(BaseModel, defer_build=True):
    """`graders` maps each name to its versions, the latest last."""

    format: Literal[1] = 1
    graders: dict[str, dict[str, LockedVersion]] = {}
