"""What the three drift checks share."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice, takewhile

from judgeflow.engine.run import Run
from judgeflow.graders.base import AnyGrader
from judgeflow.project.workspace import Workspace
from judgeflow.render.wording import words
from judgeflow.schemas.decisions import Reason
from judgeflow.schemas.project import ANCHOR
from judgeflow.schemas.results import DriftCheck, DriftStatus
from judgeflow.schemas.rows import DriftCheckRow
from judgeflow.sql import Row
from judgeflow.store.snapshot import Snapshot

_WEEKS = 52


@dataclass(frozen=True)
class Watch:
    run: Run
    grader: AnyGrader
    dataset: str

    @property
    def workspace(self) -> Workspace:
        return self.run.workspace

    @property
    def checks_a_year(self) -> int:
        """From the schedules, and never fewer than weekly."""
        end = ANCHOR + timedelta(weeks=_WEEKS)
        own = [s for s in self.workspace.config.schedules if (s.run, s.grader) == ("drift", self.grader.name)]
        times = (islice(takewhile(lambda time: time <= end, s.times_after(ANCHOR)), 100_000) for s in own)
        return max(_WEEKS, sum(1 for schedule in times for _ in schedule))

    def earlier(self, snapshot: Snapshot, name: str) -> list[DriftCheckRow]:
        return snapshot.read(DriftCheckRow, grader=self.grader.name, check_name=name)

    def record(self, name: str, check: DriftCheck, labels_used: Sequence[str] = ()) -> DriftCheck:
        row = DriftCheckRow(
            grader=self.grader.name,
            version=self.grader.version,
            criterion=self.grader.config.criterion,
            dataset=self.dataset,
            check_name=name,
            status=check.status,
            reason=check.reason,
            details=json.dumps(check.details),
            trace_ids=list(labels_used),
        )
        self.workspace.store.add([row])
        return check


def drift_check(status: DriftStatus, *reasons: Reason | None, details: Row | None = None) -> DriftCheck:
    return DriftCheck(status=status, reason=words(*reasons), details=details or {})
