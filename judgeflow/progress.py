"""Progress and warnings. Both go to stderr, so that stdout holds only the result."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

_SECONDS_BETWEEN_LOG_LINES = 10


def warn(message: str) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def tell(message: str) -> None:
    print(f"{time.strftime('%H:%M:%S')} {message}", file=sys.stderr)


@contextmanager
def progress(title: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar, or prints an occasional line when stderr is a log."""
    console = Console(stderr=True)
    if console.is_terminal:
        columns = (*Progress.get_default_columns(), MofNCompleteColumn(), TimeElapsedColumn())
        with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(title, total=total)
            yield lambda count: bar.advance(task, count)
        return

    done, printed_at = 0, time.monotonic()

    def advance(count: int) -> None:
        nonlocal done, printed_at
        done += count
        if time.monotonic() - printed_at >= _SECONDS_BETWEEN_LOG_LINES:
            print(f"{title}: {done:,}" + (f" of {total:,}" if total else ""), file=sys.stderr)
            printed_at = time.monotonic()

    yield advance
