"""Calls to the Messages API, at Anthropic or on a cloud platform."""

import json
from typing import Any

import anthropic
from anthropic.types import Message

from judgeflow.errors import JudgeflowError, RunStopped, extra_needed, shorten
from judgeflow.providers import faults
from judgeflow.providers.base import JudgeRequest, Provider, Reply
from judgeflow.providers.content import content_blocks
from judgeflow.providers.prices import Tokens
from judgeflow.schemas.records import Failure

# The SDK's class, its argument for a key, and our extra.
_PLATFORMS = {
    None: ("Anthropic", "api_key", ""),
    "bedrock": ("AnthropicBedrock", "api_key", "bedrock"),
    "bedrock-mantle": ("AnthropicBedrockMantle", "api_key", "bedrock"),
    "vertex": ("AnthropicVertex", "access_token", "vertex"),
    "foundry": ("AnthropicFoundry", "api_key", ""),
}
_CAUSES = {
    "refusal": "refusal",
    "max_tokens": "cut_off",
    "schema_enforcement_failed": "schema",
    "model_context_window_exceeded": "too_long",
}


class AnthropicClient:
    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self._config = config = provider.config
        self._format: dict[str, Any] | None = None
        name, key_argument, self._extra = _PLATFORMS[config.platform]
        options = {"base_url": config.base_url, "timeout": config.timeout_seconds, key_argument: provider.key()}
        try:
            with extra_needed(self._extra, name):
                self.sdk: anthropic.Anthropic = getattr(anthropic, name)(**options, max_retries=0, open_telemetry=False)
        except (anthropic.AnthropicError, ValueError) as error:
            raise JudgeflowError(f"The {name} client cannot start: {error}") from error
        if not (config.platform or self.sdk.api_key or self.sdk.auth_token or self.sdk.credentials):
            raise JudgeflowError(f"{provider.sources.name} calls Claude, and there is no key. Set ANTHROPIC_API_KEY.")

    def close(self) -> None:
        self.sdk.close()

    def ask(self, request: JudgeRequest) -> Reply | Failure:
        parameters = self.parameters(request)
        try:
            with extra_needed(self._extra, str(self._config.platform)):
                message = self.sdk.messages.create(**parameters)
        except anthropic.APIStatusError as error:
            return refused(error)
        except anthropic.APIConnectionError as error:
            return faults.unreachable(error, timed_out=isinstance(error, anthropic.APITimeoutError))
        except json.JSONDecodeError as error:
            return faults.not_a_reply(error.doc)
        except Exception as error:  # each cloud's sign-in library has errors of its own
            if not self._config.platform or isinstance(error, JudgeflowError):
                raise
            raise RunStopped(
                f"{self._config.platform} could not be called:", quoting=shorten(str(error), 300)
            ) from error
        return self.reply(message, getattr(message, "_request_id", None))

    def reply(self, message: object, request_id: str | None, price_factor: float = 1) -> Reply | Failure:
        if not isinstance(message, Message) or not isinstance(message.content, list):
            return faults.not_a_reply(message)
        usage, tokens = message.usage, None
        if usage and None not in (usage.input_tokens, usage.output_tokens):
            cached = (usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0)
            tokens = Tokens(usage.input_tokens, usage.output_tokens, *cached)
        call = self._provider.call(message.model, request_id, tokens, price_factor)
        text = "".join(block.text or "" for block in message.content if block.type == "text")
        if message.stop_reason == "end_turn":
            return Reply(text, call)
        category = getattr(message.stop_details, "category", None)
        return faults.unfinished(_CAUSES.get(message.stop_reason or ""), message.stop_reason, text, call, category)

    def parameters(self, request: JudgeRequest) -> dict[str, Any]:
        self._format = self._format or {"type": "json_schema", "schema": self._sendable(request.schema)}
        effort = {"effort": self._config.effort} if self._config.effort else {}
        return {
            "model": self._config.model,
            "max_tokens": request.max_tokens,
            "system": [{"type": "text", "text": request.system, "cache_control": {"type": "ephemeral"}}],
            "messages": [{"role": "user", "content": content_blocks(request)}],
            "output_config": {"format": self._format, **effort},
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
            raise self._provider.sources.error(f"the Anthropic API cannot take its schema: {error}") from error


def refused(error: anthropic.APIStatusError) -> Failure:
    return faults.from_status(error.status_code, error.message, error.error_code, error.response.headers)
