"""Claude, through the Anthropic SDK: one turn, answered in a schema."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager

from judgeflow.providers.base import Ask, Batches, Provider
from judgeflow.providers.efforts import check_effort
from judgeflow.schemas.judges import JudgeConfig


def offers_a_tool(config: JudgeConfig) -> bool:
    """Bedrock Mantle is reported to reject `output_config.format` for every model."""
    return config.schema_as == "tool" or (config.schema_as is None and config.platform == "bedrock-mantle")


class AnthropicProvider(Provider):
    own_keys = ("platform", "schema_as")

    def identity(self) -> object:
        return self.identity_before_upgrade() | ({"schema_as": "tool"} if offers_a_tool(self.config) else {})

    def identity_before_upgrade(self) -> dict[str, object]:
        config = self.config
        identity: dict[str, object] = config.model_dump(include={"model", "max_tokens", "effort"})
        if config.platform:
            identity["platform"] = config.platform
        if config.schema_as == "tool":
            identity["schema_as"] = "tool"
        return identity

    def check_settings(self) -> None:
        check_effort(self.config, self.sources)

    def context_limit(self) -> int | None:
        from judgeflow.providers.anthropic_client import AnthropicClient

        if self.config.platform:
            return None
        with closing(AnthropicClient(self)) as client:
            return client.context_limit()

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
