"""Sending a grader's stored verdicts to the tracing tool that has their traces."""

from collections import Counter

import pyarrow as pa

from judgeflow.engine.selection import Selection, moment, select
from judgeflow.errors import JudgeflowError
from judgeflow.exchange.tracing.base import Outgoing, TracingTool, tool_named
from judgeflow.graders.base import AnyGrader
from judgeflow.labels.exploring import OPEN_TO_VIEW
from judgeflow.progress import progress
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.options import PushVerdictsOptions
from judgeflow.schemas.results import GraderStatus, VerdictsPushed
from judgeflow.schemas.rows import PushRow
from judgeflow.store.labels import VOTED_ON
from judgeflow.store.traces import GIVEN_ID
from judgeflow.store.verdicts import verdicts_of

_KEPT = "The same command goes on from there."
# Drawn for people to label, or left in a tie.
_AWAITS_A_LABEL = f"""trace_id IN (
    SELECT trace_id FROM (SELECT trace_id, criterion FROM samples UNION FROM {VOTED_ON})
    ANTI JOIN (FROM labels WHERE rule_is_current) USING (trace_id, criterion)
)"""


def push_verdicts(
    workspace: Workspace, grader: AnyGrader, status: GraderStatus, options: PushVerdictsOptions
) -> VerdictsPushed:
    if workspace.criterion(grader.config.criterion).pairwise:
        raise JudgeflowError(f"{grader.name} compares pairs, and a tracing tool has no trace of a pair.")
    tool: TracingTool = tool_named(options.to, options.url)
    with workspace.store.locks.pushing(tool.target):
        due, tally = _due(workspace, grader, status, tool, options)
        with progress(f"Pushing to {tool.name}", len(due)) as advance:
            for batch in due.to_batches(tool.pushed_at_once):
                verdicts = [Outgoing(**row) for row in batch.to_pylist()]
                with tool.reached(f"Verdicts pushed so far: {tally['pushed']:,}. {_KEPT}"):
                    found = tool.found([one.trace_id for one in verdicts])
                    verdicts = [one for one in verdicts if one.trace_id in found]
                    if not options.dry_run:
                        tool.push(verdicts, found)
                if not options.dry_run:
                    workspace.store.add([_as_row(tool, one) for one in verdicts])
                statuses = Counter(one.status for one in verdicts)
                tally.update(pushed=statuses["ok"] + statuses["error"], errors=statuses["error"])
                tally.update(not_found=len(batch) - len(verdicts))
                advance(len(batch))
    return VerdictsPushed(
        grader=grader.name,
        version=grader.version,
        trust=status.trust,
        to=tool.name,
        dry_run=options.dry_run,
        **{key: tally[key] for key in ("pushed", "errors", "unchanged", "held_back", "not_found")},
    )


def _due(
    workspace: Workspace, grader: AnyGrader, status: GraderStatus, tool: TracingTool, options: PushVerdictsOptions
) -> tuple[pa.Table, Counter[str]]:
    """In the columns of `Outgoing`, with counts of the others."""
    trust = "$trust" if tool.can_update else "NULL"
    with workspace.snapshot() as snapshot:
        selection = Selection(dataset=options.dataset, since=moment(options.since))
        snapshot.register("selected", select(snapshot, selection, ""))
        snapshot.connection.execute(
            f"""
            CREATE TEMP TABLE outgoing AS
            WITH own AS (
                SELECT {GIVEN_ID} AS trace_id, v.grader, v.version, $trust AS trust, v.status, outcome, category,
                    evidence, score, error, error_cause, graded_at, t.metadata ->> 'root_span_id' AS root_span_id,
                    md5(json_array(v.version, {trust}, v.status, outcome, category, evidence, score, error_cause))
                        AS sent
                FROM {verdicts_of(grader)} v JOIN traces t USING (trace_id, content_hash)
                SEMI JOIN selected USING (trace_id)
            ), held AS (
                SELECT {GIVEN_ID} AS trace_id FROM traces WHERE NOT ({OPEN_TO_VIEW}) OR {_AWAITS_A_LABEL}
            )
            SELECT own.*, p.status AS replaces, own.sent IS NOT DISTINCT FROM p.sent AS is_there,
                trace_id IN (FROM held) AS is_held
            FROM own LEFT JOIN (FROM pushes WHERE target = $target AND grader = $grader) p USING (trace_id)
            WHERE own.status <> 'not_applicable' OR p.status <> 'not_applicable'
            -- A run that is stored under two ids is one trace in the tool.
            QUALIFY row_number() OVER (PARTITION BY trace_id ORDER BY own.status = 'ok' DESC, graded_at DESC) = 1
            """,
            {"trust": status.trust, "target": tool.target, "grader": grader.name},
        )
        if not snapshot.count(f"(FROM {verdicts_of(grader)} LIMIT 1)"):
            raise JudgeflowError(f"{grader.address} has no verdicts yet. Run `judgeflow grade {grader.reference}`.")
        tally = Counter(
            unchanged=snapshot.count("outgoing WHERE is_there"),
            held_back=snapshot.count("outgoing WHERE is_held AND NOT is_there"),
        )
        query = "SELECT * EXCLUDE (is_there, is_held) FROM outgoing WHERE NOT (is_there OR is_held)"
        return snapshot.arrow(f"{query} ORDER BY graded_at, trace_id"), tally


def _as_row(tool: TracingTool, verdict: Outgoing) -> PushRow:
    kept = ("trace_id", "grader", "version", "status", "trust", "sent")
    return PushRow(tool=tool.name, target=tool.target, **{name: getattr(verdict, name) for name in kept})
