"""Reading the stored versions of graders without their definitions, which are most of their size."""

import json
from dataclasses import dataclass
from datetime import datetime

from judgeflow.schemas.rows import GraderRow, MemberVersion
from judgeflow.store.snapshot import Snapshot


@dataclass(frozen=True)
class StoredVersion:
    grader: str
    version: str
    parts: dict[str, str]
    members: list[MemberVersion]
    created_at: datetime

    @property
    def name(self) -> str:
        return self.grader


def read_versions(snapshot: Snapshot) -> list[StoredVersion]:
    """Oldest first."""
    query = "SELECT grader, version, parts, members, created_at FROM stored.graders ORDER BY created_at"
    return [
        StoredVersion(
            row["grader"],
            row["version"],
            json.loads(row["parts"]),
            [MemberVersion(**member) for member in row["members"]],
            row["created_at"],
        )
        for row in (snapshot.rows(query) if snapshot.has(GraderRow) else ())
    ]
