"""Calls to the Messages API, at Anthropic or on a cloud platform."""

import json
from dataclasses import replace
from functools import cache
from typing import Any

import anthropic
import httpx2
from anthropic.types import Message

from judgeflow.errors import JudgeflowError, NoKey, RunStopped, extra_needed, shorten
from judgeflow.providers import faults
from judgeflow.providers.anthropic_content import content_blocks
from judgeflow.providers.anthropic_messages import offers_a_tool
from judgeflow.providers.anthropic_schema import sendable
from judgeflow.providers.base import SECONDS_FOR_A_LOOKUP, JudgeRequest, Provider, Reply
from judgeflow.providers.cut_prompts import cut_prompt, was_cut
from judgeflow.providers.prices import Tokens
from judgeflow.schemas.records import Call, Failure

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
_TOOL = "verdict"
_CACHED = {"type": "ephemeral"}
_LONGEST_WITHOUT_A_STREAM = 21_333  # the SDK's own limit, which it does not apply once a timeout is set


class AnthropicClient:
    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self._config = config = provider.config
        self._sendable = cache(lambda schema: sendable(json.loads(schema), provider.sources))
        name, key_argument, self._extra = _PLATFORMS[config.platform]
        options = {"base_url": config.base_url, "timeout": config.timeout_seconds, key_argument: provider.key()}
        try:
            with extra_needed(self._extra, name):
                self.sdk: anthropic.Anthropic = getattr(anthropic, name)(**options, max_retries=0, open_telemetry=False)
        except (anthropic.AnthropicError, ValueError) as error:
            raise JudgeflowError(f"The {name} client cannot start: {error}") from error
        if not (config.platform or self.sdk.api_key or self.sdk.auth_token or self.sdk.credentials):
            raise NoKey(f"{provider.sources.name} calls Claude, and there is no key. Set ANTHROPIC_API_KEY.")

    def close(self) -> None:
        self.sdk.close()

    def ask(self, request: JudgeRequest) -> Reply | Failure:
        parameters = self.parameters(request)
        try:
            with extra_needed(self._extra, str(self._config.platform)):
                if request.max_tokens > _LONGEST_WITHOUT_A_STREAM:
                    return self._unless_cut(self._streamed(parameters), request)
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
        return self._unless_cut(self.reply(message, getattr(message, "_request_id", None)), request)

    def _unless_cut(self, result: Reply | Failure, request: JudgeRequest) -> Reply | Failure:
        """Ollama speaks this API too."""
        if isinstance(result, Failure) or "claude" in f"{self._config.model} {result.call.answered_by}":
            return result
        tokens = Tokens(result.call.input_tokens or 0, result.call.output_tokens or 0)
        is_cut = was_cut(request, tokens, context=None, is_local=True)
        return cut_prompt(tokens, result.text, result.call) if is_cut else result

    def reply(self, message: object, request_id: str | None, price_factor: float = 1) -> Reply | Failure:
        if not isinstance(message, Message) or not isinstance(message.content, list):
            return faults.not_a_reply(message)
        usage, tokens = message.usage, None
        if usage and None not in (usage.input_tokens, usage.output_tokens):
            cached = (usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0)
            tokens = Tokens(usage.input_tokens, usage.output_tokens, *cached)
        call = self._provider.call(message.model, request_id, tokens, price_factor)
        text = "".join(block.text or "" for block in message.content if block.type == "text")
        given = [json.dumps(block.input, ensure_ascii=False) for block in message.content if block.type == "tool_use"]
        if message.stop_reason == "tool_use" and offers_a_tool(self._config) and len(set(given)) == 1:
            return Reply(given[0], call)
        if message.stop_reason == "end_turn":
            return Reply(text, call)
        category = getattr(message.stop_details, "category", None)
        return faults.unfinished(
            _CAUSES.get(message.stop_reason or ""), message.stop_reason, text + "".join(given), call, category
        )

    def parameters(self, request: JudgeRequest) -> dict[str, Any]:
        schema = self._sendable(json.dumps(request.schema))
        system: list[dict[str, Any]] = [{"type": "text", "text": request.system, "cache_control": _CACHED}]
        output: dict[str, Any] = {"effort": self._config.effort} if self._config.effort else {}
        if offers_a_tool(self._config):
            system.append({"type": "text", "text": f"Give your answer by calling the {_TOOL} tool, once."})
            # Neither forced nor strict: the newest models reject the one, and these platforms the other.
            tool = {"name": _TOOL, "description": "Records your answer.", "input_schema": schema}
            answering = {"tools": [tool], **({"output_config": output} if output else {})}
        else:
            answering = {"output_config": {"format": {"type": "json_schema", "schema": schema}, **output}}
        return {
            "model": self._config.model,
            "max_tokens": request.max_tokens,
            "system": system,
            "messages": [{"role": "user", "content": content_blocks(request)}],
            **answering,
        }

    def context_limit(self) -> int | None:
        try:
            model = self.sdk.models.retrieve(self._config.model, timeout=SECONDS_FOR_A_LOOKUP)
        except (anthropic.APIError, ValueError):
            return None
        return getattr(model, "max_input_tokens", None)

    def _streamed(self, parameters: dict[str, Any]) -> Reply | Failure:
        """`timeout_seconds` then limits a silence, so a long reply that is still arriving is not dropped and billed."""
        with self.sdk.messages.stream(**parameters) as stream:
            begun = []
            try:
                for event in stream:
                    if event.type == "message_start":
                        # How much it wrote before a break is not known, and so neither is the cost.
                        begun = [Call(event.message.model, stream.request_id, event.message.usage.input_tokens)]
                message = stream.get_final_message()
            except (httpx2.TimeoutException, anthropic.APITimeoutError) as error:
                return replace(faults.unreachable(error, timed_out=True), calls=begun)
            except (anthropic.APIError, httpx2.HTTPError, AssertionError, RuntimeError, ValueError) as error:
                return replace(faults.broken_off(str(error)), calls=begun)
        if not message.stop_reason:
            return replace(faults.broken_off(""), calls=begun)
        return self.reply(message, stream.request_id)


def refused(error: anthropic.APIStatusError) -> Failure:
    return faults.from_status(error.status_code, error.message, error.response.text, error.response.headers)
