"""The model that names themes and revises prompts. Each reply is stored, so that it is paid for once."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from judgeflow.digest import digest
from judgeflow.engine.run import Run
from judgeflow.errors import RunStopped
from judgeflow.graders.judges.judge import Judge
from judgeflow.graders.judges.reply import ReplyFormat
from judgeflow.project.files import validate
from judgeflow.project.folder import CONFIG_FILE
from judgeflow.project.sources import Sources
from judgeflow.providers.base import JudgeRequest, provider_for
from judgeflow.providers.calling import Allowance, Caller, any_answered, priced
from judgeflow.schemas.graders import Definition
from judgeflow.schemas.judges import JudgeConfig
from judgeflow.schemas.project import AssistantConfig
from judgeflow.schemas.records import Answer, CannotGrade, Failure
from judgeflow.schemas.rows import ConsultationRow, TraceId

_OF_A_VERDICT = ("reply_schema", "fields")


class _InSettings(Sources):
    @property
    def file(self) -> Path:
        return self.project.root / CONFIG_FILE


class Assistant:
    """The one in judgeflow.yaml, else the judge's own model. `model` takes the place of that one's id."""

    def __init__(self, run: Run, model: str | None, judge: Judge[Any] | None = None) -> None:
        self._run, settings = run, run.workspace.config.assistant
        if judge and not settings:
            self._sources, given = judge.sources, _settings_of(judge)
        else:
            self._sources = _InSettings(run.workspace, "assistant", Definition(config={}), live=True)
            given = (settings or AssistantConfig(model="")).model_dump(exclude_none=True)
        given |= {"kind": "judge", **({"model": model} if model else {})}
        self._config = validate(JudgeConfig, given, self._sources.file)
        self.model, self.provider = self._config.model, provider_for(self._config, self._sources)
        self.provider.check_settings()
        if run.budget:
            priced(self.provider)
        self.last_problem = ""

    def request(self, system: str, message: str, schema: dict[str, Any]) -> JudgeRequest:
        return JudgeRequest(system, message, schema, (), self._config.max_tokens)

    def ask(self, request: JudgeRequest, about: Collection[str], *, until_usable: bool) -> dict[str, Any] | None:
        """`about` are the traces that the request shows. It gives None if the reply cannot be read.

        Such a reply is stored too. With `until_usable` a later run pays for another, and without it gets None again.
        """
        reply_format = ReplyFormat(self._config, request.schema, self._sources)
        key = digest([self._config.provider, self.provider.identity(), request.system, request.message, request.schema])
        with self._run.workspace.snapshot() as snapshot:
            stored = [row.reply for row in snapshot.read(ConsultationRow, request=key) if row.reply is not None]
        is_settled = stored and (self._read(stored[-1], reply_format) or not until_usable)
        return self._read(stored[-1] if is_settled else self._paid_for(key, request, about, reply_format), reply_format)

    def _paid_for(
        self, key: str, request: JudgeRequest, about: Collection[str], reply_format: ReplyFormat
    ) -> str | None:
        # The layer that retries and keeps the budget deals in verdicts, so a readable reply is a pass.
        with self.provider.open() as ask:
            caller = Caller(self.provider, ask, Allowance(budget=self._run.budget))
            result = caller.answer(request, lambda text: Answer("pass", details=reply_format.read(text)))
        failure = result if isinstance(result, Failure) else None
        is_outage = bool(caller.stopped or (failure and failure.retryable and self.provider.is_billed))
        if any_answered(result.calls) or result.reply:
            row = ConsultationRow(
                request=key,
                run_id=self._run.run_id,
                traces=[TraceId(trace_id=trace_id) for trace_id in about],
                reply=None if failure and is_outage else result.reply or "",
                calls=list(result.calls),
            )
            self._run.workspace.store.add([row])
        if failure and is_outage:
            raise caller.stopped or RunStopped(f"{self.model} gave no answer. Run it again.", quoting=failure.message)
        if failure:
            self.last_problem = failure.message
            return None
        return result.reply

    def _read(self, reply: str | None, reply_format: ReplyFormat) -> dict[str, Any] | None:
        try:
            return None if reply is None else reply_format.read(reply)
        except CannotGrade as error:
            self.last_problem = error.failure.message
            return None


def _settings_of(judge: Judge[Any]) -> dict[str, Any]:
    """A prompt is longer than a verdict, though a local model may have no room for more."""
    keys = JudgeConfig.model_fields.keys() - set(_OF_A_VERDICT)
    room = judge.config.max_tokens if judge.provider.is_local else AssistantConfig(model="").max_tokens
    given: dict[str, Any] = judge.config.model_dump(include=keys, exclude_unset=True)
    return given | {"max_tokens": max(room, judge.config.max_tokens)}
