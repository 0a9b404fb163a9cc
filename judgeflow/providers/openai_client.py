"""Calls to Chat Completions and to the transcription endpoint, and the ways in which servers' replies differ."""

import json
import os
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import openai

from judgeflow.errors import NoKey
from judgeflow.media.kinds import MP3, WAV, suffix_of
from judgeflow.providers import faults
from judgeflow.providers.base import SECONDS_FOR_A_LOOKUP, JudgeRequest, Provider, Reply
from judgeflow.providers.cut_prompts import cut_prompt, was_cut
from judgeflow.providers.prices import Tokens
from judgeflow.providers.servers import adapted, server_of
from judgeflow.schemas.records import Attachment, Call, Failure
from judgeflow.traces.attachments import from_base64

_ENDED = ("stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete")
_CAUSES = {
    **dict.fromkeys(("length", "max_tokens"), "cut_off"),
    **dict.fromkeys(("content_filter", "content_filtered", "safety", "sensitive", "guardrail_intervened"), "refusal"),
    "model_context_window_exceeded": "too_long",
}
# What vLLM, OpenRouter, Groq and Mistral call it in their lists of models.
_CONTEXT_KEYS = ("max_model_len", "context_length", "context_window", "max_context_length")
_TAKES_NO_SCHEMA = re.compile("gpt.*audio")


class OpenAIClient:
    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self._config = config = provider.config
        self._server = server_of(config)
        # OpenAI's key is not sent to an address that the grader's file names, unless the file asks for it.
        key = provider.key() or ("none" if config.base_url else os.environ.get("OPENAI_API_KEY"))
        if not key and self._server != "local":
            raise NoKey(f"{provider.sources.name} calls OpenAI, and there is no key. Set OPENAI_API_KEY.")
        self._sdk = openai.OpenAI(
            api_key=key or "none", base_url=config.base_url, timeout=config.timeout_seconds, max_retries=0
        )

    def close(self) -> None:
        self._sdk.close()

    def ask(self, request: JudgeRequest) -> Reply | Failure:
        return _or_fault(lambda: self._reply(self._sdk.chat.completions.create(**self._parameters(request)), request))

    def transcribe(self, request: JudgeRequest, parameters: dict[str, Any]) -> Reply | Failure:
        def send() -> Reply | Failure:
            [sound] = request.attachments
            media_type = sound.media_type or ""
            file = f"recording{suffix_of(media_type)}", from_base64(sound.data or ""), media_type
            response = self._sdk.audio.transcriptions.with_raw_response.create(file=file, **parameters)
            if error := _inside(json.loads(response.text), "error"):
                return faults.inside_a_reply(error)
            cost = self._provider.likely_cost(request)
            return Reply(response.text, Call(self._config.model, response.request_id, cost_usd=cost))

        return _or_fault(send)

    def loaded_context(self) -> int | None:
        """Ollama's limit for the model as it is running now."""
        running = self._listed(str(self._sdk.base_url).rstrip("/").removesuffix("/v1") + "/api/ps", "models")
        ours = [one for one in running if _short_name(str(one.get("name"))) == _short_name(self._config.model)]
        return next((one.get("context_length") for one in ours), None)

    def listed_context(self) -> int | None:
        models = self._listed("/models", "data")
        for model in [one for one in models if one.get("id") == self._config.model or len(models) == 1]:
            described = {**model, "context_length": _inside(model, "meta", "n_ctx") or model.get("context_length")}
            return next((described[key] for key in _CONTEXT_KEYS if isinstance(described.get(key), int)), None)
        return None

    def _listed(self, address: str, key: str) -> list[dict[str, Any]]:
        """Empty if the server has no such page."""
        try:
            page = self._sdk.get(address, cast_to=object, options={"timeout": SECONDS_FOR_A_LOOKUP})
        except (openai.APIError, ValueError):
            return []
        listed = _inside(page, key)
        return [one for one in listed if isinstance(one, dict)] if isinstance(listed, list) else []

    def _parameters(self, request: JudgeRequest) -> dict[str, Any]:
        content = list(map(_part, request.parts)) if request.attachments else request.message
        system, schema = request.system, adapted(request.schema, self._server)
        optional: dict[str, Any] = {"reasoning_effort": self._config.effort, "temperature": self._config.temperature}
        if self._config.listen and _TAKES_NO_SCHEMA.search(self._config.model):
            system += f"\n\nReply with one JSON object and nothing else. Its schema is: {json.dumps(schema)}"
        else:
            described = {"name": "verdict", "strict": True, "schema": schema}
            optional["response_format"] = {"type": "json_schema", "json_schema": described}
        return {
            "model": self._config.model,
            "messages": [{"role": "system", "content": system}, {"role": "user", "content": content}],
            "max_completion_tokens" if self._server == "openai" else "max_tokens": request.max_tokens,
            **{name: value for name, value in optional.items() if value is not None},
        }

    def _reply(self, completion: Any, request: JudgeRequest) -> Reply | Failure:
        body: Any = completion.to_dict(warnings=False) if isinstance(completion, openai.BaseModel) else completion
        choices = _inside(body, "choices")
        choice = choices[0] if isinstance(choices, list) and choices else None
        if error := _inside(body, "error") or _inside(choice, "error"):
            return faults.inside_a_reply(error)
        if not _inside(choice, "message") and not _inside(choice, "finish_reason"):
            return faults.not_a_reply(body)
        tokens, text = _tokens(body.get("usage")), _text(_inside(choice, "message", "content"))
        call = self._provider.call(body.get("model"), completion._request_id or body.get("id"), tokens)
        # Sound has a price of its own, so a server that does not count it apart leaves the cost unknown.
        if request.audio_seconds and tokens and not tokens.audio:
            call = replace(call, cost_usd=None, cache_saved_usd=None)
        context = self.loaded_context() if body.get("system_fingerprint") == "fp_ollama" else None
        if tokens and was_cut(request, tokens, context=context, is_local=self._server == "local"):
            return cut_prompt(tokens, text, call)
        reason, refusal = _inside(choice, "finish_reason"), _inside(choice, "message", "refusal")
        ending = str(reason).lower().partition(":")[0]
        if ending in _ENDED and not refusal:
            return Reply(text, call)
        return faults.unfinished("refusal" if refusal else _CAUSES.get(ending), reason, str(refusal or text), call)


