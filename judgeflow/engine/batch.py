"""Grading through a provider's batches. Each is recorded before it is sent, so that a crash cannot pay twice."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import uuid4

import pyarrow as pa

from judgeflow.digest import digest
from judgeflow.engine.evaluation import TakeRows
from judgeflow.engine.plan import make_plan
from judgeflow.engine.verdicts import requests_for, verdict_of, verdict_row
from judgeflow.engine.work import Todo
from judgeflow.errors import RunStopped, counted
from judgeflow.graders.judges.judge import Judge
from judgeflow.progress import progress, warn
from judgeflow.project.workspace import Workspace
from judgeflow.providers.base import Batches, JudgeRequest, Reply
from judgeflow.providers.budget import Budget
from judgeflow.providers.calling import REJECTED_IN_A_ROW, interpret, priced
from judgeflow.providers.faults import after_more_room
from judgeflow.providers.prices import BATCH_FACTOR
from judgeflow.schemas.layout import as_arrow
from judgeflow.schemas.records import Failure, Verdict
from judgeflow.schemas.rows import BatchRow, TraceContent, VerdictRow
from judgeflow.sql import Row
from judgeflow.store.scope import Scope
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.traces import WHOLE_TRACES

# Under the API's 256 MB by enough for JSON's escapes.
_MOST_BYTES = 100 * 2**20
_MOST_TRIES = 3
_FIRST_POLL, _LONGEST_POLL = 0.5, 60
_LOST = Failure("expired", "The batch has no result for this trace.", retryable=True)


def open_batches(snapshot: Snapshot, version: str) -> list[BatchRow]:
    """Those that were sent, or may have been, and are not collected. Each has its id if that was ever heard."""
    steps = snapshot.read(BatchRow, version=version)
    ids = {step.key: step.batch_id for step in steps if step.batch_id}
    collected = {step.key for step in steps if step.status == "collected"}
    begun = [step for step in steps if step.status == "submitting" and step.key not in collected]
    return [replace(step, batch_id=ids.get(step.key)) for step in begun]


@dataclass
class _Draft:
    requests: dict[str, JudgeRequest] = field(default_factory=dict)
    traces: list[TraceContent] = field(default_factory=list)
    size: int = 0


class BatchRun:
    def __init__(self, workspace: Workspace, judge: Judge[Any], api: Batches, take: TakeRows, budget: Budget | None):
        self._workspace, self._judge, self._api, self._take, self._budget = workspace, judge, api, take, budget
        self._most_cost = priced(judge.provider) if budget else lambda request: 0.0
        self._tries: Counter[str] = Counter()
        self._to_retry: set[str] = set()
        self._held: dict[str, float] = {}
        self._unaffordable = 0.0

    def grade(self, selected: pa.Table, retry_errors: bool) -> None:
        """In rounds, since requests expire or need more room, and a budget's worst case is mostly handed back."""
        while self._submit_pending(selected, retry_errors):
            self.collect()
        if self._budget and self._unaffordable:
            raise self._budget.reached(self._unaffordable)

    def collect(self) -> None:
        with self._workspace.snapshot() as snapshot:
            batches = open_batches(snapshot, self._judge.version)
        for batch in batches:
            results: dict[str, Reply | Failure] = {}
            for batch_id in [batch.batch_id] if batch.batch_id else self._unclaimed(batch):
                self._wait(batch_id)
                results.update(self._api.results(batch_id))
            if results or batch.batch_id:
                self._store(batch, results)
            self._record(batch.key, "collected")

    def _unclaimed(self, batch: BatchRow) -> list[str]:
        """Its id was never heard. Results are matched by request, so a wrong guess is safe."""
        with self._workspace.snapshot() as snapshot:
            known = {step.batch_id for step in snapshot.read(BatchRow)}
        return [found for found in self._api.made_since(batch.recorded_at, batch.requests or 0) if found not in known]

    def _submit_pending(self, selected: pa.Table, retry_errors: bool) -> bool:
        draft, without_calls, submitted, self._unaffordable = _Draft(), [], False, 0
        for row in self._rows(selected, retry_errors):
            tries = self._tries[row["trace_id"]]
            if tries >= _MOST_TRIES or (tries and row["trace_id"] not in self._to_retry):
                continue
            if not (requests := requests_for(self._judge, row)):
                without_calls.append(self._graded(row, {}))
                self._tries[row["trace_id"]] = _MOST_TRIES
                continue
            if row["earlier_cause"] == "cut_off":
                requests = {number: request.with_more_room() for number, request in requests.items()}
            cost = BATCH_FACTOR * sum(map(self._most_cost, requests.values()))
            if self._budget and not self._budget.try_hold(cost):
                self._unaffordable = cost
                break
            size = sum(r.text_bytes + sum(len(one.data or "") for one in r.attachments) for r in requests.values())
            if len(draft.requests) + len(requests) > self._judge.config.batch_size or draft.size + size > _MOST_BYTES:
                draft = self._submit(draft)
            draft.requests |= {self._id(row, number): request for number, request in requests.items()}
            draft.traces.append(TraceContent(trace_id=row["trace_id"], content_hash=row["content_hash"]))
            draft.size += size
            self._held[row["trace_id"]], submitted = cost, True
            self._tries[row["trace_id"]] += 1
        self._submit(draft)
        self._take(without_calls)
        return submitted

    def _submit(self, draft: _Draft) -> _Draft:
        if draft.requests:
            key = uuid4().hex
            self._record(key, "submitting", requests=len(draft.requests), traces=draft.traces)
            batch_id = self._api.submit(draft.requests)
            self._record(key, "submitted", batch_id=batch_id)
            warn(f"sent {counted(len(draft.requests), 'request')} as {batch_id}. It is safe to stop and come back.")
        return _Draft()

    def _wait(self, batch_id: str) -> None:
        seconds = _FIRST_POLL
        with progress(f"Waiting for {batch_id}, which can take 24 hours") as advance:
            while not self._api.has_ended(batch_id):
                time.sleep(seconds)
                seconds = min(_LONGEST_POLL, seconds * 1.5)
                advance(0)

    def _store(self, batch: BatchRow, results: dict[str, Reply | Failure]) -> None:
        sent = as_arrow(TraceContent, batch.traces or ())
        verdicts = [self._graded(row, results) for row in self._rows(sent, retry_errors=True)]
        if all(one.error_cause == "bad_request" for one in verdicts) and self._shows_a_bad_setting(batch, verdicts):
            self._record(batch.key, "collected")
            raise RunStopped(
                "The API rejects every request. Check the judge's settings.", quoting=verdicts[0].error or ""
            )
        self._take(verdicts)
        for verdict in verdicts:
            if verdict.retryable and verdict.error_cause != "bad_request":
                self._to_retry.add(verdict.trace_id)
            else:
                self._to_retry.discard(verdict.trace_id)
            if self._budget and (held := self._held.pop(verdict.trace_id, None)) is not None:
                is_unpriced = verdict.cost_usd is None and verdict.answered_by
                self._budget.settle(held, held if is_unpriced else verdict.cost_usd or 0)
        if stopped := next((one for one in verdicts if one.error_cause == "stopped"), None):
            self._record(batch.key, "collected")
            raise RunStopped("The API refused the batch's requests.", quoting=stopped.error or "")

    def _shows_a_bad_setting(self, batch: BatchRow, rejected: list[VerdictRow]) -> bool:
        """A trace that was sent before is left out, so that the same traces cannot stop every run."""
        with self._workspace.snapshot() as snapshot:
            others = [one for one in snapshot.read(BatchRow, version=self._judge.version) if one.key != batch.key]
            answered = "verdict_history WHERE version = $version AND answered_by IS NOT NULL"
            was_answered = snapshot.count(answered, version=self._judge.version)
        sent_before = {trace.trace_id for other in others for trace in other.traces or ()}
        new = [one for one in rejected if not one.attempt and one.trace_id not in sent_before]
        at_first, later = REJECTED_IN_A_ROW
        return len(new) >= (later if was_answered else at_first)

    def _rows(self, selected: pa.Table, retry_errors: bool) -> Iterator[Row]:
        """Planned again each time, since hours pass between a batch and its results."""
        work = make_plan(self._workspace, self._judge, selected, retry_errors=retry_errors).work
        with self._workspace.snapshot() as snapshot, snapshot.narrowed(Scope(trace_ids=work.pending, versions=())):
            snapshot.register("pending", work.pending)
            yield from Todo(snapshot.connection, WHOLE_TRACES, self._judge, "pending", work).rows(self._judge)

    def _graded(self, row: Row, results: dict[str, Reply | Failure]) -> VerdictRow:
        def grade(row: Row) -> Verdict:
            found = {number: results.get(self._id(row, number), _LOST) for number in self._judge.unpaid(row)}
            verdict = self._judge.verdict(row, {n: interpret(one, self._judge.read) for n, one in found.items()})
            if not isinstance(verdict, Failure):
                return verdict
            if row["earlier_cause"] == "cut_off":
                return after_more_room(verdict)
            return replace(verdict, retryable=True) if verdict.cause == "cut_off" else verdict

        return verdict_row(verdict_of(row, grade), self._judge, row["trace_id"], row["content_hash"], row["attempt"])

    def _id(self, row: Row, number: int) -> str:
        return digest([self._judge.version, row["trace_id"], row["content_hash"], number], 32)

    def _record(self, key: str, status: str, **columns: Any) -> None:
        self._workspace.store.add([BatchRow(key=key, version=self._judge.version, status=status, **columns)])
