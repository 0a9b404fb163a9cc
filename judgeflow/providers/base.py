"""The seam between a judge and whatever answers it."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, ClassVar, Protocol
from urllib.parse import urlsplit

from judgeflow.errors import NoKey, suggest
from judgeflow.media.kinds import is_of_a_recording
from judgeflow.project.plugins import Registry
from judgeflow.project.sources import Sources
from judgeflow.providers.prices import Tokens, built_in_prices, cost_usd
from judgeflow.schemas.config import Price
from judgeflow.schemas.judges import JudgeConfig
from judgeflow.schemas.records import Attachment, Call, Failure

PROVIDERS = Registry(
    "judgeflow.providers",
    {
        "anthropic": "judgeflow.providers.anthropic_messages:AnthropicProvider",
        "openai-compatible": "judgeflow.providers.openai_compatible:OpenAIProvider",
        "agent-sdk": "judgeflow.providers.agent_sdk:AgentSdkProvider",
        "python": "judgeflow.providers.python_function:PythonProvider",
    },
)
_KEYS_OF_SOME_PROVIDERS = ("platform", "schema_as", "server", "temperature", "max_budget_usd", "login")
_MOST_ADDED_TOKENS = 1000  # what an API adds to a prompt
_IMAGE_TOKENS, _MOST_IMAGE_TOKENS = 1600, 5000
_BYTES_IN_A_TOKEN = 3.5
# Tokens for a second of sound: OpenAI's rate, and Gemini's, which is the highest.
_OPENAI_TOKENS_A_SECOND, _MOST_TOKENS_A_SECOND = 10, 32
_LONGEST_REPLY = 128_000  # no API takes a larger max_tokens
_REPLY_TOKENS_UNTIL_MEASURED = 400
SECONDS_FOR_A_LOOKUP = 5


@dataclass(frozen=True)
class AttachmentPlace:
    """An attachment goes at this `offset` in the message, after its `caption`."""

    offset: int
    caption: str


@dataclass(frozen=True)
class JudgeRequest:
    """One turn: the system prompt, the message that holds the trace, and the schema to answer in.

    `audio_seconds` is the length of all the sound among its attachments.
    """

    system: str
    message: str
    schema: dict[str, Any]
    attachments: tuple[Attachment, ...] = ()
    max_tokens: int = 4096
    # The pytest fixture knows a request by its repr, and these follow from the rest.
    places: tuple[AttachmentPlace, ...] = field(default=(), repr=False)
    audio_seconds: float = field(default=0, repr=False)

    @property
    def parts(self) -> list[str | Attachment]:
        """The message's text and its attachments, in the order that the model reads them."""
        if not self.places:
            return [*self.attachments, self.message]
        parts: list[str | Attachment] = []
        done = 0
        for place, attachment in sorted(zip(self.places, self.attachments, strict=True), key=lambda one: one[0].offset):
            parts += [f"{self.message[done : place.offset]}\n{place.caption}".lstrip("\n"), attachment]
            done = place.offset
        rest = self.message[done:].lstrip("\n")
        return [*parts, rest] if rest.strip() else parts

    @property
    def text_bytes(self) -> int:
        captions = "".join(place.caption for place in self.places)
        return len(f"{self.system}{self.message}{captions}{json.dumps(self.schema)}".encode(errors="replace"))

    @property
    def images(self) -> int:
        """PDFs count too."""
        return sum(not is_of_a_recording(one.media_type) for one in self.attachments)

    @property
    def likely_tokens(self) -> int:
        """Without its sound."""
        return round(self.text_bytes / _BYTES_IN_A_TOKEN) + _IMAGE_TOKENS * self.images

    def with_more_room(self) -> "JudgeRequest":
        """For a reply that was cut off."""
        return replace(self, max_tokens=max(self.max_tokens, min(2 * self.max_tokens, _LONGEST_REPLY)))


@dataclass(frozen=True)
class Reply:
    text: str
    call: Call


Ask = Callable[[JudgeRequest], Reply | Failure]


class Batches(Protocol):
    def submit(self, requests: Mapping[str, JudgeRequest]) -> str: ...

    def made_since(self, moment: datetime, size: int) -> list[str]:
        """The ids of batches of this size, for finding one whose id was never received."""

    def has_ended(self, batch_id: str) -> bool: ...

    def results(self, batch_id: str) -> Iterator[tuple[str, Reply | Failure]]: ...


def provider_for(config: JudgeConfig, sources: Sources) -> "Provider":
    kind = PROVIDERS.get(config.provider)
    if kind is None:
        raise sources.error(f'there is no provider "{config.provider}". {suggest(config.provider, PROVIDERS.names())}')
    provider: Provider = kind(config, sources)
    return provider


