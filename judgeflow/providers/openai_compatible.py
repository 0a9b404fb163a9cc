"""Any server that speaks OpenAI's Chat Completions, through OpenAI's SDK."""

import re
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

from judgeflow.providers.base import Ask, Provider
from judgeflow.providers.servers import server_of

_TEXT_MODEL = re.compile(r"(^|/)(o\d|gpt-\d)(?!.*audio)")


class OpenAIProvider(Provider):
    own_keys = ("server", "temperature")

    def identity(self) -> object:
        """The address is no part of it, but the kind of server that the address implies shapes the request."""
        return self.identity_before_upgrade() | ({"server": server_of(self.config)} if self.config.base_url else {})

    def identity_before_upgrade(self) -> dict[str, object]:
        return self.config.model_dump(include={"model", "max_tokens", "effort", "temperature", "server"})

    def was_upgraded_from(self, settings: Mapping[str, Any]) -> bool:
        return bool(settings.get("base_url")) == bool(self.config.base_url)

    @property
    def can_listen(self) -> bool:
        """Any but OpenAI's own text models may."""
        return not _TEXT_MODEL.search(self.config.model.lower())

    @property
    def is_local(self) -> bool:
        return server_of(self.config) == "local"

    @contextmanager
    def open(self) -> Iterator[Ask]:
        from judgeflow.providers.openai_client import OpenAIClient  # the SDK is slow to import

        with closing(OpenAIClient(self)) as client:
            yield client.ask

    def context_limit(self) -> int | None:
        from judgeflow.providers.openai_client import OpenAIClient

        with closing(OpenAIClient(self)) as client:
            return client.loaded_context() or client.listed_context()
