"""What an evaluator holds in one process: the grader as it now stands, its trust, its budget and its recorder."""

import json
import time
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from judgeflow.engine.held_open import LastingBudget, Memory, Terms, wait_for_calls
from judgeflow.engine.one_trace import ReadyGrader
from judgeflow.engine.verdicts import verdict_row
from judgeflow.errors import JudgeflowError, NotTrusted
from judgeflow.exchange.in_memory import TraceReader
from judgeflow.live.recorder import Recorder, store_definition
from judgeflow.live.watching import TrustReading, TrustWatch
from judgeflow.project.folder import check_name
from judgeflow.project.workspace import Workspace
from judgeflow.providers.calling import any_answered, priced
from judgeflow.providers.prices import total_cost
from judgeflow.schemas.options import EvaluatorOptions
from judgeflow.schemas.records import Failure
from judgeflow.schemas.results import GraderStatus, ResultList, TraceVerdict
from judgeflow.schemas.rows import TraceRow, VerdictRow
from judgeflow.schemas.speech import TRANSCRIBERS
from judgeflow.store.redaction import Redactor


@dataclass(frozen=True)
class Loaded:
    """It is replaced whole, so that one trace is read and graded under one state of the files."""

    workspace: Workspace
    ready: ReadyGrader
    redactor: Redactor
    reader: TraceReader
    files: str


class LiveGrading:
    """With `remembering`, verdicts are reused, and a judge is opened only if one of its own is not there.

    `way_round` tells the user how to do without trust.
    """

    def __init__(
        self,
        root: Path,
        options: EvaluatorOptions,
        budget: LastingBudget | None,
        way_round: str = "pass allow_untrusted=True",
        remembering: Callable[[TrustReading], Memory] | None = None,
    ) -> None:
        check_name(options.dataset, "dataset")
        self.options, self._way_round, self._remembering = options, way_round, remembering
        self.terms = Terms(options.concurrency, budget, options.timeout)
        self._loaded: Loaded | None = None
        self._watch = TrustWatch(Workspace(root), options.grader, options.refresh, self._load)
        self.recorder = Recorder(Workspace(root), partial(wait_for_calls, self.terms)) if options.record else None
        if self.recorder:
            weakref.finalize(self, self.recorder.stop).atexit = False

    @property
    def loaded(self) -> Loaded:
        if (loaded := self._loaded) is None:
            raise JudgeflowError(f"This evaluator of {self.options.grader} is closed. Make another.")
        return loaded

    def deadline(self) -> float:
        return time.monotonic() + self.options.timeout

    def status(self) -> GraderStatus:
        return self._watch.status(self.deadline())

    def current(self, deadline: float) -> tuple[Loaded, GraderStatus]:
        """Raises `NotTrusted`, unless the options allow that."""
        while True:
            status, loaded = self._watch.status(deadline), self.loaded
            if status.version == loaded.ready.grader.version:  # otherwise a look is halfway through
                self._require_trust(status)
                return loaded, status

    def verdict(self, loaded: Loaded, status: GraderStatus, trace: TraceRow, deadline: float) -> TraceVerdict:
        redactor, recorder = loaded.redactor, self.recorder

        def on_paid(verdict: VerdictRow) -> None:
            self._watch.note(verdict)
            if recorder:
                recorder.put(trace, [redactor.row(verdict)])

        verdicts = [redactor.row(one) for one in loaded.ready.verdicts(trace, deadline, on_paid)]
        if recorder and (unpaid := [one for one in verdicts if not one.calls]):
            recorder.put(trace, unpaid)
        if any(one.calls for one in verdicts) and (since := self._watch.known_status()).version == status.version:
            self._require_trust(status := since)  # another model may have answered
        texts = (trace.input, trace.output, trace.messages, trace.state, trace.output_1, trace.output_2)
        return _as_result(
            verdicts,
            status,
            redacted=bool(redactor) and any(map(redactor.has_placeholder, [*texts, *(trace.reference or ())])),
        )

    def verdicts(self, traces: Sequence[TraceRow]) -> ResultList[TraceVerdict]:
        def verdict(trace: TraceRow) -> TraceVerdict:
            deadline = self.deadline()
            try:
                return self.verdict(*self.current(deadline), trace, deadline)
            except NotTrusted as error:  # raising would lose the verdicts that are paid for already
                return self._refusal(trace, error)

        threads = ThreadPoolExecutor(self.loaded.ready.concurrency)
        try:
            return ResultList(TraceVerdict, threads.map(verdict, traces))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def _refusal(self, trace: TraceRow, error: NotTrusted) -> TraceVerdict:
        failure = Failure("not_trusted", str(error), retryable=True)
        verdict = verdict_row(failure, self.loaded.ready.grader, trace.trace_id, trace.content_hash, attempt=0)
        return _as_result([verdict], self._watch.known_status())

    def close(self) -> None:
        wait_for_calls(self.terms)
        self._loaded = None
        if self.recorder:
            self.recorder.close()

    def _require_trust(self, status: GraderStatus) -> None:
        if status.lacks_trust and not self.options.allow_untrusted:
            raise NotTrusted(
                f"{status.grader} is {status.trust}, so it gives no verdict. {status.reason}\n"
                f"Run `{status.next}` or, to use it as it is, {self._way_round}."
            )

    def _load(self, reading: TrustReading) -> None:
        options, grader, old = self.options, reading.grader, self._loaded
        if old is None:
            self._require_trust(reading.status)
        elif (old.files, old.ready.grader.version) == (reading.files, grader.version):
            return
        for provider in grader.providers if self.terms.budget else ():
            priced(provider)
        memory = self._remembering(reading) if self._remembering else None
        ready = ReadyGrader(grader, self.terms, memory)
        if memory is None:
            ready.open()
        if options.record:
            store_definition(reading.workspace, grader)
        redactor = Redactor(reading.workspace)
        reader = TraceReader(options.map or {}, options.dataset, redactor)
        self._loaded = Loaded(reading.workspace, ready, redactor, reader, reading.files)


def _as_result(verdicts: Sequence[VerdictRow], status: GraderStatus, *, redacted: bool = False) -> TraceVerdict:
    *members, own = verdicts
    costs = [one.cost_usd for one in verdicts if any_answered(one.calls or ())]
    return TraceVerdict.model_validate(
        {
            **vars(own),
            "trust": status.trust,
            "redacted": redacted,
            "retryable": bool(own.retryable),
            "details": json.loads(own.details or "{}"),
            "cost_usd": total_cost(costs),
            "members": [vars(member) for member in members if not member.grader.startswith(f"{TRANSCRIBERS}/")],
        }
    )
