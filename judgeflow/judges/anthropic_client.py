"""Calls to the Messages API, and what each way of failing means for a trace and for the run."""

import json
import time
from typing import Any

import anthropic
from anthropic.types import Message

from judgeflow.errors import JudgeflowError, RunStopped, shorten
from judgeflow.judges.prices import Tokens, cost_usd
from judgeflow.judges.provider import JudgeRequest, Reply
from judgeflow.project.sources import Sources
from judgeflow.schemas.judges import JudgeConfig
from judgeflow.schemas.records import Call, Failure

_TIMEOUT_SECONDS = 600
_REJECTIONS_BEFORE_STOPPING = 3
_FAULTS_BEFORE_STOPPING = 10

_STOPS_THE_RUN = {
    401: "The API refused the key. Check ANTHROPIC_API_KEY",
    402: "The account has no credit. Add some",
    403: "The key may not make this call. Check its permissions",
    404: "The API does not know this model. Check `model` and `base_url`",
}
_UNFINISHED = {
    "refusal": ("refusal", "The model refused to answer."),
    "max_tokens": ("cut_off", "The reply was cut off at max_tokens. Raise `max_tokens`."),
    "schema_enforcement_failed": ("schema", "The API could not hold the reply to the schema."),
    "model_context_window_exceeded": ("too_long", "The trace is too long for the model."),
}


class AnthropicClient:
    def __init__(self, config: JudgeConfig, sources: Sources) -> None:
        self._config = config
        self._sources = sources
        self._rejections = self._faults = 0
        self._ever_accepted = False
        try:
            self._client = anthropic.Anthropic(base_url=config.base_url, timeout=_TIMEOUT_SECONDS, open_telemetry=False)
        except anthropic.AnthropicError as error:
            raise JudgeflowError(f"The Anthropic client cannot start: {error}") from error
        if not (self._client.api_key or self._client.auth_token or self._client.credentials):
            raise JudgeflowError(f"{sources.name} calls Claude, and there is no key. Set ANTHROPIC_API_KEY.")

    def close(self) -> None:
        self._client.close()

    def ask(self, request: JudgeRequest) -> Reply | Failure:
        parameters = self._parameters(request)
        started = time.monotonic()
        try:
            message = self._client.messages.create(**parameters)
        except anthropic.APIStatusError as error:
            return self._refused(error)
        except anthropic.APIConnectionError as error:
            return self._unless_down(Failure("connection", f"The API could not be reached: {error}", retryable=True))
        except json.JSONDecodeError as error:
            return Failure("bad_response", "The response is broken JSON.", retryable=True, reply=error.doc)
        # The SDK does not validate responses: a proxy's HTML page comes back as a string.
        if not isinstance(message, Message) or not isinstance(message.content, list):
            return Failure("bad_response", "The response is not a message.", retryable=True, reply=str(message))
        self._ever_accepted = True
        call = self._call(message, latency_ms=1000 * (time.monotonic() - started))
        text = "".join(block.text for block in message.content if block.type == "text")
        if message.stop_reason == "end_turn":
            return Reply(text, call)
        unknown = ("stop_reason", f'The reply stopped with "{message.stop_reason}".')
        cause, explanation = _UNFINISHED.get(message.stop_reason or "", unknown)
        return Failure(cause, explanation, reply=text, call=call)

    def _parameters(self, request: JudgeRequest) -> dict[str, Any]:
        output_config: dict[str, Any] = {"format": {"type": "json_schema", "schema": self._sendable(request.schema)}}
        if self._config.effort:
            output_config["effort"] = self._config.effort
        return {
            "model": self._config.model,
            "max_tokens": self._config.max_tokens,
            "system": [{"type": "text", "text": request.system}],
            "messages": [{"role": "user", "content": _content(request)}],
            "output_config": output_config,
        }

    def _sendable(self, schema: dict[str, Any]) -> dict[str, Any]:
        """The schema without the keywords that the API rejects. Replies are checked against the original."""
        # The SDK's transform keeps `$defs` and loses the older `definitions`.
        renamed = json.loads(json.dumps(schema).replace('"#/definitions/', '"#/$defs/'))
        if definitions := renamed.pop("definitions", None):
            renamed["$defs"] = {**renamed.get("$defs", {}), **definitions}
        try:
            return anthropic.transform_schema(renamed)
        except (ValueError, TypeError, AssertionError) as error:
            raise self._sources.error(f"the Anthropic API cannot take its schema: {error}") from error

    def _refused(self, error: anthropic.APIStatusError) -> Failure:
        said = f"{error.status_code}: {shorten(error.message, 300)}"
        if error.status_code in _STOPS_THE_RUN:
            raise RunStopped(f"{_STOPS_THE_RUN[error.status_code]}. ({said})")
        if (error.error_code or "").endswith("spend_limit_reached"):
            raise RunStopped(f"The account has reached its spend limit. Raise it, or wait. ({said})")
        call = Call(request_id=error.request_id)
        if error.status_code == 413 or "prompt is too long" in error.message:
            return Failure("too_long", f"The trace is too long for the model. ({said})", call=call)
        if error.status_code != 400:
            return self._unless_down(Failure("api", f"The API failed. ({said})", retryable=True, call=call))
        self._rejections += 1
        if not self._ever_accepted and self._rejections >= _REJECTIONS_BEFORE_STOPPING:
            raise RunStopped(f"The API rejects every request. Check the judge's schema and settings. ({said})")
        return Failure("bad_request", f"The API rejected the request. ({said})", retryable=True, call=call)

    def _unless_down(self, failure: Failure) -> Failure:
        """An outage says nothing about the judge, so it must not be measured as one."""
        self._faults += 1
        if not self._ever_accepted and self._faults >= _FAULTS_BEFORE_STOPPING:
            raise RunStopped(f"No call has succeeded, and {self._faults} have failed. {failure.message}")
        return failure

    def _call(self, message: Message, latency_ms: float) -> Call:
        usage = message.usage
        if usage is None:
            return Call(message.model, message._request_id, latency_ms=latency_ms)
        tokens = Tokens(
            input=usage.input_tokens or 0,
            output=usage.output_tokens or 0,
            cache_read=usage.cache_read_input_tokens or 0,
            cache_write=usage.cache_creation_input_tokens or 0,
        )
        cost = cost_usd(message.model or self._config.model, tokens)
        return Call(message.model, message._request_id, tokens.prompt, tokens.output, cost, latency_ms)


def _content(request: JudgeRequest) -> str | list[dict[str, Any]]:
    blocks = [
        {
            "type": "document" if attachment.media_type == "application/pdf" else "image",
            "source": {"type": "base64", "media_type": attachment.media_type, "data": attachment.data},
        }
        for attachment in request.attachments
    ]
    return [*blocks, {"type": "text", "text": request.message}] if blocks else request.message
