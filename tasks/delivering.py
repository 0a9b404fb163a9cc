"""Moving what evaluators recorded from this machine's inbox into the tables. Doing it twice changes nothing."""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace

from judgeflow.clock import now
from judgeflow.engine.resets import reset_if_another_model_answers
from judgeflow.errors import JudgeflowError
from judgeflow.graders.load import load_grader
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.rows import TraceRow, VerdictRow
from judgeflow.sql import ids_table
from judgeflow.store.inbox import RecordedInbox, RecordedTrace
from judgeflow.store.store import retried
from judgeflow.store.traces import EVALUATOR, among, first_revision, second_id

_AT_ONCE = 2000
_Content = tuple[str, str]


def deliver_recorded(workspace: Workspace) -> bool:
    """All that waits now. Returns whether there was any."""
    store = workspace.store
    if not RecordedInbox.exists(store.folder):
        return False
    with closing(RecordedInbox(store.folder)) as inbox:
        newest, done = inbox.newest(), 0
        while done < newest:
            with store.locks.delivering(), store.turn(), inbox.taking(_AT_ONCE) as (last, records):
                _deliver(workspace, records)
            done = last or newest
    return newest > 0


def _deliver(workspace: Workspace, records: Sequence[RecordedTrace]) -> None:
    if not records:
        return  # another process was first
    names = _store_traces(workspace, [record.trace for record in records])
    verdicts = [
        replace(verdict, trace_id=names[verdict.trace_id, verdict.content_hash])
        for record in records
        for verdict in record.verdicts
    ]
    workspace.store.add(_one_for_each_key(verdicts))
    for address in {f"{one.grader}@{one.version}" for one in verdicts if one.answered_by}:
        with suppress(JudgeflowError):  # a judge that can no longer be built has no trust to lose
            if (judge := load_grader(workspace, address).judge) and judge.provider.is_billed:
                reset_if_another_model_answers(workspace, judge)


@retried
def _store_traces(workspace: Workspace, traces: Sequence[TraceRow]) -> dict[_Content, str]:
    """Returns the id that each content is stored under. It replaces none, since a stored trace may have a label."""
    given = {(trace.trace_id, trace.content_hash): trace for trace in reversed(traces)}
    other_names = {(name, content): second_id(name, content) for name, content in given}
    ids = {*(name for name, _ in given), *other_names.values()}
    with workspace.editing(TraceRow) as snapshot:
        snapshot.register("recorded_ids", ids_table(ids))
        with among(snapshot, "recorded_ids"):
            found = snapshot.rows("SELECT trace_id, content_hash FROM traces SEMI JOIN recorded_ids USING (trace_id)")
        stored = {row["trace_id"]: row["content_hash"] for row in found}
        forgotten = set(snapshot.column("SELECT trace_id FROM forgotten SEMI JOIN recorded_ids USING (trace_id)"))
        names, new = {}, []
        revision, arrived = first_revision(snapshot), now()
        for (name, content), trace in reversed(given.items()):
            is_taken = stored.get(name, content) != content
            names[name, content] = own = other_names[name, content] if is_taken else name
            if own not in stored and own not in forgotten:
                stored[own] = content
                new.append(replace(trace, trace_id=own, revision=revision, source=EVALUATOR, ingested_at=arrived))
        snapshot.add(new)
    return names


def _one_for_each_key(verdicts: Sequence[VerdictRow]) -> list[VerdictRow]:
    """Of a trace that was graded twice, the first answer stands. The others are kept for what they cost."""
    times: dict[tuple[str, ...], list[VerdictRow]] = {}
    for verdict in sorted(verdicts, key=lambda one: one.status == "error"):
        earlier = times.setdefault((verdict.grader, verdict.version, verdict.trace_id, verdict.content_hash), [])
        if not earlier:
            earlier.append(verdict)
        elif verdict.calls:
            earlier.append(replace(verdict, attempt=len(earlier), surplus=True))
    return [verdict for own in times.values() for verdict in own]
