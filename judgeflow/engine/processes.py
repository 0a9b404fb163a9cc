"""Grading on every core, for a grader that only computes. Traces go out and verdicts come back in batches."""

import json
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, cast

import pyarrow as pa

from judgeflow.engine.evaluation import FOUND, TakeRows
from judgeflow.engine.verdicts import verdict_of
from judgeflow.engine.work import Todo
from judgeflow.errors import RunStopped
from judgeflow.graders.base import Grade, RowGrader
from judgeflow.graders.load import build
from judgeflow.progress import progress
from judgeflow.project.folder import ProjectFolder
from judgeflow.project.sources import Sources
from judgeflow.providers.calling import Allowance
from judgeflow.schemas.graders import Definition
from judgeflow.schemas.layout import storable
from judgeflow.schemas.records import Failure, NotApplicable, Verdict
from judgeflow.sql import Row

_KEYS = ("trace_id", "content_hash", "attempt")
_SECONDS_BETWEEN_COMMITS = 2
_SECONDS_FOR_A_BATCH = 0.25
_LARGEST_BATCH = 2048
_CRASHED = Failure("exception", "The process that graded it died, perhaps for lack of memory.", retryable=True)
_CRASHES_THAT_STOP_A_RUN = 10
_open_in_this_worker = ExitStack()


@dataclass(frozen=True)
class _Recipe:
    """Builds the same grader in a worker, whatever has happened to its files."""

    root: Path
    name: str
    definition: str

    @staticmethod
    def of(grader: RowGrader[Any]) -> "_Recipe":
        return _Recipe(grader.sources.project.root, grader.name, grader.sources.definition.model_dump_json())


@contextmanager
def open_in_processes(grader: RowGrader[Any], count: int) -> Iterator[Grade]:
    """As `grader.open`, for traces that come one at a time."""
    with closing(_Workers(_Recipe.of(grader), count)) as workers:
        workers.wait_until_ready()
        yield workers.verdict


def grade_in_processes(grader: RowGrader[Any], todo: Todo, take: TakeRows, most: int | None) -> None:
    """`most` limits the processes, which are otherwise one for each core."""
    waiting: list[pa.Table] = []
    due = time.monotonic() + _SECONDS_BETWEEN_COMMITS

    def hand_on() -> None:
        if waiting:
            found = pa.concat_tables(waiting)
            waiting.clear()
            take(found)
            advance(len(found))

    workers = _Workers(_Recipe.of(grader), min(most or todo.size, todo.size))
    with closing(workers), progress(f"Grading with {grader.name}", todo.size) as advance:
        try:
            for found in workers.findings(todo.batches(grader, _LARGEST_BATCH)):
                waiting.append(found)
                if time.monotonic() >= due:
                    hand_on()
                    due = time.monotonic() + _SECONDS_BETWEEN_COMMITS
        finally:
            hand_on()


