"""Claude, through the Anthropic SDK: one turn, no tools, structured output."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager

from judgeflow.providers.base import Ask, Batches, Provider


class AnthropicProvider(Provider):
    own_keys = ("platform",)

    def identity(self) -> object:
        config = self.config
        platform = {"platform": config.platform} if config.platform else {}
        return {"model": config.model, "max_tokens": config.max_tokens, "effort": config.effort, **platform}

    @contextmanager
    def open(self) -> Iterator[Ask]:
        from judgeflow.providers.anthropic_client import AnthropicClient  # the SDK takes 3 s to import

        with closing(AnthropicClient(self)) as client:
            yield client.ask

    @property
    def has_batches(self) -> bool:
        return self.config.platform is None

    def open_batches(self) -> AbstractContextManager[Batches]:
        if not self.has_batches:
            return super().open_batches()
        from judgeflow.providers.anthropic_batches import AnthropicBatches

        return closing(AnthropicBatches(self))
