"""A grader that works in Python, kept open for traces that come one at a time and cannot wait for ever."""

import os
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from threading import Lock, Semaphore, Thread
from typing import Any, Protocol

from judgeflow.engine.processes import open_in_processes
from judgeflow.engine.verdicts import verdict_of, verdict_row
from judgeflow.errors import JudgeflowError, RunStopped
from judgeflow.graders.base import Grade, RowGrader
from judgeflow.providers.budget import Budget
from judgeflow.providers.calling import Allowance, without_keys
from judgeflow.schemas.records import Failure, Verdict
from judgeflow.schemas.rows import VerdictRow
from judgeflow.sql import Row


class Memory(Protocol):
    """Verdicts that need not be worked out again. `row` is what the grader reads of a trace."""

    def recall(self, grader: RowGrader[Any], row: Row) -> VerdictRow | None: ...

    def keep(self, grader: RowGrader[Any], row: Row, verdict: VerdictRow) -> None: ...


class _Spent(RunStopped):
    pass


class LastingBudget(Budget):
    def reached(self, wanted: float) -> RunStopped:
        return _Spent(
            f"The budget of ${self.limit:,.4g} is reached: ${max(0, self.left):.4f} is left, and this call could cost "
            f"${wanted:.4f}."
        )


class HeldOpen:
    def __init__(
        self, grader: RowGrader[Any], concurrency: int | None, budget: Budget | None, seconds: float, closing: ExitStack
    ) -> None:
        self._grader, self._closing = grader, closing
        self._is_in_processes = grader.needs_processes(1)
        # As in a stack's run, a concurrency that the user names holds for every member.
        self.concurrency = concurrency or ((os.cpu_count() or 1) if self._is_in_processes else grader.concurrency)
        self._allowance = Allowance(self.concurrency, budget, is_lasting=True, seconds=seconds)
        self._slots, self._opening = Semaphore(self.concurrency), Lock()
        self._grade: Grade | None = None

    def open(self) -> Grade:
        with self._opening:
            if self._grade is None:
                grader = self._grader
                opened = open_in_processes(grader, self.concurrency) if self._is_in_processes else None
                self._grade = self._closing.enter_context(opened or grader.open(self._allowance))
            return self._grade

    def start(self, row: Row, deadline: float, on_verdict: Callable[[VerdictRow], None]) -> Future[VerdictRow]:
        """Work that has begun goes on past the deadline, since it may be paid for. `on_verdict` always gets it."""
        future, grade = Future[VerdictRow](), self.open()

        def work() -> None:
            try:
                verdict = self.as_row(self._verdict(row, grade, deadline), row)
                on_verdict(verdict)
                future.set_result(verdict)
            except BaseException as error:
                future.set_exception(error)

        if self._grader.is_quick or row["early_state"]:
            work()
        else:
            Thread(target=work, daemon=True).start()  # a daemon, since a user's function may never return
        return future

    def as_row(self, verdict: Verdict, row: Row) -> VerdictRow:
        return verdict_row(verdict, self._grader, row["trace_id"], row["content_hash"], attempt=0)

    def out_of_time(self) -> Failure:
        message = f"There was no verdict within the time limit of {self._allowance.seconds:g} s."
        return Failure("timeout", message, retryable=True)

    def _verdict(self, row: Row, grade: Grade, deadline: float) -> Verdict:
        if self._grader.is_quick or row["early_state"]:
            return verdict_of(row, grade)
        left = deadline - time.monotonic()
        if left <= 0 or not self._slots.acquire(timeout=left):
            return self.out_of_time()
        try:
            verdict = verdict_of(row, grade)
            self._grader.sources.check_unchanged()  # a file that it reads may have been edited meanwhile
        except JudgeflowError as error:
            return Failure(
                "budget" if isinstance(error, _Spent) else "stopped", without_keys(str(error)), retryable=True
            )
        finally:
            self._slots.release()
        return verdict
