"""Grading traces on threads, with verdicts handed on as they arrive."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any

from judgeflow.engine.evaluation import TakeRows
from judgeflow.engine.processes import grade_in_processes
from judgeflow.engine.verdicts import verdict_of, verdict_row
from judgeflow.engine.work import Todo
from judgeflow.graders.base import RowGrader
from judgeflow.interrupts import held_interrupts
from judgeflow.progress import progress, warn
from judgeflow.providers.budget import Budget
from judgeflow.providers.calling import Allowance
from judgeflow.schemas.records import Failure
from judgeflow.schemas.rows import VerdictRow
from judgeflow.sql import Row

# Half the two seconds that a crash may cost, leaving the rest for the commit itself.
_SECONDS_BETWEEN_COMMITS = 1.0
_SECONDS_BETWEEN_LOOKS = 0.05


@dataclass(frozen=True)
class OnThreads:
    """`shard` is this process's place among those that share a judge's concurrency, and their number.

    No trace is begun while `may_pay` is false. If it raises, the run ends once the calls in flight are handed on.
    """

    concurrency: int | None
    budget: Budget | None
    shard: tuple[int, int] = (0, 1)
    may_pay: Callable[[], bool] = lambda: True

    def __call__(self, grader: RowGrader[Any], todo: Todo, take: TakeRows) -> None:
        place, shards = self.shard
        # Shards use the cores already, and a user who sets the concurrency means threads.
        is_worth_sharing = shards == 1 and not self.concurrency and grader.needs_processes(todo.size)
        # A worker process has no store to read recordings from.
        if grader.needs_processes(traces=0) or (is_worth_sharing and not todo.has_stored_recordings()):
            grade_in_processes(grader, todo, take, self.concurrency if shards == 1 else 1)
            return
        whole = self.concurrency or grader.concurrency
        arrived: SimpleQueue[tuple[VerdictRow, bool]] = SimpleQueue()  # each with whether it finishes its trace

        unfinished: Counter[str] = Counter()  # for each trace: the parts stored so far, each as an attempt of its own

        def keep_unfinished(row: Row, so_far: Failure) -> None:
            attempt = row["attempt"] + unfinished[row["trace_id"]]
            arrived.put((verdict_row(so_far, grader, row["trace_id"], row["content_hash"], attempt), False))
            unfinished[row["trace_id"]] += 1

        threads = len(range(place, whole, shards)) if grader.provider else whole
        allowance = Allowance(threads, self.budget, keep_unfinished=keep_unfinished)
        rows = todo.rows(grader)
        with grader.open(allowance) as grade, progress(f"Grading with {grader.name}", todo.size) as advance:

            def grade_one(row: Row) -> None:
                verdict = verdict_of(row, grade)
                attempt = row["attempt"] + unfinished.pop(row["trace_id"], 0)
                arrived.put((verdict_row(verdict, grader, row["trace_id"], row["content_hash"], attempt), True))

            def hand_on_waiting() -> None:
                if waiting := [arrived.get() for _ in range(arrived.qsize())]:
                    take([verdict for verdict, _ in waiting])
                    advance(sum(is_finished for _, is_finished in waiting))

            _grade_on_threads(rows, grade_one, hand_on_waiting, allowance, self.may_pay)


def _grade_on_threads(
    rows: Iterator[Row],
    grade: Callable[[Row], None],
    hand_on_waiting: Callable[[], None],
    allowance: Allowance,
    may_pay: Callable[[], bool],
) -> None:
    """When a call raises or the user interrupts, start no more, and keep what is already paid for."""
    failures: list[BaseException] = []
    stopping, turn = allowance.stopping, Lock()

    def next_row() -> Row | None:
        with turn:
            while not stopping.is_set() and not may_pay():
                stopping.wait(_SECONDS_BETWEEN_LOOKS)
            return None if stopping.is_set() else next(rows, None)

    def work() -> None:
        try:
            for row in iter(next_row, None):
                grade(row)
        except BaseException as error:
            failures.append(error)
            stopping.set()

    # Daemons, so that a second interrupt ends the program and does not wait for answers that it would drop.
    workers = [Thread(target=work, daemon=True) for _ in range(allowance.concurrency)]
    # An exception in the middle of a commit would lose the verdicts that it was storing.
    with held_interrupts() as interrupts:
        try:
            for worker in workers:
                worker.start()
            due = time.monotonic() + _SECONDS_BETWEEN_COMMITS
            for worker in workers:
                while worker.is_alive() and interrupts.count < 2:
                    worker.join(_SECONDS_BETWEEN_LOOKS)
                    if interrupts.count and not stopping.is_set():
                        stopping.set()
                        warn("stopping once the calls in flight are stored. Interrupt again to abandon them.")
                    if time.monotonic() >= due:
                        due = time.monotonic() + _SECONDS_BETWEEN_COMMITS
                        hand_on_waiting()
        finally:
            stopping.set()
            hand_on_waiting()
    if failures:
        raise failures[0]
