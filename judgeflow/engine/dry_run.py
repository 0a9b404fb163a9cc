"""Following a run's plan, counting its calls, and neither making nor storing anything."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from judgeflow.engine.evaluation import Sink, TakeRows
from judgeflow.engine.plan import carry_out, make_plan
from judgeflow.engine.run import select_for
from judgeflow.engine.selection import Selection
from judgeflow.engine.verdicts import requests_for, verdict_row
from judgeflow.engine.work import Todo
from judgeflow.graders.base import AnyGrader, RowGrader
from judgeflow.graders.judges.judge import Judge
from judgeflow.graders.speech.clips import Clip
from judgeflow.graders.speech.transcriber import Transcriber, paid_replies
from judgeflow.progress import progress
from judgeflow.project.workspace import Workspace
from judgeflow.providers.base import JudgeRequest, Provider
from judgeflow.providers.prices import BATCH_FACTOR
from judgeflow.schemas.records import NO_VERDICT, Answer, CannotGrade, Failure, NotApplicable, Verdict
from judgeflow.schemas.results import Planned
from judgeflow.schemas.rows import VerdictRow

_CHARACTERS_A_SECOND = 20  # in a transcript, with its times and speakers


def dry_run(
    workspace: Workspace, grader: AnyGrader, selection: Selection, *, retry_errors: bool = False, batch: bool = False
) -> Planned:
    return _planned(_Tally(workspace, grader), selection, retry_errors=retry_errors, batch=batch)


def dry_runs(workspace: Workspace, work: Iterable[tuple[AnyGrader, Selection]]) -> list[Planned]:
    """Of one after another. A recording is transcribed once, so it counts in the first that needs it."""
    recordings: set[tuple[str, str]] = set()
    return [_planned(_Tally(workspace, grader, recordings=recordings), selection) for grader, selection in work]


def _planned(tally: "_Tally", selection: Selection, *, retry_errors: bool = False, batch: bool = False) -> Planned:
    workspace, grader = tally.workspace, tally.outermost
    selected = select_for(workspace, grader, selection, batch=batch, has_budget=False)
    plan = make_plan(workspace, grader, selected, retry_errors=retry_errors)
    carry_out(workspace, grader, plan, Sink(), tally.count_calls)
    factor = BATCH_FACTOR if batch else 1
    return Planned(
        grader=grader.name,
        version=grader.version,
        traces=len(selected),
        to_grade=plan.size,
        calls=tally.calls,
        calls_are_at_most=tally.is_at_most,
        estimated_cost_usd=None if tally.prices_to_add else factor * tally.likely + tally.transcribing_usd,
        most_cost_usd=None if tally.prices_to_add else factor * tally.most + tally.transcribing_usd,
        images=tally.images,
        minutes_listened_to=round(tally.seconds_listened_to / 60, 2),
        minutes_to_transcribe=round(tally.seconds_to_transcribe / 60, 2),
        prices_to_add=list(tally.prices_to_add),
        cannot_grade=dict(tally.cannot_grade),
    )


@dataclass
class _Tally:
    workspace: Workspace
    outermost: AnyGrader
    calls: int = 0
    likely: float = 0
    most: float = 0
    transcribing_usd: float = 0  # which a batch does not lower
    images: int = 0
    seconds_listened_to: float = 0
    seconds_to_transcribe: float = 0
    prices_to_add: dict[str, None] = field(default_factory=dict)
    cannot_grade: Counter[str] = field(default_factory=Counter)
    recordings: set[tuple[str, str]] = field(default_factory=set)  # each with the transcriber that is to transcribe it
    seconds_unheard: dict[str, float] = field(default_factory=dict)  # by trace
    is_at_most: bool = False
    has_assumed: bool = False

    def count_calls(self, grader: RowGrader[Any], todo: Todo, take: TakeRows) -> None:
        if grader.as_transcriber:
            self.is_at_most |= self.has_assumed and grader.name not in {name for name, _ in self.recordings}
            take(list(self._count_transcribing(grader.as_transcriber, todo)))
            self.has_assumed = True
            return
        if grader.judge:
            self.is_at_most |= self.has_assumed
            self._count(grader.judge, todo)
        if grader is not self.outermost and self.outermost.providers:
            # A verdict that only the real run can give is taken to be one that ends no stack, for the most calls.
            can_pass_early = any(one.can_pass_early for one in self.outermost.with_members)
            assumed = Failure(NO_VERDICT, "") if can_pass_early else Answer("pass")
            self.has_assumed = True
            take([verdict_row(assumed, grader, **ids, attempt=0) for ids in todo.ids().to_pylist()])

    def _count(self, judge: Judge[Any], todo: Todo) -> None:
        with self.workspace.snapshot() as snapshot:
            [measured] = snapshot.column("SELECT avg(output_tokens) FROM calls WHERE grader = $name", name=judge.name)
        with progress(f"Sizing the calls of {judge.name}", todo.size) as advance:
            for row in todo.rows(judge):
                advance(1)
                seconds = self.seconds_unheard.get(row["trace_id"], 0) if judge.transcriber else 0
                for request in requests_for(judge, row, self._count_error).values():
                    request = replace(request, message=request.message + "a" * round(_CHARACTERS_A_SECOND * seconds))
                    self.most += judge.provider.most_cost(request) or 0
                    self.likely += self._priced_call(judge.provider, request, round(measured or 0))
                    self.images += request.images
                    self.seconds_listened_to += request.audio_seconds

    def _count_transcribing(self, transcriber: Transcriber, todo: Todo) -> Iterator[VerdictRow]:
        """What was said is not known, so the traces are given no speech. A check on it then ends no stack."""
        with progress(f"Sizing the calls of {transcriber.name}", todo.size) as advance:
            for row in todo.rows(transcriber):
                assumed: Verdict = NotApplicable()
                try:
                    recordings, paid = transcriber.clips(row), paid_replies(row)
                except CannotGrade as error:
                    recordings, assumed = [], replace(error.failure, retryable=False)
                    self._count_error(error.failure)
                self.seconds_unheard[row["trace_id"]] = sum(c.end - c.start for *_, own in recordings for c in own)
                for _, name, clips in recordings:
                    if (transcriber.name, name) in self.recordings:
                        continue
                    self.recordings.add((transcriber.name, name))
                    for request in map(Clip.request, clips[len(paid.get(name, ())) :]):
                        self.transcribing_usd += self._priced_call(transcriber.provider, request)
                        self.seconds_to_transcribe += request.audio_seconds
                advance(1)
                yield verdict_row(assumed, transcriber, row["trace_id"], row["content_hash"], attempt=0)

    def _count_error(self, failure: Failure) -> None:
        self.cannot_grade[failure.cause] += 1

    def _priced_call(self, provider: Provider, request: JudgeRequest, reply_tokens: int | None = None) -> float:
        self.calls += 1
        cost = provider.likely_cost(request, reply_tokens)
        if cost is None and provider.is_billed:
            self.prices_to_add[provider.price_to_add] = None
        return cost or 0
