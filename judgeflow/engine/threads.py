"""Grading traces on threads, with verdicts committed as they arrive."""

import time
from collections.abc import Callable, Iterator
from queue import SimpleQueue
from threading import Event, Lock, Thread

from judgeflow.providers.calling import Limits
from judgeflow.progress import warn
from judgeflow.sql import Row

# Half the two seconds that a crash may cost, leaving the rest for the commit itself.
_SECONDS_BETWEEN_COMMITS = 1.0


def grade_on_threads(
    traces: Iterator[Row], grade: Callable[[Row], Row], commit: Callable[[list[Row]], None], limits: Limits
) -> None:
    """When a call raises or the user interrupts, start no more, and keep what is already paid for."""
    verdicts: SimpleQueue[Row] = SimpleQueue()
    failures: list[BaseException] = []
    stopping, turn = limits.stopping, Lock()

    def take() -> Row | None:
        with turn:
            return None if stopping.is_set() else next(traces, None)

    def work(done: Event) -> None:
        try:
            for trace in iter(take, None):
                verdicts.put(grade(trace))
        except BaseException as error:
            failures.append(error)
            stopping.set()
        finally:
            done.set()

    def commit_waiting() -> None:
        if rows := [verdicts.get() for _ in range(verdicts.qsize())]:
            commit(rows)

    def commit_until_done() -> None:
        due = time.monotonic() + _SECONDS_BETWEEN_COMMITS
        for done in workers:
            while not done.wait(max(0, due - time.monotonic())):
                due = time.monotonic() + _SECONDS_BETWEEN_COMMITS
                commit_waiting()

    workers = [Event() for _ in range(limits.concurrency)]
    for done in workers:
        # Daemons, so that a second interrupt ends the program and does not wait for answers it would drop.
        Thread(target=work, args=[done], daemon=True).start()
    try:
        commit_until_done()
    except KeyboardInterrupt:
        stopping.set()
        warn("stopping once the calls in flight are stored. Interrupt again to abandon them.")
        commit_until_done()
        raise
    finally:
        stopping.set()
        commit_waiting()
    if failures:
        raise failures[0]
