"""An evaluator's state, made again in each process that it is forked or pickled into."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Lock
from typing import Any

from judgeflow.engine.held_open import LastingBudget
from judgeflow.errors import JudgeflowError
from judgeflow.live.grading import LiveGrading
from judgeflow.schemas.options import EvaluatorOptions

_MOST_AWAITED_AT_ONCE = 256


class PerProcess:
    def __init__(self, root: Path, options: EvaluatorOptions) -> None:
        self.root, self.options = root, options
        self._starting, self._is_closed = Lock(), False
        self._inherited: list[LiveGrading] = []
        self._start()
        self._is_shared = self._grading.loaded.workspace.store.location.is_shared

    @property
    def grading(self) -> LiveGrading:
        if self._is_closed:
            raise JudgeflowError(f"This evaluator of {self.options.grader} is closed. Make another.")
        if self._process != os.getpid():
            self._start_after_a_fork()
        return self._grading

    def close(self) -> None:
        if not self._is_closed:
            grading, self._is_closed = self.grading, True
            self.waiters.shutdown(wait=False)
            grading.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return PerProcess, (self.root, self.options)

    def _start(self) -> None:
        budget = None if self.options.budget is None else LastingBudget(self.options.budget)
        self._grading = LiveGrading(self.root, self.options, budget)
        self.waiters, self._process = ThreadPoolExecutor(_MOST_AWAITED_AT_ONCE), os.getpid()

    def _start_after_a_fork(self) -> None:
        if self._is_shared:  # a bucket's client would hang
            raise JudgeflowError("With a shared store, an evaluator cannot cross a fork. Make it in the worker itself.")
        with self._starting:
            if self._process != os.getpid():
                self._inherited.append(self._grading)  # the child must neither use nor close its parent's connections
                self._start()
