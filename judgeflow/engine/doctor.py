"""`doctor GRADER`: a few tiny calls that show whether a judge works with its provider. Nothing is stored."""

import json
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from judgeflow.errors import JudgeflowError, NoKey
from judgeflow.graders.base import AnyGrader
from judgeflow.graders.judges.judge import Judge
from judgeflow.graders.judges.reply import one_of, record
from judgeflow.graders.recordings import as_attachment
from judgeflow.media.kinds import WAV
from judgeflow.media.wav import playable
from judgeflow.progress import progress, tell
from judgeflow.project.workspace import Workspace
from judgeflow.providers.base import Ask, JudgeRequest, Reply
from judgeflow.providers.calling import any_answered, interpret, without_keys
from judgeflow.providers.faults import Refused
from judgeflow.providers.prices import total_cost
from judgeflow.render import doctor as words
from judgeflow.schemas.records import Call, CannotGrade, Failure, Trace
from judgeflow.schemas.results import HealthCheck, JudgeCheckup, JudgeHealth
from judgeflow.schemas.results.grading import HEALTH_CHECKS, HealthCheckName, HealthState
from judgeflow.store.traces import WHOLE_TRACES
from judgeflow.traces.rows import TRACE_COLUMNS, as_trace

_QUESTION, _RIGHT, _WRONG = "What is 2 + 2?", "It is 4.", "It is 5."
# Only a server that enforces the schema can make the model write this, since the prompt asks for something else.
_UNPROMPTED = {"code": "k7"}
_LONG_PROMPT_WORDS = 4500  # more than Ollama's usual limit of 4,096 tokens
_TRACES_MEASURED = 5
_LONGEST_WAIT = 5
_HALF_A_SECOND = bytes(24_000)  # of silence, which shows whether a model takes sound


def check_judges(workspace: Workspace, grader: AnyGrader) -> JudgeCheckup:
    if not grader.judges:
        instead = "To check the store, name no grader."
        if grader.transcribers:
            instead = f"To try its transcriber, run `judgeflow grade {grader.name} --sample 1`."
        raise JudgeflowError(f"{grader.name} has no judge, so there is nothing to try. {instead}")
    examinations = [_Examination(judge, _longest_prompt(workspace, judge)) for judge in grader.judges]
    for one in examinations:
        if one.judge.provider.is_billed:
            tell(words.cost_ahead(one.judge.name, len(one.requests), one.likely_cost, one.most_cost))
    judges = [one.run() for one in examinations]
    has_failed = any(check.state == "failed" for judge in judges for check in judge.checks)
    return JudgeCheckup(grader=grader.name, status="failed" if has_failed else "ok", judges=judges)


