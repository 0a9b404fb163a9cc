"""The one layer that retries calls, paces them, keeps to the budget and decides when a run must stop."""

import math
import os
import random
import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from threading import Event
from typing import Any

from judgeflow.errors import RunStopped
from judgeflow.providers import faults
from judgeflow.providers.base import Ask, JudgeRequest, Provider, Reply
from judgeflow.providers.budget import Budget
from judgeflow.providers.throttle import Throttle
from judgeflow.schemas.records import Answer, Call, CannotGrade, Failure

Read = Callable[[str], Answer]

_PASSING_FAULTS = ("rate_limit", "api", "connection", "timeout")
_WORTH_A_SECOND_TRY = ("cut_off", "schema", "not_json", "contradiction", "stop_reason", "bad_response", "agent")
_MAY_BE_BILLED_UNSEEN = ("connection", "timeout", "bad_response", "agent")
_FIRST_WAIT, _LONGEST_WAIT, _LONGEST_RETRY_AFTER = 0.5, 30, 600
_MOST_TIMEOUTS = 2  # a call that timed out or broke off is billed, and the next is likely to take as long
# Traces in a row that stop a run: before any call has been answered, and after.
REJECTED_IN_A_ROW, _UNANSWERED_IN_A_ROW = (3, 10), (10, 50)


@dataclass(frozen=True)
class Allowance:
    """What a run allows a grader. `stopping` is set when no more work should start.

    One that `is_lasting` has no run to stop: each fault ends only the call that met it. No call is tried again
    once `seconds` have passed since its first try. `keep_unfinished` stores what a row's calls have given so far.
    """

    concurrency: int = 1
    budget: Budget | None = None
    stopping: Event = field(default_factory=Event)
    is_lasting: bool = False
    seconds: float = math.inf
    keep_unfinished: Callable[[dict[str, Any], Failure], None] | None = None


def interpret(result: Reply | Failure, read: Read) -> Answer | Failure:
    if isinstance(result, Failure):
        return replace(result, message=without_keys(result.message), reply=result.reply and without_keys(result.reply))
    try:
        return replace(read(result.text), reply=result.text, calls=[result.call])
    except CannotGrade as error:
        return interpret(replace(error.failure, reply=result.text, calls=[result.call]), read)


def any_answered(calls: Iterable[Call]) -> bool:
    return any(call.answered_by for call in calls)


def without_keys(text: str) -> str:
    """An API or a proxy may quote the request's key in its error."""
    for name, value in os.environ.items():
        if len(value) >= 12 and re.search("KEY|TOKEN|SECRET|PASSWORD", name.upper()):
            text = text.replace(value, f"[{name}]")
    return text


def stop_without_keys(stop: RunStopped) -> RunStopped:
    return RunStopped(without_keys(stop.why), quoting=without_keys(stop.quoting))


def priced(provider: Provider) -> Callable[[JudgeRequest], float]:
    """A request's worst case, for a budget to hold."""
    if provider.is_billed and provider.price() is None:
        raise provider.sources.error(
            f"the price of {provider.config.model} is not known, so no budget can be kept. Add it to judgeflow.yaml, "
            f"{provider.price_to_add}."
        )
    return lambda request: provider.most_cost(request) or 0


