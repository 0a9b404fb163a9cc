"""A grader's verdict on one trace, with all that can be done beforehand done once.

`evaluation.py` and `board.py` do the same for a table of traces, and the two must agree.
"""

import json
import time
import weakref
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from threading import Lock
from typing import Any

import duckdb

from judgeflow.engine.held_open import HeldOpen, Memory, Terms
from judgeflow.engine.prepared import Prepared, RowScan
from judgeflow.engine.work import NOT_TRANSCRIBED, SPEECH_TYPE
from judgeflow.errors import JudgeflowError, shorten
from judgeflow.graders.base import AnyGrader, DerivedGrader, RowGrader, SqlGrader
from judgeflow.graders.pass_rule import Said
from judgeflow.graders.scan import Finding
from judgeflow.graders.stacks import Composite, Ruling
from judgeflow.schemas.layout import columns_of
from judgeflow.schemas.records import Utterance
from judgeflow.schemas.rows import TraceRow, VerdictRow
from judgeflow.sql import Row, open_duckdb, sql_type

_TRACE_TYPES = {one.name: sql_type(one.arrow) for one in columns_of(TraceRow)}
_TRACE_TYPES |= dict.fromkeys(("messages", "state", "metadata"), "JSON")
_VERDICT_TYPES = {one.name: sql_type(one.arrow) for one in columns_of(VerdictRow)}
_Answers = tuple[tuple[str, Said], ...]
_OF_EARLIER_RUNS = {"paid_replies": None, "earlier_cause": None}


@dataclass(frozen=True, kw_only=True)
class _WithSpeech(TraceRow):
    speech: list[Utterance] | None


class ReadyGrader:
    """Any number of threads may use it."""

    def __init__(
        self, grader: AnyGrader, terms: Terms, memory: Memory | None = None, *, is_given_speech: bool = False
    ) -> None:
        self.grader, self.memory, self._terms = grader, memory, terms
        self._closing, self._lock = ExitStack(), Lock()
        # It closes when nothing holds it, so that one which is replaced outlives its calls in flight.
        weakref.finalize(self, self._closing.close).atexit = False
        self._connection = self._closing.enter_context(open_duckdb().execute("SET threads = 1"))
        self._types = _TRACE_TYPES | ({"speech": SPEECH_TYPE} if is_given_speech else {})
        self._scan = RowScan(self._connection, self._types)
        self._findings: dict[str, Finding] = {}
        self._selected: list[str] = []
        self.held: dict[str, HeldOpen] = {}
        self.reads: dict[str, dict[str, str | int]] = {}  # a column of the trace, or a place in the query's row
        self.rulings: dict[str, Callable[[_Answers], tuple[Ruling, str]]] = {}
        self.derived: dict[str, Prepared] = {}
        self.after_speech: dict[str, ReadyGrader] = {}  # those that cannot be in the query, which runs first
        for one in [*grader.with_members, *([] if is_given_speech else grader.transcribers)]:
            if one.is_imported:
                raise JudgeflowError(f"The verdicts of {one.name} are imported, so it cannot grade a trace.")
            one.check_runnable()
            if one.transcriber and not is_given_speech:
                self._findings[one.name] = one.start_check(self._scan).finding()
                self.after_speech[one.name] = ReadyGrader(one, terms, memory, is_given_speech=True)
            else:
                one.evaluate_with(self)
        findings = ", ".join(f"{one.state}, {one.said}, {one.cause}" for one in self._findings.values())
        self.place = {name: 3 * number for number, name in enumerate(self._findings)}
        self.query = self._scan.prepare([f"[{findings}]", *self._selected], self._lock)

    def open(self) -> None:
        """Otherwise each member is opened when it is first needed."""
        for held in self._all_held:
            held.open()

    @property
    def _all_held(self) -> list[HeldOpen]:
        return [held for ready in (self, *self.after_speech.values()) for held in ready.held.values()]

    @property
    def concurrency(self) -> int:
        return max((held.concurrency for held in self._all_held), default=1)

    def verdicts(self, trace: TraceRow, deadline: float, on_paid: Callable[[VerdictRow], None]) -> list[VerdictRow]:
        """Those of the members that were reached, and then its own.

        `on_paid` gets each verdict that took a call, as it arrives, even if that is after the deadline.
        """
        try:
            found = self.query(trace)
        except duckdb.Error as error:
            return [_from_finding(self.grader, trace, "error", shorten(str(error), 300), "exception")]
        grading = _OneTrace(self, trace, found, deadline, on_paid)
        grading.verdict(self.grader)
        return list(grading.given.values())

    def in_sql(self, grader: SqlGrader[Any]) -> None:
        self._findings[grader.name] = grader.sql_finding(self._scan)

    def row_by_row(self, grader: RowGrader[Any]) -> None:
        check = grader.start_check(self._scan)
        reads = self.reads[grader.name] = {}
        for name, sql in grader.reads(check).items():
            if sql in self._types or sql in _OF_EARLIER_RUNS:
                reads[name] = sql
            else:
                self._selected.append(sql)
                reads[name] = len(self._selected)
        self._findings[grader.name] = check.finding()
        self.held[grader.name] = HeldOpen(grader, self._terms, self._closing)

    def stage_by_stage(self, grader: Composite[Any]) -> None:
        def ruled(said: _Answers) -> tuple[Ruling, str]:
            return grader.ruling(dict(said)), grader.details(dict(said))

        self._findings[grader.name] = grader.start_check(self._scan).finding()
        self.rulings[grader.name] = lru_cache(1024)(ruled)

    def from_a_member(self, grader: DerivedGrader[Any]) -> None:
        scan = RowScan(self._connection, _VERDICT_TYPES)
        self.derived[grader.name] = scan.prepare(list(vars(grader.finding()).values()), self._lock)


