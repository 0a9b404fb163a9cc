"""Grading traces on threads, with verdicts committed as they arrive."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from queue import Empty, SimpleQueue

from judgeflow.errors import counted
from judgeflow.progress import warn
from judgeflow.store.sql import Row

# Half the two seconds that a crash may cost, leaving the rest for the commit itself.
_SECONDS_BETWEEN_COMMITS = 1.0


class _Batch:
    """The verdicts of calls in flight, and those not yet committed."""

    def __init__(self, commit: Callable[[list[Row]], None]) -> None:
        self.in_flight = 0
        self.finished: SimpleQueue[Future[Row]] = SimpleQueue()
        self.failure: BaseException | None = None
        self._rows: list[Row] = []
        self._commit = commit
        self._due = time.monotonic() + _SECONDS_BETWEEN_COMMITS

    def wait_until(self, most_in_flight: int) -> None:
        while self.in_flight > most_in_flight or not self.finished.empty():
            try:
                future = self.finished.get(timeout=max(0, self._due - time.monotonic()))
            except Empty:
                pass
            else:
                self.in_flight -= 1
                if error := future.exception():
                    self.failure = self.failure or error
                else:
                    self._rows.append(future.result())
            if time.monotonic() >= self._due:
                self.commit()

    def commit(self) -> None:
        self._due = time.monotonic() + _SECONDS_BETWEEN_COMMITS
        # Taken first: after an interrupt, committing these again could store them twice.
        rows, self._rows = self._rows, []
        if rows:
            self._commit(rows)


def grade_on_threads(
    traces: Iterator[Row], grade: Callable[[Row], Row], commit: Callable[[list[Row]], None], concurrency: int
) -> None:
    """When a call raises or the user interrupts, start no more, and keep what is already paid for."""
    batch = _Batch(commit)
    pool = ThreadPoolExecutor(concurrency)
    try:
        for trace in traces:
            batch.wait_until(concurrency - 1)
            if batch.failure:
                break
            pool.submit(grade, trace).add_done_callback(batch.finished.put)
            batch.in_flight += 1
        batch.wait_until(0)
    except KeyboardInterrupt:
        warn(f"stopping once the {counted(batch.in_flight, 'call')} in flight are stored.")
        batch.commit()
        pool.shutdown()
        batch.wait_until(batch.in_flight)
        raise
    finally:
        pool.shutdown(wait=False)
        batch.commit()
    if batch.failure:
        raise batch.failure
