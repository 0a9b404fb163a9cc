"""What a calibration says beside the gate: what the last edit changed, and whether the evidence finds the fault."""

from collections.abc import Sequence

from judgeflow.graders.base import AnyGrader
from judgeflow.labels.items import as_estimate, gather, is_right
from judgeflow.labels.splits import OPEN_SPLITS
from judgeflow.schemas.results import SinceVersion, StepsCited
from judgeflow.schemas.rows import Item
from judgeflow.sql import ids_table
from judgeflow.stats.agreement import Rate
from judgeflow.store.calibrations import read_calibrations
from judgeflow.store.graders import read_versions
from judgeflow.store.labels import among_labelled
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.traces import stream_traces
from judgeflow.store.verdicts import verdicts_of
from judgeflow.traces.citations import cites_step


def fixed_and_broken(before: Sequence[Item], after: Sequence[Item]) -> tuple[list[str], list[str]]:
    """An error is wrong, as it is for the gate."""
    was_right = {item.trace_id: is_right(item) for item in before}
    changed = [item for item in after if was_right.get(item.trace_id, is_right(item)) != is_right(item)]
    return [one.trace_id for one in changed if is_right(one)], [one.trace_id for one in changed if not is_right(one)]


def since_version_before(snapshot: Snapshot, grader: AnyGrader, items: Sequence[Item]) -> SinceVersion | None:
    """The other version that was last calibrated, or else last stored, on the train and dev labels that both graded."""
    others = [
        one for one in snapshot.once(read_versions) if one.grader == grader.name and one.version != grader.version
    ]
    measured = [row.version for row in snapshot.once(read_calibrations) if row.grader == grader.name]
    last_measured = {version: place for place, version in enumerate(measured)}
    now = [item for item in items if item.split in OPEN_SPLITS]
    if not others or not now:
        return None
    previous = max(reversed(others), key=lambda one: last_measured.get(one.version, -1))
    graded = {item.trace_id for item in now if item.attempt is not None}
    then = gather(snapshot, previous, grader.config.criterion, OPEN_SPLITS)
    if not (then := [item for item in then if item.attempt is not None and item.trace_id in graded]):
        return None
    fixed, broken = fixed_and_broken(then, now)
    return SinceVersion(version=previous.version, labels=len(then), fixed=fixed, broken=broken)


def steps_cited(snapshot: Snapshot, grader: AnyGrader, items: Sequence[Item]) -> StepsCited | None:
    """A verdict that passes the run has not found the step, whatever it cites."""
    snapshot.register("answered", ids_table([item.trace_id for item in items if item.outcome]))
    naming = f"""(
        SELECT trace_id, content_hash, first_wrong_step
        FROM {snapshot.whole_labels()} SEMI JOIN answered USING (trace_id)
        WHERE criterion = $name AND first_wrong_step NOT NULL
    )"""
    if not snapshot.count(naming, name=grader.config.criterion):
        return None
    with among_labelled(snapshot):
        query = f"FROM {naming} JOIN {verdicts_of(grader)} USING (trace_id, content_hash)"
        found = snapshot.rows(
            f"SELECT trace_id, first_wrong_step, outcome, evidence {query}", name=grader.config.criterion
        )
    failed = {row["trace_id"]: row for row in found if row["outcome"] == "fail"}
    cited = sum(
        cites_step(failed[trace.trace_id]["evidence"] or "", trace, failed[trace.trace_id]["first_wrong_step"])
        for trace in stream_traces(snapshot, failed)
    )
    return StepsCited(labels=len(found), failed=len(failed), cited=cited, rate=as_estimate(Rate(cited, len(found))))
