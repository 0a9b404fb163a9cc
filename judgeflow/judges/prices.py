"""What a call costs, from the dated price table."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from judgeflow.data import PRICES
from judgeflow.project.files import read_yaml

_CACHE_WRITE_FACTOR = 1.25


@dataclass(frozen=True)
class Tokens:
    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write


def cost_usd(model: str, tokens: Tokens) -> float | None:
    """None for a model that the table lacks: an unknown price is not zero."""
    price = _prices().get(model)
    if price is None:
        return None
    if (long := price.get("long_prompt")) and tokens.prompt > long["above_tokens"]:
        price = long
    per_million: float = (
        (tokens.input + _CACHE_WRITE_FACTOR * tokens.cache_write) * price["input"]
        + tokens.cache_read * price["cache_read"]
        + tokens.output * price["output"]
    )
    return per_million / 1e6


@cache
def _prices() -> dict[str, Any]:
    models: dict[str, Any] = read_yaml(PRICES)["models"]
    return models
