"""A grader as a function in your own program."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from judgeflow.live.per_process import PerProcess
from judgeflow.live.reward import Reward
from judgeflow.schemas.options import EvaluatorOptions
from judgeflow.schemas.results import GraderStatus, ResultList, TraceVerdict


class Evaluator:
    """Made by `Project.evaluator`. Any number of threads and tasks may share one."""

    def __init__(self, root: Path, options: EvaluatorOptions) -> None:
        self._here = PerProcess(root, options)

    def __call__(self, trace: Any) -> TraceVerdict:
        """The verdict that `grade` would store for this trace."""
        return self._verdict(trace, self._here.grading.deadline())

    async def acall(self, trace: Any) -> TraceVerdict:
        """The same, without blocking the event loop."""
        deadline = self._here.grading.deadline()
        return await asyncio.get_running_loop().run_in_executor(self._here.waiters, self._verdict, trace, deadline)

    def many(self, traces: Any) -> ResultList[TraceVerdict]:
        """A verdict for each trace of a list, a data frame or a file, in order. Each has the time limit to itself."""
        grading = self._here.grading
        loaded, _ = grading.current(grading.deadline())
        is_listed = isinstance(traces, list | tuple | Iterator)
        return grading.verdicts(loaded.reader.records(traces) if is_listed else loaded.reader.table(traces))

    async def amany(self, traces: Any) -> ResultList[TraceVerdict]:
        """The same, without blocking the event loop."""
        return await asyncio.to_thread(self.many, traces)

    def reward(self, *, partial_credit: bool = True) -> Reward:
        """A reward function for TRL's trainers. A completion that gets an error gets None."""
        return Reward(self._here, partial_credit)

    @property
    def status(self) -> GraderStatus:
        """Its version and its trust, now."""
        return self._here.grading.status()

    @property
    def budget_left_usd(self) -> float | None:
        budget = self._here.grading.terms.budget
        return max(0, budget.left) if budget else None

    def flush(self) -> None:
        """Wait until all that was recorded is in the store."""
        if recorder := self._here.grading.recorder:
            recorder.flush()

    def close(self) -> None:
        """Wait for calls in flight, flush, and let go of its connections."""
        self._here.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Project({str(self._here.root)!r}).evaluator({self._here.options.grader!r})"

    def _verdict(self, trace: Any, deadline: float) -> TraceVerdict:
        grading = self._here.grading
        loaded, status = grading.current(deadline)
        [row] = loaded.reader.records([trace])
        return grading.verdict(loaded, status, row, deadline)
