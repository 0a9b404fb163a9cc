"""What the three drift checks share."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice, takewhile

from judgeflow.graders.base import AnyGrader
from judgeflow.engine.run import Run
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.project import ANCHOR
from judgeflow.schemas.results import DriftCheck
from judgeflow.sql import Connection, Row, rows
from judgeflow.store.tables import now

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

    def earlier(self, connection: Connection, name: str) -> list[Row]:
        query = "FROM stored.drift_checks WHERE grader = $grader AND check_name = $name ORDER BY checked_at"
        found = rows(connection, query, grader=self.grader.name, name=name)
        return [row | {"details": json.loads(row["details"])} for row in found]

    def record(self, name: str, check: DriftCheck, labels_used: Sequence[str] = ()) -> DriftCheck:
        grader = self.grader
        whose = {"grader": grader.name, "version": grader.version, "criterion": grader.config.criterion}
        what = {
            "dataset": self.dataset,
            "check_name": name,
            "details": json.dumps(check.details),
            "trace_ids": labels_used,
        }
        self.workspace.store.append("drift_checks", [{**dict(check), **whose, **what, "checked_at": now()}])
        return check
