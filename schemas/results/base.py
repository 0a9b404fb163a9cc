"""What every result is made of."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from judgeflow.schemas.decisions import Action, NextStep

Trust = Literal["unvalidated", "trusted", "rejected", "insufficient", "lapsed"]
Gate = Literal["pass", "fail", "insufficient"]


class Result(BaseModel, frozen=True, defer_build=True):
    """A command's answer."""


class Estimate(Result):
    """A value with its 95% interval. All three are None when the value is undefined."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


class GraderStatus(Result):
    grader: str
    version: str | None
    trust: Trust
    reason: str
    changed: list[str] = []
    next: str
    criterion: str = "overall"
    needs_trust: bool = True
    certificate: str | None = None
    expires_at: datetime | None = None
    warning: str | None = None
    step: NextStep = Field(default=NextStep(Action.STATUS), exclude=True, repr=False)  # `next`, for code to read

    @property
    def lacks_trust(self) -> bool:
        return self.needs_trust and self.trust != "trusted"
