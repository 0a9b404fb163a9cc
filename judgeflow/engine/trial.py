"""`doctor GRADER`: a few tiny calls that show whether a judge works with its provider. Nothing is stored."""

import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from judgeflow.errors import JudgeflowError
from judgeflow.graders.base import AnyGrader
from judgeflow.graders.judges.judge import Judge
from judgeflow.graders.judges.reply import one_of, record
from judgeflow.progress import progress, say
from judgeflow.project.workspace import Workspace
from judgeflow.providers.base import REPLY_TOKENS_UNTIL_MEASURED, Ask, JudgeRequest, Reply
from judgeflow.providers.calling import interpret, without_keys
from judgeflow.providers.faults import Refused
from judgeflow.providers.prices import Tokens, cost_usd
from judgeflow.render import trial as words
from judgeflow.schemas.records import Call, CannotGrade, Failure, Trace
from judgeflow.schemas.results import JudgeCheck, JudgeCheckup, JudgeTrial
from judgeflow.store.traces import WHOLE_TRACES
from judgeflow.traces.rows import TRACE_COLUMNS, as_trace

_QUESTION, _RIGHT, _WRONG = "What is 2 + 2?", "It is 4.", "It is 5."
# Only a server that enforces the schema can make the model write this, since the prompt asks for something else.
_UNPROMPTED = {"code": "k7"}
_NOT_ANSWERED = ("connection", "timeout", "api", "rate_limit", "bad_response")
_LONG_PROBE_WORDS = 4500  # more than Ollama's usual limit of 4,096 tokens
_TRACES_MEASURED = 5


def try_judges(workspace: Workspace, grader: AnyGrader) -> JudgeCheckup:
    if not grader.judges:
        raise JudgeflowError(
            f"{grader.name} asks no model, so there is nothing to try. To check the store, name no grader."
        )
    trials = [_Trial(judge, _longest_prompt(workspace, judge)) for judge in grader.judges]
    for trial in trials:
        say(words.cost_ahead(trial.judge.name, len(trial.requests), trial.estimate, trial.most))
    judges = [trial.run() for trial in trials]
    has_failed = any(check.state == "failed" for judge in judges for check in judge.checks)
    return JudgeCheckup(grader=grader.name, status="failed" if has_failed else "ok", judges=judges)


@dataclass
class _Trial:
    judge: Judge[Any]
    longest_prompt: int | None
    calls: list[Call] = field(default_factory=list)
    checks: dict[str, JudgeCheck] = field(default_factory=dict)
    context_limit: int | None = None

    def __post_init__(self) -> None:
        self.judge.check_runnable()
        self.judge.format.validator  # noqa: B018 - a bad schema is refused before any call
        self.tiny = [_request(self.judge, output) for output in (_RIGHT, _WRONG)]
        schema = record({key: one_of([value]) for key, value in _UNPROMPTED.items()})
        self.against_the_schema = JudgeRequest("Be brief.", "Say hello.", schema, (), self.judge.config.max_tokens)
        self.long = replace(self.against_the_schema, message="Say hello." + " word" * _LONG_PROBE_WORDS)
        self.requests = [*self.tiny, self.against_the_schema, *([self.long] if self.judge.provider.is_local else [])]

    @property
    def estimate(self) -> float | None:
        if not (price := self.judge.provider.price()):
            return None
        sizes = (Tokens(one.likely_tokens, min(REPLY_TOKENS_UNTIL_MEASURED, one.max_tokens)) for one in self.requests)
        return sum(cost_usd(price, tokens) for tokens in sizes)

    @property
    def most(self) -> float:
        return sum(self.judge.provider.most_cost(request) or 0 for request in self.requests)

    def run(self) -> JudgeTrial:
        judge = self.judge
        try:
            with judge.provider.open() as ask, progress(f"Trying {judge.name}"):
                self._try(ask)
        except JudgeflowError as error:
            about = error.about if isinstance(error, Refused) else "key"
            if about != "key":
                self._note(words.key_accepted())
            self._note(words.stopped(about, without_keys(str(error))))
        answered = [call for call in self.calls if call.answered_by]
        costs = [call.cost_usd for call in answered if call.cost_usd is not None]
        if answered:
            self.checks.setdefault(
                "model", words.model(judge.model, sorted({one.answered_by or "" for one in answered}))
            )
            self._note(words.usage(answered))
        if judge.provider.is_billed:
            self._note(words.price(judge.provider.price(answered[-1].answered_by if answered else None)))
        return JudgeTrial(
            grader=judge.name,
            version=judge.version,
            provider=judge.config.provider,
            model=judge.model,
            answered_by=answered[-1].answered_by if answered else None,
            context_limit=self.context_limit,
            calls=len(self.calls),
            estimated_cost_usd=self.estimate,
            cost_usd=sum(costs) if len(costs) == len(answered) else None,
            checks=words.in_order(self.checks),
        )

    def _try(self, ask: Ask) -> None:
        for request in self.tiny:
            result = interpret(self._asked(ask, request), self.judge.read)
            if isinstance(result, Failure) and result.cause in _NOT_ANSWERED:
                self._note(words.stopped("reply", result.message))
                return
            self._note(words.key_accepted())
            if isinstance(result, Failure) and result.cause != "unsure":
                self._note(words.stopped("reply", result.message))
                if not any(call.answered_by for call in result.calls):
                    return
                break
        else:
            self._note(words.replies_read(len(self.tiny)))
        if self.judge.provider.is_billed:
            self._note(words.schema(_is_enforced(self._asked(ask, self.against_the_schema))))
            self._check_context(ask)

    def _check_context(self, ask: Ask) -> None:
        self.context_limit, at_least = self.judge.provider.context_limit(), None
        if self.context_limit is None and self.long in self.requests:
            result = self._asked(ask, self.long)
            counted = self.calls[-1].input_tokens
            if isinstance(result, Failure) and result.cause == "too_long":
                self.context_limit = counted
            else:
                at_least = counted
        self._note(words.context(self.context_limit, at_least, self.longest_prompt))

    def _asked(self, ask: Ask, request: JudgeRequest) -> Reply | Failure:
        result = ask(request)
        self.calls += [result.call] if isinstance(result, Reply) else result.calls or [Call()]
        return result

    def _note(self, check: JudgeCheck) -> None:
        self.checks[check.name] = check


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
    )
    try:
        return judge.requests(trace)[0]
    except CannotGrade:  # its prompt needs more of a trace than can be made up
        return JudgeRequest(judge.system, f"{_QUESTION}\n{output}", judge.format.schema, (), judge.config.max_tokens)


def _is_enforced(result: Reply | Failure) -> bool | None:
    if isinstance(result, Failure):
        return False if result.cause in ("cut_off", "schema") else None
    try:
        return bool(json.loads(result.text.lower()) == _UNPROMPTED)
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