class _Examination:
    def __init__(self, judge: Judge[Any], longest_prompt: int | None) -> None:
        judge.check_runnable()
        judge.format.validator  # noqa: B018 - a bad schema is refused before any call
        self.judge, self._provider, self._longest_prompt = judge, judge.provider, longest_prompt
        self._calls: list[Call] = []
        self._checks = {name: HealthCheck(name=name, state="unknown", said=words.NOT_TRIED) for name in HEALTH_CHECKS}
        self._context_limit: int | None = None

        schema = record({key: one_of([value]) for key, value in _UNPROMPTED.items()})
        self._tiny = [_request(judge, output) for output in (_RIGHT, _WRONG)]
        self._for_prose = JudgeRequest("Be brief.", "Say hello.", schema, (), judge.config.max_tokens)
        self._long = replace(self._for_prose, message="Say hello." + " word" * _LONG_PROMPT_WORDS)
        self.requests = [*self._tiny, self._for_prose, *([self._long] if self._provider.is_local else [])]

    @property
    def likely_cost(self) -> float | None:
        costs = [self._provider.likely_cost(request) for request in self.requests]
        return total_cost(costs)

    @property
    def most_cost(self) -> float:
        return sum(self._provider.most_cost(request) or 0 for request in self.requests)

    def run(self) -> JudgeHealth:
        try:
            with self._provider.open() as ask, progress(f"Trying {self.judge.name}"):
                if self._check_replies(ask) and self._provider.is_billed:
                    self._check_schema(ask)
                    self._check_context(ask)
        except Refused as refusal:
            self._note(refusal.about, "failed", without_keys(str(refusal)))
        except JudgeflowError as error:
            self._note("key" if isinstance(error, NoKey) else "reply", "failed", without_keys(str(error)))
        answered = [call for call in self._calls if call.answered_by]
        if answered:
            self._check_answers(answered)
        if self._provider.is_billed:
            price = self._provider.price(answered[-1].answered_by if answered else None)
            self._note("price", "ok" if price else "warning", words.price(price))
        costs = [call.cost_usd for call in answered if call.cost_usd is not None]
        return JudgeHealth(
            grader=self.judge.name,
            version=self.judge.version,
            provider=self.judge.config.provider,
            model=self.judge.model,
            answered_by=answered[-1].answered_by if answered else None,
            context_limit=self._context_limit,
            calls=len(self._calls),
            estimated_cost_usd=self.likely_cost,
            cost_usd=sum(costs) if self._provider.is_billed and len(costs) == len(answered) else None,
            checks=list(self._checks.values()),
        )

    def _check_replies(self, ask: Ask) -> bool:
        """Returns whether a model answered at all."""
        for request in self._tiny:
            result = interpret(self._asked(ask, request), self.judge.read)
            if isinstance(result, Failure) and result.cause != "unsure":
                self._note("reply", "failed", result.message)
                return any_answered(result.calls)
        self._note("reply", "ok", words.replies_read(len(self._tiny)))
        return True

    def _check_schema(self, ask: Ask) -> None:
        result = self._asked(ask, self._for_prose)
        if not self._calls[-1].answered_by:
            self._note("schema", "unknown", words.NO_REPLY)
        elif isinstance(result, Reply) and _is_unprompted(result.text):
            self._note("schema", "ok", words.ENFORCED)
        else:
            self._note("schema", "warning", words.NOT_ENFORCED)

    def _check_context(self, ask: Ask) -> None:
        limit, read_whole, needed = self._provider.context_limit(), None, self._longest_prompt or 0
        if limit is None and self._long in self.requests:
            result = self._asked(ask, self._long)
            counted = self._calls[-1].input_tokens
            if not (isinstance(result, Failure) and result.cause == "too_long"):
                read_whole = counted
            elif not (limit := counted):
                self._note("context", "warning", words.long_prompt_rejected(_LONG_PROMPT_WORDS, needed))
                return
        self._context_limit = limit
        if limit is not None:
            self._note("context", "warning" if needed > limit else "ok", words.context(limit, needed))
        else:
            is_enough = read_whole is not None and read_whole >= needed
            self._note("context", "ok" if is_enough else "unknown", words.context_untold(read_whole, needed))

    def _check_answers(self, calls: list[Call]) -> None:
        if self._checks["key"].state == "unknown":
            self._note("key", "ok", words.KEY_ACCEPTED)
        models = sorted({call.answered_by or "" for call in calls})
        if len(models) > 1:
            self._note("model", "failed", words.several_models(models))
        elif self._checks["model"].state == "unknown":
            self._note(
                "model", "ok" if models == [self.judge.model] else "warning", words.model(self.judge.model, *models)
            )
        if any(call.input_tokens is None for call in calls):
            self._note("usage", "warning", words.NO_USAGE)
        else:
            self._note("usage", "ok", words.usage(calls))

    def _asked(self, ask: Ask, request: JudgeRequest, *, may_wait: bool = True) -> Reply | Failure:
        result = ask(request)
        self._calls += [result.call] if isinstance(result, Reply) else result.calls or [Call()]
        if may_wait and isinstance(result, Failure) and result.cause == "rate_limit":
            time.sleep(min(_LONGEST_WAIT, result.retry_after or 1))
            return self._asked(ask, request, may_wait=False)
        return result

    def _note(self, name: HealthCheckName, state: HealthState, said: str) -> None:
        self._checks[name] = HealthCheck(name=name, state=state, said=said)


def _request(judge: Judge[Any], output: str) -> JudgeRequest:
    trace = Trace(
        "doctor",
        input=_QUESTION,
        output=output,
        reference=[_RIGHT],
        state={"answer": output},
        metadata=dict.fromkeys(judge.metadata_fields, "none"),
        output_1=output,
        output_2=_RIGHT,
        attachments=[as_attachment("silence", WAV, playable(_HALF_A_SECOND, "pcm16"))] if judge.config.listen else [],
    )
    try:
        return judge.requests(trace)[0]
    except CannotGrade:  # its prompt needs more of a trace than can be made up
        return JudgeRequest(judge.system, f"{_QUESTION}\n{output}", judge.format.schema, (), judge.config.max_tokens)


def _is_unprompted(reply: str) -> bool:
    try:
        return bool(json.loads(reply.lower()) == _UNPROMPTED)
    except ValueError:
        return False


def _longest_prompt(workspace: Workspace, judge: Judge[Any]) -> int | None:
    """In tokens, roughly, among the stored traces."""
    size = "strlen(concat(input, output, output_1, output_2, messages, state))"
    with workspace.snapshot() as snapshot:
        rows = snapshot.rows(
            f"SELECT {TRACE_COLUMNS} FROM {WHOLE_TRACES} ORDER BY {size} DESC LIMIT {_TRACES_MEASURED}"
        )
    sizes = []
    for row in rows:
        with suppress(CannotGrade):
            sizes.append(judge.requests(as_trace(row))[0].likely_tokens)
    return max(sizes, default=None)
