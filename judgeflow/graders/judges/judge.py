"""A grader that asks a model whether a run passes. The other kinds of judge change the question."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar

from judgeflow.digest import digest
from judgeflow.errors import RunStopped, shorten
from judgeflow.graders.base import Grade, RowGrader
from judgeflow.graders.judges.attachments import with_attachments
from judgeflow.graders.judges.examples import choose_examples, with_traces
from judgeflow.graders.judges.prompt import DEFAULT_PROMPT, LAYOUT, Prompt
from judgeflow.graders.judges.reply import ReplyFormat, chosen, evidence_then, one_of
from judgeflow.graders.scan import Check
from judgeflow.media.kinds import FRAMES_METHOD
from judgeflow.project.json_schema import Schema
from judgeflow.project.sources import Sources
from judgeflow.providers.base import JudgeRequest, Provider, Reply, provider_for
from judgeflow.providers.calling import Allowance, Caller, interpret
from judgeflow.schemas.config import Outcome
from judgeflow.schemas.judges import JudgeConfig
from judgeflow.schemas.records import Answer, Call, CannotGrade, Failure, Trace, Verdict
from judgeflow.sql import Row
from judgeflow.traces.rows import as_trace

JudgeSettings = TypeVar("JudgeSettings", bound=JudgeConfig, covariant=True)
_OUTCOMES = one_of(["pass", "fail"])
_PASSING, _FAILING = ("pass", "true", "yes"), ("fail", "false", "no")


class Judge(RowGrader[JudgeSettings]):
    config_model: ClassVar[type[JudgeConfig]] = JudgeConfig
    needs_trust_by_default = True
    default_prompt: ClassVar[str] = DEFAULT_PROMPT
    needed: ClassVar[Sequence[str]] = ()
    calls_per_trace: ClassVar[int] = 1

    def __init__(self, config: JudgeSettings, sources: Sources) -> None:
        super().__init__(config, sources)
        self._provider = provider_for(config, sources)
        self.criterion = sources.criterion(config.criterion)
        text = sources.text(config.prompt) if config.prompt else self.default_prompt
        where = str(sources.path(config.prompt or ""))
        self._prompt = Prompt(text, where, self.criterion, self.task(), self.needed, config)
        self.format = ReplyFormat(config, self.default_schema(list(self.criterion.categories)), sources)
        self.example_hashes = choose_examples(config.examples, config.criterion, sources)
        self.probed: Judge[Any] | None = None  # set on a probe: the judge that it is a copy of
        self._alter: Callable[[Trace], Trace] = lambda trace: trace

    @property
    def provider(self) -> Provider:
        return self._provider

    @property
    def example_ids(self) -> list[str]:
        return [example.trace_id for example in self.sources.definition.examples or ()]

    def task(self) -> str:
        """What this kind adds to the system prompt."""
        return ""

    def default_schema(self, categories: list[str]) -> Schema:
        return evidence_then(**({"category": one_of(categories)} if categories else {}), outcome=_OUTCOMES)

    def decision(self) -> object:
        """The settings that turn a reply into an outcome. Changing them alone needs no new call."""
        return None

    def answer(self, reply: dict[str, Any]) -> Answer:
        said = chosen(reply.pop("outcome", None), [*_PASSING, *_FAILING], "outcome")
        outcome: Outcome = "pass" if said in _PASSING else "fail"
        category, evidence = reply.pop("category", None), reply.pop("evidence", None)
        return Answer(
            outcome, evidence, None if category is None else self._category(str(category), outcome), None, reply
        )

    def identity(self) -> dict[str, object]:
        optional = {
            "task": self.task(),
            "needed": self.needed,
            "no_attachments": self.config.attachments == "ignore",
            "shorten_to": self.config.shorten_to,
            "with_steps": self.config.keeps_attachments_in_place,
            "listen": self.config.listen,
        }
        parts = {
            "prompt": {
                "text": self._prompt.template.text,
                "examples": self.example_hashes,
                "layout": LAYOUT,
                **{key: value for key, value in optional.items() if value},
            },
            # The default's categories belong to the rule, so that editing them names the rule alone.
            "schema": self.format.identity(self.format.schema if self.config.reply_schema else self.default_schema([])),
            "model": [self.config.provider, self.provider.identity()],
            "rule": self.criterion.model_dump(exclude_defaults=True),
            "decision": self.decision(),
            "frames": self.config.frames and [self.config.frames, self.config.scene_change, FRAMES_METHOD],
        }
        return {part: value for part, value in parts.items() if value is not None}

    def parts_before_upgrade(self) -> dict[str, str]:
        model = digest([self.config.provider, self.provider.identity_before_upgrade()])
        return {**super().parts_before_upgrade(), "model": model}

    def check_runnable(self) -> None:
        super().check_runnable()
        self.provider.check_settings()
        if self.config.listen and not self.provider.can_listen:
            raise self.sources.error(
                f"{self.model} cannot listen through the {self.config.provider} provider. To give it the words, set a "
                "`transcriber` in place of `listen`. Or choose an `openai-compatible` model that takes sound."
            )

    @property
    def model(self) -> str:
        return self.config.model

    @property
    def judge(self) -> Self:
        return self

    @property
    def prompt_text(self) -> str:
        return self._prompt.template.text

    @property
    def metadata_fields(self) -> Sequence[str]:
        return sorted(self._prompt.template.metadata_fields)

    @property
    def placeholders(self) -> set[str]:
        return {*self._prompt.template.fields, *(f"metadata.{name}" for name in self.metadata_fields)}

    def material(self, trace: Trace) -> str:
        """What it is shown of a trace, without its own words."""
        return self._prompt.material(trace)

    def written_text(self) -> str:
        schema = json.dumps(self.format.schema, ensure_ascii=False)
        rule = [self.criterion.rule, *self.criterion.definitions.values()]
        return "\n".join([self.prompt_text, self.task(), *rule, schema])

    def as_probe(self, tag: str, alter: Callable[[Trace], Trace] = lambda trace: trace) -> Self:
        """The same judge, asked again or about altered traces. Its verdicts are stored, and are in no rate."""
        probe = copy(self)
        probe.name, probe.is_probe = f"{self.name}/{tag}", True
        probe.probed, probe._alter = self, alter
        probe.parts = {**self.parts, "probe": tag}
        probe.version = digest(probe.parts)
        return probe

    @cached_property
    def system(self) -> str:
        return self._prompt.system(with_traces(self.sources, self.metadata_fields))

    def reads(self, check: Check) -> dict[str, str]:
        return {**super().reads(check), "paid_replies": "paid_replies", "earlier_cause": "earlier_cause"}

    def requests(self, trace: Trace) -> list[JudgeRequest]:
        message = self._prompt.message(trace)
        request = JudgeRequest(self.system, message, self.format.schema, (), self.config.max_tokens)
        if not trace.attachments:
            return [request]
        line_ends = self._prompt.line_ends(trace, message)
        return [with_attachments(request, trace, self.config, self.sources.project, line_ends)]

    def combine(self, answers: list[Answer]) -> Answer:
        """The verdict, from the answer to each request."""
        return answers[0]

    def unpaid(self, row: Row) -> dict[int, JudgeRequest]:
        """A row's requests, by their place, less those whose reply is stored."""
        paid = self._paid_replies(row)
        requests = self.requests(self._alter(as_trace(row)))
        return {place: request for place, request in enumerate(requests) if place not in paid}

    def read(self, text: str) -> Answer:
        return self.answer(self.format.read(text))

    def verdict(self, row: Row, results: Mapping[int, Answer | Failure]) -> Verdict:
        """From the results of its unpaid requests. Good replies are kept, so that a retry pays only for the rest."""
        paid = self._paid_replies(row)
        each = [results.get(n) or interpret(Reply(paid[n], Call()), self.read) for n in range(self.calls_per_trace)]
        answers = [one for one in each if isinstance(one, Answer)]
        verdict = next((one for one in each if isinstance(one, Failure)), None) or self.combine(answers)
        details = dict(verdict.details)
        if len(each) > 1:
            details["replies"] = [one.reply if isinstance(one, Answer) else None for one in each]
        if self.config.shorten_to and (cut := self._prompt.shortened(as_trace(row))):
            details["characters_cut"] = cut
        return replace(verdict, details=details, calls=[call for one in results.values() for call in one.calls])

    @contextmanager
    def open(self, allowance: Allowance) -> Iterator[Grade]:
        self.format.validator, self.system  # noqa: B018 - a bad schema or example is refused before any call
        with self.provider.open() as ask:
            caller = Caller(self.provider, ask, allowance)

            def grade(row: Row) -> Verdict:
                results: dict[int, Answer | Failure] = {}
                was_rejected = row["earlier_cause"] == "bad_request"
                for number, request in self.unpaid(row).items():
                    try:
                        results[number] = caller.answer(request, self.read, was_rejected=was_rejected)
                    except RunStopped:
                        if not results:
                            raise
                        results[number] = Failure("stopped", "The job stopped between its calls.", retryable=True)
                return self.verdict(row, results)

            yield grade
            if caller.stopped:
                raise caller.stopped

    def _category(self, given: str, outcome: str) -> str:
        if not self.criterion.categories:
            return given
        category = self.criterion.category_named(given)
        if category is None:
            raise CannotGrade("schema", f"The reply's category \"{shorten(given)}\" is not one of the criterion's.")
        if self.criterion.categories[category] != outcome:
            raise CannotGrade("contradiction", f'The reply says {outcome}, but its category is "{category}".')
        return category

    def _paid_replies(self, row: Row) -> dict[int, str]:
        """One that an earlier release could not read is as good as any, if it can be read now."""
        replies = enumerate(json.loads(row["paid_replies"] or "[]"))
        return {place: reply for place, reply in replies if reply and self._is_readable(reply)}

    def _is_readable(self, reply: str) -> bool:
        try:
            self.read(reply)
        except CannotGrade as error:
            return error.failure.cause == "unsure"
        return True


class ReferenceJudge(Judge[JudgeConfig]):
    default_prompt = (
        "You grade one run of an AI system against a rule, with a reference answer that is known to be right. "
        "Other wording is no fault; contradicting the reference, or leaving out what it requires, is. Where there are "
        "several references, agreeing with one is enough. Grade what happened, not what the system claims happened."
    )
    needed = ("reference",)
