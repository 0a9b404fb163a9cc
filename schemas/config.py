"""Criteria files, the trust policy, and what every user's file is built on."""

import re
from datetime import timedelta
from fractions import Fraction
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, field_validator, model_validator

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_DURATION = re.compile(r"(\d{1,5}) ?(s|seconds?|m|minutes?|h|hours?|d|days?|w|weeks?)")


def _lower_case(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def parse_duration(text: str) -> timedelta:
    match = _DURATION.fullmatch(text.strip().lower())
    if not match:
        raise ValueError("write a whole number and a unit (s, m, h, d or w), such as 90d")
    return timedelta(seconds=int(match[1]) * _SECONDS[match[2][0]])


def _checked_duration(text: str) -> str:
    parse_duration(text)
    return text


def exactly(number: float) -> Fraction:
    """The decimal that the user wrote, not the nearest binary float."""
    return Fraction(str(number))


def listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


Several = Annotated[list[str], BeforeValidator(listed)]
Duration = Annotated[str, AfterValidator(_checked_duration)]
AnyCase = BeforeValidator(_lower_case)
Outcome = Literal["pass", "fail"]
Winner = Literal["1", "2", "tie"]


class Config(BaseModel, extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True):
    """A part of a user's file. A misspelt key is an error, never a silent default."""


class SplitShares(Config):
    train: float = Field(default=0.15, ge=0.10, le=0.20, description="Share of labels for few-shot examples")
    dev: float = Field(default=0.425, ge=0.40, le=0.45, description="Share for improving a grader")
    test: float = Field(default=0.425, ge=0.40, le=0.45, description="Share held back for certificates")
    salt: str = Field(default="judgeflow", description="Any text. Another one shuffles new labels into other splits")

    @model_validator(mode="after")
    def _add_up(self) -> Self:
        if (total := sum(self.shares.values())) != 1:
            raise ValueError(f"train, dev and test add up to {float(total):g}; make them add up to 1")
        return self

    @property
    def shares(self) -> dict[str, Fraction]:
        return {"train": exactly(self.train), "dev": exactly(self.dev), "test": exactly(self.test)}


class TrustPolicy(Config):
    min_tpr: float = Field(
        default=0.85,
        ge=0,
        le=1,
        description="Of the traces that people passed, the least share that a grader must pass",
    )
    min_tnr: float = Field(
        default=0.85,
        ge=0,
        le=1,
        description="Of the traces that people failed, the least share that a grader must catch",
    )
    min_kappa: float = Field(
        default=0.6, ge=-1, le=1, description="The least agreement beyond chance, as Cohen's kappa"
    )
    min_labels: int = Field(default=40, ge=1, description="A certificate needs at least this many labels")
    min_per_class: int = Field(
        default=10, ge=1, description="A certificate needs at least this many labels that pass, and as many that fail"
    )
    require: Annotated[Literal["point", "confirmed"], AnyCase] = Field(
        default="point", description="With `confirmed`, a grader must be 95% sure to meet the thresholds"
    )
    valid_for: Duration = Field(default="90d", description="How long a certificate lasts, in s, m, h, d or w")
    max_test_looks: int = Field(default=5, ge=1, description="How many certificates a test label may be used for")

    @property
    def least_by_class(self) -> dict[str, float]:
        return {"pass": self.min_tpr, "fail": self.min_tnr}

    @property
    def lifetime(self) -> timedelta:
        return parse_duration(self.valid_for)


class Rates(Config):
    input: float = Field(ge=0, description="Dollars for a million input tokens")
    output: float = Field(ge=0, description="Dollars for a million output tokens")
    cache_read: float | None = Field(default=None, ge=0, description="For cached input. Default: as input")
    cache_write: float | None = Field(
        default=None, ge=0, description="For input that is written to the cache. Default: 1.25 times input"
    )


class LongPromptRates(Rates):
    above_tokens: int = Field(description="Prompts longer than this pay these rates")


class Price(Rates):
    long_prompt: LongPromptRates | None = None
    audio_input: float | None = Field(
        default=None, ge=0, description="For a million tokens of sound that a judge hears"
    )
    audio_minute: float | None = Field(
        default=None, ge=0, description="For a minute of transcription. With it, input and output may be left out"
    )

    @model_validator(mode="before")
    @classmethod
    def _by_the_minute(cls, given: object) -> object:
        return {"input": 0, "output": 0, **given} if isinstance(given, dict) and "audio_minute" in given else given


class Criterion(Config):
    rule: str = Field(description="When a trace passes. People and judges answer this same text")
    categories: dict[str, Annotated[Outcome, AnyCase]] = Field(
        default={}, description="Each category and the outcome that it implies"
    )
    pairwise: bool = Field(default=False, description="The question is which of two outputs is better: 1, 2 or tie")
    definitions: dict[str, str] = Field(default={}, description="What a category means, by its name. Judges read it")

    @property
    def answers(self) -> tuple[str, ...]:
        return get_args(Winner if self.pairwise else Outcome)

    @model_validator(mode="after")
    def _one_kind_of_answer(self) -> Self:
        if self.pairwise and self.categories:
            raise ValueError("a pairwise criterion has no categories")
        if name := min(self.definitions.keys() - self.categories.keys(), default=None):
            raise ValueError(f'definitions has "{name}", which is not in categories')
        return self

    @field_validator("rule")
    @classmethod
    def _tidy(cls, rule: str) -> str:
        if not rule.strip():
            raise ValueError("write when a trace passes")
        return "\n".join(line.rstrip() for line in rule.strip().splitlines())

    @field_validator("categories")
    @classmethod
    def _sorted(cls, categories: dict[str, Outcome]) -> dict[str, Outcome]:
        if categories and set(categories.values()) != {"pass", "fail"}:
            raise ValueError("give at least one category that passes and one that fails, such as success: pass")
        if len({cls.spelling(name) for name in categories}) < len(categories):
            raise ValueError("two categories differ only in case or punctuation; rename one")
        # The order of YAML keys must not reach a prompt, or it would be part of the version.
        return dict(sorted(categories.items()))

    @staticmethod
    def spelling(category: str) -> str:
        """What "Scope creep", "scope_creep" and "scope-creep" have in common."""
        return re.sub(r"[\s_-]+", "-", category.strip().casefold())

    def category_named(self, text: str) -> str | None:
        return next((name for name in self.categories if self.spelling(name) == self.spelling(text)), None)

    def only_category(self, outcome: str) -> str | None:
        """The category that an outcome implies, when just one has that outcome."""
        names = [name for name, implied in self.categories.items() if implied == outcome]
        return names[0] if len(names) == 1 else None
