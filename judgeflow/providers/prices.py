"""What a call costs, from the dated price table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from judgeflow.data import PRICES
from judgeflow.project.files import read_yaml
from judgeflow.schemas.config import Price

_CACHE_WRITE_FACTOR = 1.25
BATCH_FACTOR = 0.5


@dataclass(frozen=True)
class Tokens:
    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0
    audio: int = 0

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write + self.audio


def cost_usd(price: Price, tokens: Tokens) -> float:
    long = price.long_prompt
    rates = long if long and tokens.prompt > long.above_tokens else price
    per_million = (
        tokens.input * rates.input
        + tokens.cache_write * (_CACHE_WRITE_FACTOR * rates.input if rates.cache_write is None else rates.cache_write)
        + tokens.cache_read * (rates.input if rates.cache_read is None else rates.cache_read)
        + tokens.audio * (rates.input if price.audio_input is None else price.audio_input)
        + tokens.output * rates.output
    )
    return per_million / 1e6


def total_cost(costs: Sequence[float | None]) -> float | None:
    """None if any is not known."""
    return None if None in costs else sum(cost or 0 for cost in costs)


@cache
def built_in_prices() -> dict[str, Price]:
    return {model: Price(**price) for model, price in read_yaml(PRICES)["models"].items()}
