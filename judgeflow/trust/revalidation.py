"""Which graders a revalidation covers, and which verdicts it changed."""

from judgeflow.graders.base import AnyGrader
from judgeflow.graders.load import load_grader, present_graders
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.results import Flip
from judgeflow.store.verdicts import verdicts_of
from judgeflow.trust.history import read_history


def stacks_needing_trust(workspace: Workspace, name: str) -> list[str]:
    """Those that contain this grader, at any depth."""
    return [
        other
        for other, grader in present_graders(workspace).items()
        if grader.needs_trust and name in (one.name for one in grader.with_members[:-1])
    ]


def covered(workspace: Workspace, address: str) -> list[str]:
    stacks = stacks_needing_trust(workspace, address)
    return stacks if stacks and not load_grader(workspace, address).needs_trust else [address, *stacks]


def flips(workspace: Workspace, grader: AnyGrader) -> tuple[str | None, list[Flip]]:
    """The last trusted version, and the dev traces on which its answer then is not this version's now."""
    with workspace.snapshot() as snapshot:
        if (trusted := read_history(snapshot, grader).last_passed()) is None:
            return None, []
        found = snapshot.rows(
            f"""
            SELECT trace_id, old.outcome AS before, new.outcome AS after, l.outcome AS label
            FROM (
                SELECT trace_id, content_hash, arg_min(outcome, graded_at) AS outcome FROM verdict_history
                WHERE version = $old AND status = 'ok' GROUP BY ALL
            ) old
            JOIN {verdicts_of(grader)} new USING (trace_id, content_hash)
            SEMI JOIN traces USING (trace_id, content_hash)
            JOIN labels l USING (trace_id)
            WHERE l.criterion = $criterion AND l.split = 'dev' AND old.outcome <> new.outcome
            ORDER BY new.outcome = l.outcome, trace_id
            """,
            old=trusted.result.version,
            criterion=grader.config.criterion,
        )
    return trusted.result.version, [Flip(**row) for row in found]
