"""Grading through a provider's batches. Each is recorded before it is sent, so that a crash cannot pay twice."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

import pyarrow as pa

from judgeflow.digest import digest
from judgeflow.errors import RunStopped, counted
from judgeflow.graders.judges.judge import Judge
from judgeflow.engine.plan import plan
from judgeflow.engine.rows import graded_row, pending_rows
from judgeflow.providers.budget import Budget
from judgeflow.providers.calling import interpret, priced
from judgeflow.providers.prices import BATCH_FACTOR
from judgeflow.providers.base import Batches, JudgeRequest, Reply
from judgeflow.progress import progress, warn
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.records import CannotGrade, Failure, Verdict
from judgeflow.sql import Row, rows
from judgeflow.store.tables import now

# Under the API's 256 MB by enough for JSON's escapes.
_MOST_BYTES = 100 * 2**20
_MOST_TRIES = 3
_FIRST_POLL, _LONGEST_POLL = 0.5, 60
_LOST = Failure("expired", "The batch has no result for this trace.", retryable=True)


def open_batches_of(workspace: Workspace, version: str) -> list[Row]:
    with workspace.connect() as connection:
        return rows(
            connection,
            """
            SELECT key, max(batch_id) AS batch_id, max(requests) AS requests, any_value(traces) AS traces,
                min(recorded_at) AS recorded_at
            FROM stored.batches WHERE version = $version
            GROUP BY key HAVING NOT bool_or(status = 'collected') ORDER BY recorded_at
            """,
            version=version,
        )


@dataclass
class _Draft:
    requests: dict[str, JudgeRequest] = field(default_factory=dict)
    traces: list[Row] = field(default_factory=list)
    size: int = 0


class BatchRun:
    def __init__(self, workspace: Workspace, judge: Judge[Any], api: Batches, run_id: str, budget: Budget | None):
        self._workspace, self._judge, self._api, self._run_id, self._budget = workspace, judge, api, run_id, budget
        self._most_cost = priced(judge.provider) if budget else lambda request: 0.0
        self._tries: Counter[str] = Counter()
        self._to_retry: set[str] = set()
        self._held: dict[str, float] = {}
        self._unaffordable = 0.0

    def grade(self, selected: pa.Table, *, retry_errors: bool) -> None:
        """In rounds, since requests expire, and a budget's worst case is mostly handed back."""
        while self._submit_pending(selected, retry_errors):
            self.collect()
        if self._budget and self._unaffordable:
            raise self._budget.reached(self._unaffordable)

    def collect(self) -> None:
        for batch in open_batches_of(self._workspace, self._judge.version):
            results: dict[str, Reply | Failure] = {}
            for batch_id in [batch["batch_id"]] if batch["batch_id"] else self._unclaimed(batch):
                self._wait(batch_id)
                results.update(self._api.results(batch_id))
            if results or batch["batch_id"]:
                self._store(batch, results)
            self._record(batch["key"], "collected")

    def _unclaimed(self, batch: Row) -> list[str]:
        """Its id was never heard. Results are matched by request, so a wrong guess is safe."""
        with self._workspace.connect() as connection:
            known = {row["batch_id"] for row in rows(connection, "SELECT batch_id FROM stored.batches")}
        return [found for found in self._api.made_since(batch["recorded_at"], batch["requests"]) if found not in known]

    def _submit_pending(self, selected: pa.Table, retry_errors: bool) -> bool:
        draft, without_calls, submitted, self._unaffordable = _Draft(), [], False, 0
        for row in self._rows(selected, retry_errors):
            tries = self._tries[row["trace_id"]]
            if tries >= _MOST_TRIES or (tries and row["trace_id"] not in self._to_retry):
                continue
            if not (requests := self._requests(row)):
                without_calls.append(self._graded(row, {}))
                self._tries[row["trace_id"]] = _MOST_TRIES
                continue
            cost = BATCH_FACTOR * sum(map(self._most_cost, requests.values()))
            if self._budget and not self._budget.try_hold(cost):
                self._unaffordable = cost
                break
            size = sum(r.text_bytes + sum(len(one.data or "") for one in r.attachments) for r in requests.values())
            if len(draft.requests) + len(requests) > self._judge.config.batch_size or draft.size + size > _MOST_BYTES:
                draft = self._submit(draft)
            draft.requests |= {self._id(row, number): request for number, request in requests.items()}
            draft.traces.append({"trace_id": row["trace_id"], "content_hash": row["content_hash"]})
            draft.size += size
            self._held[row["trace_id"]], submitted = cost, True
            self._tries[row["trace_id"]] += 1
        self._submit(draft)
        self._workspace.store.append("verdicts", without_calls)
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

    def _store(self, batch: Row, results: dict[str, Reply | Failure]) -> None:
        verdicts = [self._graded(row, results) for row in self._rows(pa.Table.from_pylist(batch["traces"]), True)]
        if verdicts and all(verdict.get("error_cause") == "bad_request" for verdict in verdicts):
            self._record(batch["key"], "collected")
            raise RunStopped(f"The API rejects every request. Check the judge's settings. {verdicts[0]['error']}")
        self._workspace.store.append("verdicts", verdicts)
        for verdict in verdicts:
            trace_id = verdict["trace_id"]
            (self._to_retry.add if verdict.get("retryable") else self._to_retry.discard)(trace_id)
            if self._budget and (held := self._held.pop(trace_id, None)) is not None:
                cost = verdict.get("cost_usd")
                self._budget.settle(held, held if cost is None and verdict.get("answered_by") else cost or 0)

    def _rows(self, selected: pa.Table, retry_errors: bool) -> Iterator[Row]:
        with self._workspace.connect() as connection:
            connection.register("selected", selected)
            plan(connection, self._judge, retry_errors=retry_errors)
            yield from pending_rows(connection, self._judge)

    def _requests(self, row: Row) -> dict[int, JudgeRequest]:
        with suppress(CannotGrade):
            return {} if row["early_state"] else self._judge.unpaid(row)
        return {}

    def _graded(self, row: Row, results: dict[str, Reply | Failure]) -> Row:
        def grade(row: Row) -> Verdict:
            found = {number: results.get(self._id(row, number), _LOST) for number in self._judge.unpaid(row)}
            return self._judge.verdict(row, {n: interpret(result, self._judge.read) for n, result in found.items()})

        return graded_row(row, grade, self._judge, self._run_id)

    def _id(self, row: Row, number: int) -> str:
        return digest([self._judge.version, row["trace_id"], row["content_hash"], number], 32)

    def _record(self, key: str, status: str, **columns: object) -> None:
        row = {"key": key, "version": self._judge.version, "status": status, "recorded_at": now(), **columns}
        self._workspace.store.append("batches", [row])
