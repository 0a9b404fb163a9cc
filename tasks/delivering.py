"""Moving what evaluators recorded from this machine's inbox into the tables. Doing it twice changes nothing."""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace

from judgeflow.clock import now
from judgeflow.digest import digest
from judgeflow.engine.resets import reset_if_another_model_answers
from judgeflow.errors import JudgeflowError
from judgeflow.graders.load import load_grader
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.rows import TraceRow, VerdictRow
from judgeflow.sql import ids_table
from judgeflow.store.inbox import RecordedInbox, RecordedTrace
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.store import retried
from judgeflow.store.traces import EVALUATOR, among, first_revision, second_id
from judgeflow.traces.recordings import Holding, stored_name, without_recordings

RECORDS_AT_ONCE = 5000
_Placed = tuple[str, str, str | None]  # an id, a hash of the content, and a dataset


def deliver_recorded(workspace: Workspace) -> None:
    """All that waits now."""
    store = workspace.store
    if not RecordedInbox.exists(store.folder):
        return
    with closing(RecordedInbox(store.folder)) as inbox:
        newest, done = inbox.newest(), 0
        while done < newest:
            with store.locks.delivering(), store.turn(), inbox.taking(RECORDS_AT_ONCE) as (last, records):
                _deliver(workspace, records)
            done = last or newest


def _deliver(workspace: Workspace, records: Sequence[RecordedTrace]) -> None:
    if not records:
        return  # another process was first
    names = _store_traces(workspace, [record.trace for record in records])
    verdicts = [
        replace(verdict, trace_id=names[_placed(record.trace)]) for record in records for verdict in record.verdicts
    ]
    workspace.store.add(_one_for_each_key(verdicts))
    for address in {f"{one.grader}@{one.version}" for one in verdicts if one.answered_by}:
        with suppress(JudgeflowError):  # a judge that can no longer be built has no trust to lose
            if (judge := load_grader(workspace, address).judge) and judge.provider.is_billed:
                reset_if_another_model_answers(workspace, judge)


def _placed(trace: TraceRow) -> _Placed:
    return trace.trace_id, trace.content_hash, trace.dataset


@retried
def _store_traces(workspace: Workspace, traces: Sequence[TraceRow]) -> dict[_Placed, str]:
    """Returns the id that each is stored under. It replaces none, since a stored trace may have a label."""
    given = {_placed(trace): trace for trace in traces}
    second_ids = {key: second_id(key[0], digest(key[1:])) for key in given}
    with workspace.editing(TraceRow) as snapshot:
        snapshot.register("recorded_ids", ids_table({*(trace.trace_id for trace in traces), *second_ids.values()}))
        with among(snapshot, "recorded_ids"):
            query = "SELECT trace_id, content_hash, dataset FROM traces SEMI JOIN recorded_ids USING (trace_id)"
            stored = {row["trace_id"]: (row["content_hash"], row["dataset"]) for row in snapshot.rows(query)}
        forgotten = set(snapshot.column("SELECT trace_id FROM forgotten SEMI JOIN recorded_ids USING (trace_id)"))
        names, new = {}, []
        revision, arrived = first_revision(snapshot), now()
        for key, trace in given.items():
            own = (trace.content_hash, trace.dataset)
            name = names[key] = trace.trace_id if stored.get(trace.trace_id, own) == own else second_ids[key]
            if name not in stored and name not in forgotten:
                stored[name] = own
                trace = _with_recordings_stored(snapshot, trace)
                new.append(replace(trace, trace_id=name, revision=revision, source=EVALUATOR, ingested_at=arrived))
        snapshot.add(new)
    return names


def _with_recordings_stored(snapshot: Snapshot, trace: TraceRow) -> TraceRow:
    def keep(content: bytes) -> str:
        snapshot.add_recording(name := stored_name(content), content)
        return name

    return replace(trace, **vars(without_recordings(Holding(trace.messages, trace.attachments, trace.files), keep)))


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
