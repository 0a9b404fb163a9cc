"""What a run still has to grade, read from the store once. A run, a dry run and a cluster all take this value."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from judgeflow.engine.evaluation import Evaluation, GradeRows, Sink
from judgeflow.engine.work import Work, earlier_columns, needs_verdict
from judgeflow.graders.base import AnyGrader
from judgeflow.graders.judges.judge import Judge
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.rows import VerdictRow
from judgeflow.sql import literal
from judgeflow.store.graders import read_versions
from judgeflow.store.scope import Scope
from judgeflow.store.snapshot import Bookmark, Snapshot
from judgeflow.store.speech import replies_by_trace
from judgeflow.store.traces import WHOLE_TRACES
from judgeflow.store.verdicts import verdicts_of


@dataclass(frozen=True)
class Plan:
    work: Work
    bookmark: Bookmark

    @property
    def size(self) -> int:
        return len(self.work.pending)


def make_plan(workspace: Workspace, grader: AnyGrader, selected: pa.Table, *, retry_errors: bool) -> Plan:
    """`selected` has the trace_id and content_hash of each trace that is to end up with a verdict."""
    with workspace.snapshot() as snapshot:
        if not snapshot.has(VerdictRow):
            return Plan(Work(selected, retry_errors=retry_errors), snapshot.bookmark())
        versions = {one.version for one in grader.with_members_and_transcribers}
        versions.update(version for judge in grader.judges for version in versions_asking_alike(snapshot, judge))
        with snapshot.narrowed(Scope(trace_ids=selected, versions=versions)):
            return Plan(_work(snapshot, grader, selected, retry_errors), snapshot.bookmark())


def _work(snapshot: Snapshot, grader: AnyGrader, selected: pa.Table, retry_errors: bool) -> Work:
    snapshot.register("selected", selected)
    pending = snapshot.arrow(
        f"""
        SELECT trace_id, content_hash FROM selected LEFT JOIN {verdicts_of(grader)} v USING (trace_id, content_hash)
        WHERE {needs_verdict(grader, retry_errors=retry_errors)}
        """
    )
    snapshot.register("pending", pending)
    graders = grader.with_members if len(pending) else []
    transcribers = grader.transcribers if len(pending) else []
    earlier = {one.name: _earlier(snapshot, one) for one in (*graders, *transcribers)}
    paid = {one.name: _paid_replies(snapshot, one.judge) for one in graders if one.judge}
    paid |= {one.name: replies_by_trace(snapshot, one.version, "pending") for one in transcribers}
    return Work(pending, earlier, paid, retry_errors)


def carry_out(workspace: Workspace, grader: AnyGrader, plan: Plan, sink: Sink, grade_rows: GradeRows) -> None:
    """Evaluate the plan over the stored traces."""
    if plan.size:
        with workspace.snapshot() as snapshot, snapshot.narrowed(Scope(trace_ids=plan.work.pending, versions=())):
            Evaluation(snapshot.connection, WHOLE_TRACES, plan.work, sink, grade_rows).run(grader)


def versions_asking_alike(snapshot: Snapshot, judge: Judge[Any]) -> list[str]:
    """Those that send the very same requests, and differ only in how they decide."""

    def asking(parts: dict[str, str]) -> dict[str, str]:
        return {part: value for part, value in parts.items() if part not in ("decision", "when")}

    stored = snapshot.once(read_versions)
    return [judge.version, *(one.version for one in stored if asking(one.parts) == asking(judge.parts))]


def _earlier(snapshot: Snapshot, grader: AnyGrader) -> pa.Table:
    columns = earlier_columns(grader)
    query = (
        f"SELECT {', '.join(columns.names)} FROM {verdicts_of(grader)} SEMI JOIN pending USING (trace_id, content_hash)"
    )
    return snapshot.arrow(query).cast(columns)


def _paid_replies(snapshot: Snapshot, judge: Judge[Any]) -> pa.Table:
    versions = ", ".join(map(literal, versions_asking_alike(snapshot, judge)))
    # An unread reply from a local server may be to a prompt that was cut, and costs nothing to ask for again.
    causes = ["unsure"] if judge.provider.is_local else ["unsure", "not_json", "schema"]
    return snapshot.arrow(
        f"""
        SELECT trace_id,
            arg_max(coalesce(details ->> 'replies', to_json([reply])::VARCHAR), (status = 'ok', graded_at))
                AS paid_replies
        FROM verdict_history SEMI JOIN pending USING (trace_id, content_hash)
        WHERE version IN ({versions}) AND NOT before_judge_changed
            AND (status = 'ok' OR error_cause IN {causes})
        GROUP BY trace_id
        """
    )
