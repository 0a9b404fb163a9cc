"""A ceiling on a run's spending. Calls in flight count at their worst case."""

from collections.abc import Callable
from dataclasses import replace
from threading import Condition

from judgeflow.errors import RunStopped
from judgeflow.providers.base import JudgeRequest

_FEWEST_REPLY_TOKENS = 256
_SHARE_SAVED_AHEAD = 0.02


class Budget:
    def __init__(self, limit: float) -> None:
        self.limit = limit
        self.left = limit
        self._holds = 0
        self._settled = Condition()

    @staticmethod
    def of(limit: float | None) -> "Budget | None":
        return None if limit is None else Budget(limit)

    def hold(self, request: JudgeRequest, most_cost: Callable[[JudgeRequest], float]) -> tuple[JudgeRequest, float]:
        """Wait until the request fits. The last money buys a shorter reply, which is as good if it is not cut off."""
        with self._settled:
            cost = most_cost(request)
            self._settled.wait_for(lambda: cost <= self.left or not self._holds)
            while cost > self.left and request.max_tokens > _FEWEST_REPLY_TOKENS:
                request = replace(request, max_tokens=max(_FEWEST_REPLY_TOKENS, request.max_tokens * 3 // 4))
                cost = most_cost(request)
            if not self.try_hold(cost):
                raise self.reached(cost)
            return request, cost

    def try_hold(self, cost: float) -> bool:
        with self._settled:
            if fits := cost <= self.left:
                self._change(-cost)
                self._holds += 1
            return fits

    def settle(self, held: float, spent: float) -> None:
        with self._settled:
            self._change(held - spent)
            self._holds -= 1
            self._settled.notify_all()

    def _change(self, amount: float) -> None:
        self.left += amount

    def reached(self, wanted: float) -> RunStopped:
        return RunStopped(
            f"The budget of ${self.limit:,.4g} is reached: ${max(0, self.left):.4f} is left, and the next call could "
            f"cost ${wanted:.4f}. Each job gets the budget anew; raise it to finish in one."
        )


class SavedBudget(Budget):
    """Saved before it is spent, so that a worker which takes over from a dead one does not spend it again.

    Each save allows for some calls to come, since one for every call would slow a run on a bucket.
    """

    def __init__(self, limit: float, saved: bytes | None, write: Callable[[bytes], None]) -> None:
        super().__init__(limit)
        self._write = write
        self.left = self._saved = float(saved) if saved else limit

    def save(self, ahead: float = 0) -> None:
        self._write(str(self.left - ahead).encode())
        self._saved = self.left - ahead

    def _change(self, amount: float) -> None:
        super()._change(amount)
        if self.left < self._saved:
            self.save(ahead=_SHARE_SAVED_AHEAD * self.limit)