class _Workers:
    def __init__(self, recipe: _Recipe, most: int) -> None:
        import loky

        self._batch_size = 1
        self._recipe, self._count = recipe, min(loky.cpu_count(), most)
        self._waiting: deque[tuple[pa.RecordBatch, Future[tuple[pa.Table, float]]]] = deque()
        self._crashes_in_a_row = 0
        self._restarting = threading.Lock()
        # A cluster's worker is a daemon, which may have no children in case it leaves orphans. These end with it.
        self._was_daemon = multiprocessing.current_process().daemon
        multiprocessing.current_process().daemon = False
        self._pool = self._start()

    def findings(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
        for batch in batches:
            while batch.num_rows:
                part, batch = batch.slice(0, self._batch_size), batch.slice(self._batch_size)
                self._waiting.append((part, self._submit(part)))
                while len(self._waiting) > 4 * self._count:
                    yield from self._oldest()
        while self._waiting:
            yield from self._oldest()

    def wait_until_ready(self) -> None:
        self._pool.submit(_prepare, self._recipe).result()

    def verdict(self, row: Row) -> Verdict:
        pool = self._pool
        try:
            return cast(Verdict, pool.submit(_grade_one, self._recipe, row).result())
        except BrokenExecutor:
            with self._restarting:
                if pool is self._pool:
                    self._restart()
            return _CRASHED

    def close(self) -> None:
        self._pool.shutdown(kill_workers=bool(self._waiting))
        multiprocessing.current_process().daemon = self._was_daemon

    def _start(self) -> Any:
        import loky  # unlike multiprocessing, it does not run the user's script again in each worker

        return loky.ProcessPoolExecutor(self._count, initializer=_start_worker, initargs=(os.getpid(),))

    def _submit(self, batch: pa.RecordBatch) -> Future[tuple[pa.Table, float]]:
        try:
            # A slice would be pickled with all of the batch that it was cut from.
            future: Future[Any] = self._pool.submit(_grade, self._recipe, pa.concat_batches([batch]))
        except BrokenExecutor as error:
            (future := Future()).set_exception(error)
        return future

    def _oldest(self) -> Iterator[pa.Table]:
        batch, future = self._waiting[0]
        try:
            found, seconds = future.result()
        except BrokenExecutor:
            yield from self._after_a_crash()
            return
        self._waiting.popleft()
        fitting = int(batch.num_rows * _SECONDS_FOR_A_BATCH / max(seconds, 1e-6))
        self._batch_size = max(1, min(fitting, 4 * batch.num_rows, _LARGEST_BATCH))
        yield found

    def _after_a_crash(self) -> Iterator[pa.Table]:
        """Which trace killed the worker shows only when the waiting ones are graded one at a time."""
        self._restart()
        while self._waiting:
            batch, _ = self._waiting[0]
            for trace in (batch.slice(place, 1) for place in range(batch.num_rows)):
                try:
                    yield self._submit(trace).result()[0]
                    self._crashes_in_a_row = 0
                except BrokenExecutor:
                    self._crashes_in_a_row += 1
                    if self._crashes_in_a_row == _CRASHES_THAT_STOP_A_RUN:
                        raise RunStopped(f"The process that runs {self._recipe.name} dies on every trace.") from None
                    self._restart()
                    yield _as_table(trace, [_CRASHED])
            self._waiting.popleft()

    def _restart(self) -> None:
        self._pool.shutdown(kill_workers=True)
        self._pool = self._start()


def _start_worker(parent: int) -> None:
    def end_with_the_parent() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process, and is the parent's to answer
    sys.stdout = sys.stderr  # what a function prints is not part of the result
    threading.Thread(target=end_with_the_parent, daemon=True).start()


@cache
def _opened(recipe: _Recipe) -> Grade:
    definition = Definition.model_validate_json(recipe.definition)
    sources = Sources(ProjectFolder(recipe.root), recipe.name, definition, live=False)
    grader = cast(RowGrader[Any], build(sources))
    return _open_in_this_worker.enter_context(grader.open(Allowance()))


def _prepare(recipe: _Recipe) -> None:
    _opened(recipe)


def _grade_one(recipe: _Recipe, row: Row) -> Verdict:
    return verdict_of(row, _opened(recipe))


def _grade(recipe: _Recipe, traces: pa.RecordBatch) -> tuple[pa.Table, float]:
    grade, started = _opened(recipe), time.monotonic()
    return _as_table(traces, [verdict_of(row, grade) for row in traces.to_pylist()]), time.monotonic() - started


def _as_table(traces: pa.RecordBatch, verdicts: list[Verdict]) -> pa.Table:
    table = pa.Table.from_pylist(list(map(_found, verdicts)), FOUND)
    for key in _KEYS:
        table = table.append_column(key, traces[key])
    return table


def _found(verdict: Verdict) -> Row:
    if isinstance(verdict, NotApplicable):
        return {"state": "not_applicable"}
    details = json.dumps(verdict.details, default=str) if verdict.details else None
    if isinstance(verdict, Failure):
        error = {"said": storable(verdict.message), "cause": verdict.cause, "retryable": verdict.retryable}
        return {"state": "error", "details": details, **error}
    answer = {"said": storable(verdict.evidence), "category": storable(verdict.category), "score": verdict.score}
    return {"state": verdict.outcome, "details": details, **answer}
