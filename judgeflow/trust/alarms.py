"""Which stored alarms bear on a grader. No new name, stack or small edit leaves one behind."""

import json
from datetime import datetime
from difflib import SequenceMatcher

from judgeflow.errors import JudgeflowError
from judgeflow.graders.base import AnyGrader
from judgeflow.graders.load import load_grader
from judgeflow.schemas.rows import DriftCheckRow
from judgeflow.store.calibrations import passed_certificates
from judgeflow.store.snapshot import Snapshot
from judgeflow.trust.windows import Alarm

# A judge with the same model and rule is a copy if its prompt differs by no more than one of these.
_FEW_WORDS, _SHARE_OF_WORDS = 3, 0.2


def read_alarms(snapshot: Snapshot, grader: AnyGrader) -> list[Alarm]:
    """Its own, and those of other graders of its criterion, which speak of the traffic. Oldest first."""
    found = []
    for row in snapshot.once(_raised):
        is_kin = any(_is_or_copies(one, row) for one in grader.with_members)
        if is_kin or row.criterion == grader.config.criterion:
            traffic = json.loads(row.details).get("traffic", {})
            since, arrived = (traffic.get(key) and datetime.fromisoformat(traffic[key]) for key in ("since", "arrived"))
            is_open = not any(
                one.created_at > row.checked_at
                and (one.grader == grader.name if is_kin else one.criterion == row.criterion)
                and not (is_kin and is_of_another_branch(grader, one.grader, one.version))
                for one in passed_certificates(snapshot)
            )
            only = tuple(traffic["only"]) if traffic.get("only") else None
            found.append(
                Alarm(row.checked_at, row.reason, row.grader, row.dataset, since, arrived, is_kin, is_open, only)
            )
    return found


def is_of_another_branch(grader: AnyGrader, name: str, version: str) -> bool:
    return version != grader.version and grader.sources.project.is_of_another_branch(name, version)


def _raised(snapshot: Snapshot) -> list[DriftCheckRow]:
    """Those that labels raised. The others only repeat one."""
    return [row for row in snapshot.read(DriftCheckRow, check_name="agreement", status="alarm") if row.trace_ids]


def _is_or_copies(grader: AnyGrader, alarmed: DriftCheckRow) -> bool:
    if alarmed.version == grader.version:
        return True
    if is_of_another_branch(grader, alarmed.grader, alarmed.version):
        return False
    if alarmed.grader == grader.name:
        return True
    if not grader.judge:
        return False
    try:
        original = load_grader(grader.sources.project, f"{alarmed.grader}@{alarmed.version}")
    except JudgeflowError:
        return False  # its files or examples are gone
    if not original.judge or any(original.parts.get(part) != grader.parts.get(part) for part in ("model", "rule")):
        return False
    before, after = original.judge.prompt_text.split(), grader.judge.prompt_text.split()
    kept = sum(block.size for block in SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks())
    longer = max(len(before), len(after))
    return longer - kept <= max(_FEW_WORDS, _SHARE_OF_WORDS * longer)
