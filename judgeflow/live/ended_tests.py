"""Error verdicts for the runs that a recorded pytest session lacks, because their tests raised."""

from judgeflow.project.workspace import Workspace
from judgeflow.schemas.rows import VerdictRow
from judgeflow.store.scope import Scope
from judgeflow.tasks.delivering import deliver_recorded
from judgeflow.trust.publishing import publish

RAISED = "judgeflow_raised"  # in such a trace's metadata

_UNGRADED = f"""
    SELECT trace_id, content_hash, grader, version,
        'The test ended in ' || (metadata ->> '{RAISED}') || ' before this run was graded.' AS error
    FROM traces, (
        SELECT DISTINCT grader, version FROM verdicts JOIN traces USING (trace_id) WHERE dataset = $dataset
    ) WHERE dataset = $dataset AND json_exists(metadata, '{RAISED}')
"""


def give_errors(workspace: Workspace, dataset: str) -> None:
    """Once every worker has ended, since only then is it known which graders the session used."""
    deliver_recorded(workspace)
    with workspace.snapshot() as snapshot, snapshot.narrowed(Scope(dataset=dataset)):
        found = snapshot.rows(_UNGRADED, dataset=dataset)
    if found:
        errors = [VerdictRow(status="error", error_cause="test_ended", retryable=False, **row) for row in found]
        with workspace.store.turn():
            workspace.store.add(errors)
        publish(workspace)