@dataclass
class _OneTrace:
    """`found` is the query's row for this trace."""

    ready: ReadyGrader
    trace: TraceRow
    found: tuple[Any, ...]
    deadline: float
    on_paid: Callable[[VerdictRow], None]

    def __post_init__(self) -> None:
        self.given: dict[str, VerdictRow] = {}
        self._started: dict[str, Future[VerdictRow]] = {}

    def verdict(self, grader: AnyGrader) -> VerdictRow:
        if grader.name not in self.given:
            if grader.transcriber and grader.name in self.ready.after_speech:
                self.given[grader.name] = self._after_speech(grader, grader.transcriber)
            else:
                grader.evaluate_with(self)
        return self.given[grader.name]

    def _after_speech(self, grader: AnyGrader, transcriber: AnyGrader) -> VerdictRow:
        if (own := self._finding(grader))[0]:
            return _from_finding(grader, self.trace, *own)
        heard = self.verdict(transcriber)
        if heard.status == "error":
            said = f"{NOT_TRANSCRIBED}{heard.error}"
            return _from_finding(grader, self.trace, "error", said, heard.error_cause, retryable=heard.retryable)
        speech = [Utterance(**one) for one in json.loads(heard.details)["speech"]] if heard.details else None
        trace = _WithSpeech(**vars(self.trace), speech=speech)
        return self.ready.after_speech[grader.name].verdicts(trace, self.deadline, self.on_paid)[-1]

    def in_sql(self, grader: SqlGrader[Any]) -> None:
        self.given[grader.name] = _from_finding(grader, self.trace, *self._finding(grader))

    def row_by_row(self, grader: RowGrader[Any]) -> None:
        held, future = self.ready.held[grader.name], self._start(grader)
        with suppress(TimeoutError):
            self.given[grader.name] = future.result(max(0, self.deadline - time.monotonic()))
            return
        self.given[grader.name] = held.as_row(held.out_of_time(), vars(self.trace))

    def stage_by_stage(self, grader: Composite[Any]) -> None:
        if (own := self._finding(grader))[0]:
            self.given[grader.name] = _from_finding(grader, self.trace, *own)
            return
        said: dict[str, Said] = {}
        for stage in grader.stages:
            members = [member.grader for member in grader.members if member.stage == stage.name]
            for judge in (member.judge for member in members if member.judge and not member.transcriber):
                self._start(judge)  # all at once, so that a panel takes the time of one call
            for member in members:
                said[member.name] = _said(member, self.verdict(member), is_weighted=stage.rule.threshold is not None)
            ruling, details = self.ready.rulings[grader.name](tuple(said.items()))
            if ruling.is_final:
                break
        words, cause, theirs = ruling.said, None, [self.given[name] for name in said]
        if blamed := self.given.get(ruling.blamed or ""):
            why, cause = blamed.error if blamed.evidence is None else blamed.evidence, blamed.error_cause
            words = words if why is None else f"{words} {blamed.grader}: {why}"
        self.given[grader.name] = _from_finding(
            grader,
            self.trace,
            ruling.state,
            words,
            cause,
            score=ruling.score,
            category=_commonest_category(theirs, ruling.state) if grader.takes_a_category else None,
            details=details,
            retryable=any(one.retryable for one in theirs),
        )

    def from_a_member(self, grader: DerivedGrader[Any]) -> None:
        theirs = self.verdict(grader.members[0].grader)
        found = self.ready.derived[grader.name](theirs)
        self.given[grader.name] = _from_finding(grader, self.trace, *found, retryable=theirs.retryable)

    def _finding(self, grader: AnyGrader) -> Sequence[Any]:
        place, findings = self.ready.place[grader.name], self.found[0]
        return findings[place], findings[place + 1], findings[place + 2]

    def _start(self, grader: RowGrader[Any]) -> Future[VerdictRow]:
        if grader.name not in self._started:
            self._started[grader.name] = self._recalled_or_begun(grader, self._row(grader))
        return self._started[grader.name]

    def _recalled_or_begun(self, grader: RowGrader[Any], row: Row) -> Future[VerdictRow]:
        memory = self.ready.memory
        if memory and (recalled := memory.recall(grader, row)):
            (future := Future[VerdictRow]()).set_result(
                replace(recalled, trace_id=self.trace.trace_id, content_hash=self.trace.content_hash)
            )
            return future

        def on_verdict(verdict: VerdictRow) -> None:
            if verdict.calls:
                self.on_paid(verdict)
            if memory:
                memory.keep(grader, row, verdict)

        return self.ready.held[grader.name].start(row, self.deadline, on_verdict)

    def _row(self, grader: RowGrader[Any]) -> Row:
        trace = self.trace
        columns: Row = {**vars(trace), **_OF_EARLIER_RUNS, "steps": [vars(step) for step in trace.steps or ()]}
        columns["speech"] = [vars(one) for one in columns.get("speech") or ()]
        row = {
            name: columns[source] if isinstance(source, str) else self.found[source]
            for name, source in self.ready.reads[grader.name].items()
        }
        state, said, cause = self._finding(grader)
        early = {"early_state": state, "early_said": said, "early_cause": cause}
        return {**row, **early, "trace_id": trace.trace_id, "content_hash": trace.content_hash}


def _said(member: AnyGrader, verdict: VerdictRow, *, is_weighted: bool) -> Said:
    score = member.scaled(verdict.score) if is_weighted else None
    return Said(verdict.outcome or verdict.status, score)


def _commonest_category(verdicts: Sequence[VerdictRow], outcome: str) -> str | None:
    agreeing = Counter(one.category for one in verdicts if one.outcome == outcome and one.category is not None)
    return next((category for category, _ in agreeing.most_common(1)), None)


def _from_finding(
    grader: AnyGrader,
    trace: TraceRow,
    state: str,
    said: str | None,
    cause: str | None,
    *,
    score: float | None = None,
    category: str | None = None,
    details: str | None = None,
    retryable: bool | None = False,
) -> VerdictRow:
    """As `verdict_columns`."""
    own: dict[str, Any] = {"status": state}
    if state in ("pass", "fail"):
        own = {"status": "ok", "outcome": state, "evidence": said, "score": score, "category": category}
    elif state == "error":
        own |= {"error": said, "error_cause": cause, "retryable": retryable}
    own |= {"trace_id": trace.trace_id, "content_hash": trace.content_hash}
    return VerdictRow(grader=grader.name, version=grader.version, details=details, **own)
