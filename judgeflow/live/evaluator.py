"""A grader as a function in your own program."""

import asyncio
import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Lock
from typing import Any, Self

from judgeflow.engine.held_open import LastingBudget
from judgeflow.errors import JudgeflowError, NotTrusted
from judgeflow.live.grading import LiveGrading
from judgeflow.live.reward import Reward
from judgeflow.schemas.options import EvaluatorOptions
from judgeflow.schemas.results import GraderStatus, ResultList, TraceVerdict
from judgeflow.schemas.rows import TraceRow

_MOST_AWAITED_AT_ONCE = 256


class Evaluator:
    """Made by `Project.evaluator`. Any number of threads and tasks may share one."""

    def __init__(self, root: Path, options: EvaluatorOptions) -> None:
        self._root, self._options = root, options
        self._starting, self._is_closed = Lock(), False
        self._inherited: list[LiveGrading] = []
        self._start()

    def __call__(self, trace: Any) -> TraceVerdict:
        """The verdict that `grade` would store for this trace."""
        return self._verdict(trace, self._deadline())

    async def acall(self, trace: Any) -> TraceVerdict:
        """The same, without blocking the event loop."""
        deadline, _ = self._deadline(), self._grading
        return await asyncio.get_running_loop().run_in_executor(self._waiters, self._verdict, trace, deadline)

    def many(self, traces: Any) -> ResultList[TraceVerdict]:
        """A verdict for each trace of a list, a data frame or a file, in order. Each has the time limit to itself."""
        loaded, _ = self._grading.current(self._deadline())
        is_listed = isinstance(traces, list | tuple | Iterator)
        return self._verdicts(loaded.reader.records(traces) if is_listed else loaded.reader.table(traces))

    async def amany(self, traces: Any) -> ResultList[TraceVerdict]:
        """The same, without blocking the event loop."""
        return await asyncio.to_thread(self.many, traces)

    def reward(self, *, partial_credit: bool = True) -> Reward:
        """A reward function for TRL's trainers. A completion that gets an error gets None."""
        return Reward(self, partial_credit)

    @property
    def status(self) -> GraderStatus:
        """Its version and its trust, now."""
        return self._grading.status(self._deadline())

    @property
    def budget_left_usd(self) -> float | None:
        budget = self._grading.budget
        return max(0, budget.left) if budget else None

    def flush(self) -> None:
        """Wait until all that was recorded is in the store."""
        if recorder := self._grading.recorder:
            recorder.flush()

    def close(self) -> None:
        """Flush, and let go of its connections."""
        if not self._is_closed:
            grading, self._is_closed = self._grading, True
            self._waiters.shutdown(wait=False)
            grading.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Evaluator, (self._root, self._options)

    def __repr__(self) -> str:
        return f"Project({str(self._root)!r}).evaluator({self._options.grader!r})"

    def _start(self) -> None:
        budget = None if self._options.budget is None else LastingBudget(self._options.budget)
        self._own = LiveGrading(self._root, self._options, budget)
        self._waiters, self._process = ThreadPoolExecutor(_MOST_AWAITED_AT_ONCE), os.getpid()

    @property
    def _grading(self) -> LiveGrading:
        if self._is_closed:
            raise JudgeflowError(f"This evaluator of {self._options.grader} is closed. Make another.")
        if self._process != os.getpid():
            with self._starting:
                # A fork has no threads, and must neither use nor close its parent's connections.
                if self._process != os.getpid():
                    self._inherited.append(self._own)
                    self._start()
        return self._own

    def _deadline(self) -> float:
        return time.monotonic() + self._options.timeout

    def _verdict(self, trace: Any, deadline: float) -> TraceVerdict:
        grading = self._grading
        loaded, status = grading.current(deadline)
        [row] = loaded.reader.records([trace])
        return grading.verdict(loaded, status, row, deadline)

    def _verdicts(self, traces: Sequence[TraceRow]) -> ResultList[TraceVerdict]:
        grading = self._grading

        def verdict(trace: TraceRow) -> TraceVerdict:
            deadline = self._deadline()
            try:
                return grading.verdict(*grading.current(deadline), trace, deadline)
            except NotTrusted as error:  # raising would lose the verdicts that are paid for already
                return grading.refusal(trace, error)

        threads = ThreadPoolExecutor(grading.loaded.ready.concurrency)
        try:
            return ResultList(TraceVerdict, threads.map(verdict, traces))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