class Provider(ABC):
    """Building one is cheap and imports no SDK, because `status` builds every judge."""

    own_keys: ClassVar[tuple[str, ...]] = ()
    is_billed: ClassVar[bool] = True

    def __init__(self, config: JudgeConfig, sources: Sources) -> None:
        self.config = config
        self.sources = sources
        if foreign := config.model_fields_set & set(_KEYS_OF_SOME_PROVIDERS) - set(self.own_keys):
            raise sources.error(f"the {config.provider} provider does not take `{min(foreign)}`. Remove it.")
        if "@" in urlsplit(config.base_url or "").netloc or "?" in (config.base_url or ""):
            raise sources.error("base_url is stored, so it may not hold a password or a query. Use api_key_env.")

    @abstractmethod
    def identity(self) -> object:
        """The settings that can change a reply, as a JSON value."""

    def identity_before_upgrade(self) -> object:
        """What the first release hashed, where that differs because its request was wrong."""
        return self.identity()

    def was_upgraded_from(self, settings: Mapping[str, Any]) -> bool:
        """Whether these earlier settings, which the first release hashed alike, also send the same request."""
        return True

    def check_settings(self) -> None:  # noqa: B027 - most providers have nothing to check
        """Refuse, before any call, what the API is known to reject."""

    def context_limit(self) -> int | None:
        """The most tokens that the model reads, if its server tells. It makes no billed call."""
        return None

    @property
    def can_listen(self) -> bool:
        return False

    @property
    def is_local(self) -> bool:
        return False

    @abstractmethod
    def open(self) -> AbstractContextManager[Ask]:
        """One try at a call, for many threads to make. It raises `RunStopped` for a fault that no trace will escape."""

    @property
    def has_batches(self) -> bool:
        return False

    def open_batches(self) -> AbstractContextManager[Batches]:
        raise self.sources.error(f"{self.config.platform or self.config.provider} has no batches. Leave out --batch.")

    def key(self) -> str | None:
        """The key that `api_key_env` names. With none, the SDK looks in its usual places."""
        if self.config.api_key_env and not os.environ.get(self.config.api_key_env):
            raise NoKey(f"{self.sources.file}: the variable that api_key_env names is not set. Set it to the key.")
        return os.environ[self.config.api_key_env] if self.config.api_key_env else None

    def price(self, answered_by: str | None = None) -> Price | None:
        """An unknown price is not zero. The built-in table is Anthropic's own, and other platforms set theirs."""
        own = self.sources.project.config.prices
        listed = built_in_prices() if self.config.provider != "openai-compatible" and not self.config.platform else {}
        names = [answered_by or "", self.config.model]
        price = next((table[name] for table in (own, listed) for name in names if name in table), None)
        return None if price and self.config.listen and price.audio_input is None else price

    @property
    def price_to_add(self) -> str:
        rates = "input: 0, output: 0, audio_input: 0" if self.config.listen else "input: 0, output: 0"
        return f'in dollars for a million tokens: `prices: {{"{self.config.model}": {{{rates}}}}}`'

    def likely_cost(self, request: JudgeRequest, reply_tokens: int | None = None) -> float | None:
        reply = min(reply_tokens or _REPLY_TOKENS_UNTIL_MEASURED, request.max_tokens)
        price = self.price()
        a_second = _OPENAI_TOKENS_A_SECOND if "gpt" in self.config.model else _MOST_TOKENS_A_SECOND
        tokens = Tokens(request.likely_tokens, reply, audio=round(a_second * request.audio_seconds))
        return cost_usd(price, tokens) if price else None

    def most_cost(self, request: JudgeRequest) -> float | None:
        """No token is shorter than a byte."""
        files = sum(len(one.data or "") for one in request.attachments if one.media_type == "application/pdf")
        prompt = request.text_bytes + _MOST_ADDED_TOKENS + files + _MOST_IMAGE_TOKENS * request.images
        audio, reply = round(_MOST_TOKENS_A_SECOND * request.audio_seconds), request.max_tokens
        worst = Tokens(prompt, reply, audio=audio), Tokens(0, reply, cache_write=prompt, audio=audio)
        price = self.price()
        return max(cost_usd(price, tokens) for tokens in worst) if price else None

    def call(self, model: str | None, request_id: str | None, tokens: Tokens | None, factor: float = 1) -> Call:
        """The record of a call that was answered."""
        model = model or self.config.model
        if tokens is None:
            return Call(model, request_id)
        cost = saved = None
        if price := self.price(model):
            cost = factor * cost_usd(price, tokens)
            saved = (
                factor * cost_usd(price, Tokens(tokens.prompt - tokens.audio, tokens.output, audio=tokens.audio)) - cost
            )
        return Call(model, request_id, tokens.prompt, tokens.output, cost, None, tokens.cache_read, saved)
