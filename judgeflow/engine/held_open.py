"""A grader that works in Python, kept open for traces that come one at a time and cannot wait for ever."""

import os
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import ExitStack
from dataclasses import dataclass, field
from threading import Condition, Lock, Thread
from typing import Any, Protocol

from judgeflow.engine.processes import open_in_processes
from judgeflow.engine.verdicts import verdict_of, verdict_row
from judgeflow.errors import JudgeflowError, RunStopped, counted
from judgeflow.graders.base import Grade, RowGrader
from judgeflow.progress import warn
from judgeflow.providers.budget import Budget
from judgeflow.providers.calling import Allowance, without_keys
from judgeflow.schemas.records import Failure, Verdict
from judgeflow.schemas.rows import VerdictRow
from judgeflow.sql import Row

_MOST_HANGING = 32
_SECONDS_FOR_LAST_CALLS = 20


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


@dataclass(frozen=True)
class Terms:
    """`seconds` is the time limit for one trace. `in_flight` holds the judges' calls that have not ended."""

    concurrency: int | None
    budget: Budget | None
    seconds: float
    in_flight: set[Future[VerdictRow]] = field(default_factory=set)


class HeldOpen:
    def __init__(self, grader: RowGrader[Any], terms: Terms, closing: ExitStack) -> None:
        self._grader, self._terms, self._closing = grader, terms, closing
        self._is_in_processes = grader.needs_processes(1)
        # As in a stack's run, a concurrency that the user names holds for every member.
        own = (os.cpu_count() or 1) if self._is_in_processes else grader.concurrency
        self.concurrency = terms.concurrency or own
        self._opening, self._turns = Lock(), Condition()
        self._deadlines: list[float] = []  # of the traces that are being graded
        self._grade: Grade | None = None

    def open(self) -> Grade:
        with self._opening:
            if self._grade is None:
                grader, terms = self._grader, self._terms
                allowance = Allowance(self.concurrency, terms.budget, is_lasting=True, seconds=terms.seconds)
                opened = open_in_processes(grader, self.concurrency) if self._is_in_processes else None
                self._grade = self._closing.enter_context(opened or grader.open(allowance))
            return self._grade

    def start(self, row: Row, deadline: float, on_verdict: Callable[[VerdictRow], None]) -> Future[VerdictRow]:
        """Work that has begun goes on past the deadline, since it may be paid for. `on_verdict` always gets it."""
        future, grade = Future[VerdictRow](), self.open()
        is_quick = self._grader.is_quick or row["early_state"]

        def work() -> None:
            try:
                verdict = self.as_row(verdict_of(row, grade) if is_quick else self._in_turn(row, grade, deadline), row)
                on_verdict(verdict)
                future.set_result(verdict)
            except BaseException as error:
                future.set_exception(error)

        if self._grader.provider:
            self._terms.in_flight.add(future)
            future.add_done_callback(self._terms.in_flight.discard)
        if is_quick:
            work()
        else:
            Thread(target=work, daemon=True).start()  # a daemon, since a user's function may never return
        return future

    def as_row(self, verdict: Verdict, row: Row) -> VerdictRow:
        return verdict_row(verdict, self._grader, row["trace_id"], row["content_hash"], attempt=0)

    def out_of_time(self) -> Failure:
        message = f"There was no verdict within the time limit of {self._terms.seconds:g} s."
        return Failure("timeout", message, retryable=True)

    def _in_turn(self, row: Row, grade: Grade, deadline: float) -> Verdict:
        if not self._take_turn(deadline):
            return self.out_of_time()
        try:
            verdict = verdict_of(row, grade)
            self._grader.sources.check_unchanged()  # a file that it reads may have been edited meanwhile
        except JudgeflowError as error:
            cause = "budget" if isinstance(error, _Spent) else "stopped"
            return Failure(cause, without_keys(str(error)), retryable=True)
        finally:
            with self._turns:
                self._deadlines.remove(deadline)
                self._turns.notify_all()
        return verdict

    def _take_turn(self, deadline: float) -> bool:
        """A check that hangs gives up its turn at its deadline. A slow provider is sent no more than it has."""
        most = self.concurrency + (0 if self._grader.provider else _MOST_HANGING)
        with self._turns:
            while (now := time.monotonic()) < deadline:
                awaited = [one for one in self._deadlines if one > now]
                if len(awaited) < self.concurrency and len(self._deadlines) < most:
                    self._deadlines.append(deadline)
                    return True
                self._turns.wait(min([deadline, *awaited]) - now)
        return False


def wait_for_calls(terms: Terms) -> None:
    """Before an end, so that what is paid for is kept."""
    if abandoned := wait(terms.in_flight.copy(), _SECONDS_FOR_LAST_CALLS).not_done:
        warn(f"no longer waiting for {counted(len(abandoned), 'call')} to a judge.")
