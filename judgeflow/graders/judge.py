"""A grader that asks a model."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from judgeflow.errors import suggest
from judgeflow.graders.base import Grade, TraceGrader
from judgeflow.judges.examples import choose_examples, with_traces
from judgeflow.judges.prompt import DEFAULT_PROMPT, LAYOUT, Prompt
from judgeflow.judges.provider import PROVIDERS, JudgeRequest, Provider
from judgeflow.judges.reply import ReplyFormat
from judgeflow.project.sources import Sources
from judgeflow.schemas.graders import JudgeConfig
from judgeflow.schemas.records import CannotGrade, Failure, Trace, Verdict


class Judge(TraceGrader[JudgeConfig]):
    config_model = JudgeConfig
    needs_trust_by_default = True

    def __init__(self, config: JudgeConfig, sources: Sources) -> None:
        super().__init__(config, sources)
        provider = PROVIDERS.get(config.provider)
        if provider is None:
            raise sources.error(
                f'there is no provider "{config.provider}". {suggest(config.provider, PROVIDERS.names())}'
            )
        self._provider: Provider = provider(config, sources)
        self._criterion = sources.criterion(config.criterion)
        text = sources.text(config.prompt) if config.prompt else DEFAULT_PROMPT
        self._prompt = Prompt(text, str(sources.path(config.prompt or "")), self._criterion)
        self._format = ReplyFormat(config.reply_schema, self._criterion, sources)
        self._examples = choose_examples(config.examples, config.criterion, sources)

    def identity(self) -> dict[str, object]:
        return {
            "prompt": {
                "text": self._prompt.template.text,
                "examples": [example.model_dump() for example in self._examples],
                "layout": LAYOUT,
            },
            "schema": self._format.identity,
            "model": [self.config.provider, self._provider.identity()],
            "rule": self._criterion.model_dump(),
        }

    @property
    def model(self) -> str:
        return self.config.model

    @property
    def concurrency(self) -> int:
        return self.config.concurrency

    def written_text(self) -> str:
        schema = json.dumps(self._format.schema, ensure_ascii=False)
        return "\n".join([self._prompt.template.text, self._criterion.rule, schema])

    @contextmanager
    def open(self) -> Iterator[Grade]:
        self._format.validator  # noqa: B018 - a bad schema is refused before any call
        system = self._prompt.system(with_traces(self._examples, self.sources))
        with self._provider.open() as ask:

            def grade(trace: Trace) -> Verdict:
                reply = ask(JudgeRequest(system, self._prompt.message(trace), self._format.schema))
                if isinstance(reply, Failure):
                    return reply
                try:
                    return replace(self._format.read(reply.text), reply=reply.text, call=reply.call)
                except CannotGrade as error:
                    return replace(error.failure, reply=reply.text, call=reply.call)

            yield grade
