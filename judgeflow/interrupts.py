"""Ctrl-C and SIGTERM: ending cleanly wherever they land, and holding them off while paid work is stored."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

HANG_UP = getattr(signal, "SIGHUP", None)  # the terminal was closed; Windows has no such signal


class Interrupts:
    """How many have arrived."""

    count = 0


@contextmanager
def interruptible() -> Iterator[Interrupts]:
    """An interrupt leaves as `KeyboardInterrupt`, even if DuckDB or another library made its own error of it."""
    with _counting(raising=True) as interrupts:
        try:
            yield interrupts
        except Exception as error:
            if interrupts.count:
                raise KeyboardInterrupt from error
            raise


@contextmanager
def held_interrupts() -> Iterator[Interrupts]:
    """Interrupts are only counted until the block ends, so the block must watch the count."""
    with _counting(raising=False) as interrupts:
        yield interrupts
    if interrupts.count:
        raise KeyboardInterrupt


@contextmanager
def _counting(*, raising: bool) -> Iterator[Interrupts]:
    interrupts = Interrupts()

    def handle(number: int, frame: object) -> None:
        interrupts.count += 1
        if raising:
            raise KeyboardInterrupt

    before = {}
    # Only the main thread gets signals. One that the program ignores, or leaves to kill it, stays so.
    if threading.current_thread() is threading.main_thread():
        for number in filter(None, (signal.SIGINT, signal.SIGTERM, HANG_UP)):
            if callable(signal.getsignal(number)):
                before[number] = signal.signal(number, handle)
    try:
        yield interrupts
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
