"""Claude, through the Anthropic SDK: one turn, no tools, structured output."""

from collections.abc import Iterator
from contextlib import contextmanager

from judgeflow.judges.provider import Ask, Provider


class AnthropicProvider(Provider):
    def identity(self) -> object:
        return {
            "model": self.config.model,
            "max_tokens": self.config.max_tokens,
            "effort": self.config.effort,
        }

    @contextmanager
    def open(self) -> Iterator[Ask]:
        from judgeflow.judges.anthropic_client import AnthropicClient  # the SDK takes 3 s to import

        client = AnthropicClient(self.config, self.sources)
        try:
            yield client.ask
        finally:
            client.close()
