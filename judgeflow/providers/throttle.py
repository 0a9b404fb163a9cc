"""How many calls may be in flight: one until the cache is warm, and fewer while the API pushes back."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition

_REGAINED_BY_A_SUCCESS = 0.5


class Throttle:
    def __init__(self, most: int, *, warm_up: bool) -> None:
        self._most = most
        self._limit = float(most)
        self._alone = warm_up
        self._in_flight = self._cuts = 0
        self._changed = Condition()

    @contextmanager
    def slot(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: self._in_flight < (1 if self._alone else int(self._limit)))
            self._in_flight += 1
        try:
            yield
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify(self._most if self._in_flight == 0 else 2)

    @property
    def cuts(self) -> int:
        return self._cuts

    def warmed(self) -> None:
        if self._alone:
            with self._changed:
                self._alone = False
                self._changed.notify_all()

    def succeeded(self) -> None:
        with self._changed:
            self._limit = min(self._most, self._limit + _REGAINED_BY_A_SUCCESS)

    def pushed_back(self, cuts_at_start: int) -> None:
        """Calls that were in flight together halve the limit once."""
        with self._changed:
            if cuts_at_start == self._cuts:
                self._limit, self._cuts = max(1, self._limit / 2), self._cuts + 1