class Caller:
    def __init__(self, provider: Provider, ask: Ask, allowance: Allowance) -> None:
        self.stopped: RunStopped | None = None
        self._ask = ask
        self._allowance = allowance
        self._retries = provider.config.retries
        self._budget = allowance.budget if provider.is_billed else None
        self._most_cost = priced(provider) if self._budget else lambda request: 0.0
        self._throttle = Throttle(allowance.concurrency, warm_up=provider.is_billed and not allowance.is_lasting)
        self._ever_answered = False
        self._unanswered = 0

    def answer(self, request: JudgeRequest, read: Read, *, was_rejected: bool = False) -> Answer | Failure:
        """Once the run must stop, what was paid for is still returned, and the rest raises.

        That a trace which `was_rejected` in an earlier run is rejected again says nothing about the other traces.
        """
        calls: list[Call] = []
        retried, timeouts, second_try, is_cut_off = 0, 0, False, False
        deadline = time.monotonic() + self._allowance.seconds
        with self._throttle.slot():
            while True:
                try:
                    result = self._try(request, read)
                except RunStopped as error:
                    self._stop(error)
                    if not any_answered(calls):
                        raise self.stopped or error from None
                    return Failure("stopped", "The job stopped before a second try.", retryable=True, calls=calls)
                calls += result.calls
                if isinstance(result, Answer):
                    break
                if is_cut_off:
                    result = faults.after_more_room(result)
                timeouts += result.cause == "timeout" or (result.cause == "connection" and any_answered(result.calls))
                may_retry = retried < self._retries and timeouts < _MOST_TIMEOUTS
                if result.cause in _PASSING_FAULTS and may_retry and self._waited(result, retried, deadline):
                    retried += 1
                elif result.cause in _WORTH_A_SECOND_TRY and not second_try and time.monotonic() < deadline:
                    second_try = True
                    if is_cut_off := result.cause == "cut_off":
                        request = request.with_more_room()
                else:
                    break
            if not (was_rejected and isinstance(result, Failure) and result.cause == "bad_request"):
                self._watch(result)
        return replace(result, calls=calls)

    def _try(self, request: JudgeRequest, read: Read) -> Answer | Failure:
        sent, held = self._budget.hold(request, self._most_cost) if self._budget else (request, 0.0)
        spent = 0.0
        try:
            if self.stopped or self._allowance.stopping.is_set():
                raise self.stopped or RunStopped("Interrupted.")
            cuts, started = self._throttle.cuts, time.monotonic()
            result = interpret(self._ask(sent), read)
            cause = result.cause if isinstance(result, Failure) else None
            [call] = result.calls or [Call()]
            may_be_billed = call.answered_by or cause in _MAY_BE_BILLED_UNSEEN
            if call.cost_usd is not None:
                spent = call.cost_usd
            elif may_be_billed:
                spent = held
        finally:
            if self._budget:
                self._budget.settle(held, spent)
        if cause == "rate_limit":
            self._throttle.pushed_back(cuts)
        elif call.answered_by:
            self._ever_answered = True
            self._throttle.succeeded()
        if cause != "bad_request":  # stay at one call while every request may be a bad one
            self._throttle.warmed()
        if cause == "cut_off" and sent != request and self._budget:
            self._stop(self._budget.reached(self._most_cost(request)))
        return replace(result, calls=[replace(call, latency_ms=1000 * (time.monotonic() - started), error_cause=cause)])

    def _waited(self, failure: Failure, retried: int, deadline: float) -> bool:
        """The slot is kept meanwhile, so waiting itself slows the run."""
        backoff = min(_LONGEST_WAIT, _FIRST_WAIT * 2**retried) * random.uniform(0.5, 1)
        seconds = backoff if failure.retry_after is None else failure.retry_after * random.uniform(1, 1.2)
        if seconds > _LONGEST_RETRY_AFTER:
            self._stop(RunStopped(f"The API asks for a wait of {seconds / 60:.0f} minutes.", quoting=failure.message))
        return time.monotonic() + seconds < deadline and not self._allowance.stopping.wait(seconds)

    def _watch(self, result: Answer | Failure) -> None:
        """An outage says nothing about the judge, so it must not be measured as one."""
        if isinstance(result, Answer) or result.cause not in (*_PASSING_FAULTS, "bad_request", "bad_response"):
            self._unanswered = 0
            return
        self._unanswered += 1
        if result.cause == "bad_request":
            at_first, later = REJECTED_IN_A_ROW
            why = "The API rejects every request. Check the settings, and a judge's schema."
        else:
            at_first, later = _UNANSWERED_IN_A_ROW
            why = "No call has succeeded for a while."
        if self._unanswered >= (later if self._ever_answered else at_first):
            self._stop(RunStopped(why, quoting=result.message))
        if self.stopped and not any_answered(result.calls):
            raise self.stopped

    def _stop(self, error: RunStopped) -> None:
        if not self._allowance.is_lasting:
            self.stopped = self.stopped or stop_without_keys(error)
            self._allowance.stopping.set()
