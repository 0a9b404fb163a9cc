"""Any server that speaks OpenAI's Chat Completions, through OpenAI's SDK."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from judgeflow.errors import JudgeflowError
from judgeflow.providers import faults
from judgeflow.providers.base import Ask, JudgeRequest, Provider, Reply
from judgeflow.providers.prices import Tokens
from judgeflow.schemas.records import Failure

_CAUSES = {"length": "cut_off", "content_filter": "refusal"}
_NOT_IN_STRICT_MODE = ("minLength", "maxLength", "default", "uniqueItems", "minProperties", "maxProperties", "not")
_LONGEST_LOCAL_STRING = 600  # a small model loops in a string that has no limit


class OpenAIProvider(Provider):
    own_keys = ("server", "temperature")

    def identity(self) -> object:
        return self.config.model_dump(include={"model", "max_tokens", "effort", "temperature", "server"})

    @property
    def _is_local(self) -> bool:
        return self.config.server == "local" or (self.config.server is None and self.config.base_url is not None)

    @contextmanager
    def open(self) -> Iterator[Ask]:
        import openai

        config = self.config
        # OpenAI's key is not sent to an address that the grader's file names, unless the file asks for it.
        key = self.key() or ("none" if config.base_url else os.environ.get("OPENAI_API_KEY"))
        if not key and not self._is_local:
            raise JudgeflowError(f"{self.sources.name} calls OpenAI, and there is no key. Set OPENAI_API_KEY.")

        def ask(request: JudgeRequest) -> Reply | Failure:
            try:
                return self._reply(client.chat.completions.create(**self._parameters(request)))
            except openai.APIStatusError as error:
                return faults.from_status(error.status_code, error.message, error.code, error.response.headers)
            except openai.APIConnectionError as error:
                return faults.unreachable(error, timed_out=isinstance(error, openai.APITimeoutError))
            except json.JSONDecodeError as error:
                return faults.not_a_reply(error.doc)

        options: dict[str, Any] = {"base_url": config.base_url, "timeout": config.timeout_seconds, "max_retries": 0}
        with openai.OpenAI(api_key=key or "none", **options) as client:
            yield ask

    def _parameters(self, request: JudgeRequest) -> dict[str, Any]:
        parts = [_part(one.media_type, f"data:{one.media_type};base64,{one.data}") for one in request.attachments]
        content = [*parts, {"type": "text", "text": request.message}] if parts else request.message
        schema = {"name": "verdict", "strict": True, "schema": self._adapted(request.schema)}
        optional = {"reasoning_effort": self.config.effort, "temperature": self.config.temperature}
        return {
            "model": self.config.model,
            "messages": [{"role": "system", "content": request.system}, {"role": "user", "content": content}],
            "response_format": {"type": "json_schema", "json_schema": schema},
            "max_tokens" if self._is_local else "max_completion_tokens": request.max_tokens,
            **{name: value for name, value in optional.items() if value is not None},
        }

    def _adapted(self, schema: Any) -> Any:
        """Narrowed to what the server can enforce. Replies are checked against the original."""
        if isinstance(schema, list):
            return list(map(self._adapted, schema))
        if not isinstance(schema, dict):
            return schema
        adapted = {"anyOf" if key == "oneOf" else key: value for key, value in schema.items()}
        for key in adapted.keys() & {"properties", "$defs", "definitions"}:
            adapted[key] = {name: self._adapted(child) for name, child in adapted[key].items()}
        for key in adapted.keys() & {"items", "anyOf", "allOf"}:
            adapted[key] = self._adapted(adapted[key])
        if "properties" in adapted:
            adapted |= {"type": "object", "required": list(adapted["properties"]), "additionalProperties": False}
        if "enum" in adapted and all(isinstance(value, str) for value in adapted["enum"]):
            adapted.setdefault("type", "string")
        elif self._is_local and adapted.get("type") == "string":
            adapted.setdefault("maxLength", max(_LONGEST_LOCAL_STRING, adapted.get("minLength", 0)))
        return {key: value for key, value in adapted.items() if self._is_local or key not in _NOT_IN_STRICT_MODE}

    def _reply(self, completion: Any) -> Reply | Failure:
        choices = getattr(completion, "choices", None)
        if not isinstance(choices, list) or not choices or not getattr(choices[0], "message", None):
            return faults.not_a_reply(completion)
        usage, tokens = completion.usage, None
        if usage and None not in (usage.prompt_tokens, usage.completion_tokens):
            cached = getattr(usage.prompt_tokens_details, "cached_tokens", None) or 0
            tokens = Tokens(usage.prompt_tokens - cached, usage.completion_tokens, cached)
        call = self.call(completion.model, completion._request_id or completion.id, tokens)
        message, reason = choices[0].message, choices[0].finish_reason
        if reason == "stop" and not message.refusal:
            return Reply(str(message.content or ""), call)
        cause = "refusal" if message.refusal else _CAUSES.get(reason)
        return faults.unfinished(cause, reason, str(message.refusal or message.content or ""), call)


def _part(media_type: str | None, url: str) -> dict[str, Any]:
    if media_type == "application/pdf":
        return {"type": "file", "file": {"filename": "attachment.pdf", "file_data": url}}
    return {"type": "image_url", "image_url": {"url": url}}
