"""A grader's trust, with its reasons and its next step, before they are put into words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from judgeflow.graders.base import AnyGrader
from judgeflow.render.wording import command, words
from judgeflow.schemas.decisions import NextStep, Reason
from judgeflow.schemas.results import GraderStatus, Trust


@dataclass(frozen=True)
class Standing:
    trust: Trust
    reasons: Sequence[Reason]
    step: NextStep
    changed: Sequence[str] = ()
    warning: Reason | None = None

    def as_status(self, grader: str, version: str | None, **more: Any) -> GraderStatus:
        return GraderStatus(
            grader=grader,
            version=version,
            trust=self.trust,
            reason=words(*self.reasons),
            changed=list(self.changed),
            step=self.step,
            next=command(self.step),
            warning=words(self.warning) or None,
            **more,
        )


def changed_parts(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    return [part for part in {**after, **before} if before.get(part) != after.get(part)]


def certified_parts(grader: AnyGrader, rule_hash: str) -> dict[str, str]:
    """Those whose change lapses a certificate, in the store and in the lock file alike."""
    return {**grader.parts, "rule": rule_hash, "criterion": grader.config.criterion}