def _short_name(model: str) -> str:
    """Ollama takes "library/smol:latest" and "smol" for one model."""
    return model.lower().rpartition("/")[2].removesuffix(":latest")


def _tokens(usage: Any) -> Tokens | None:
    def count(*path: str) -> int:
        return value if isinstance(value := _inside(usage, *path), int) else 0

    if not count("prompt_tokens") or _inside(usage, "completion_tokens") is None:
        return None
    prompt, details = count("prompt_tokens"), "prompt_tokens_details"
    read = count(details, "cached_tokens") or count("prompt_cache_hit_tokens")
    written = (
        count(details, "cache_write_tokens")
        or count(details, "cache_creation_input_tokens")
        or count("cache_creation_input_tokens")
    )
    # Some gateways leave cache writes out of the prompt's count.
    whole_prompt = prompt if read + written <= prompt else prompt + written
    # Gemini and xAI bill thinking that only the total shows.
    output = max(count("completion_tokens"), count("total_tokens") - whole_prompt)
    audio = count(details, "audio_tokens")
    return Tokens(max(0, whole_prompt - read - written - audio), output, read, written, audio)


def _text(content: Any) -> str:
    """Mistral's is a list, with the thinking as one part."""
    if isinstance(content, list):
        return "".join(str(part.get("text", "")) for part in content if _inside(part, "type") == "text")
    return str(content or "")


def _inside(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _part(part: str | Attachment) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if part.media_type in (WAV, MP3):
        return {"type": "input_audio", "input_audio": {"data": part.data, "format": suffix_of(part.media_type)[1:]}}
    url = f"data:{part.media_type};base64,{part.data}"
    if part.media_type == "application/pdf":
        return {"type": "file", "file": {"filename": "attachment.pdf", "file_data": url}}
    return {"type": "image_url", "image_url": {"url": url}}


def _or_fault(send: Callable[[], Reply | Failure]) -> Reply | Failure:
    try:
        return send()
    except openai.APIStatusError as error:
        return faults.from_status(error.status_code, error.message, error.response.text, error.response.headers)
    except openai.APIConnectionError as error:
        return faults.unreachable(error, timed_out=isinstance(error, openai.APITimeoutError))
    except json.JSONDecodeError as error:
        return faults.not_a_reply(error.doc)
