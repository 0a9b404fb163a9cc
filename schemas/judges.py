"""The files of graders that ask a model."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from judgeflow.schemas.config import AnyCase, Config, Criterion, Several
from judgeflow.schemas.graders import CanTranscribe
from judgeflow.schemas.stacks import RULE_FIELD, Rule


class CallSettings(Config):
    """Those that judges and transcribers share."""

    depends_on: Several = Field(
        default=[], description="Text files that a `python` provider reads, so that they count in the version"
    )
    concurrency: int = Field(default=8, ge=1, le=512, description="Calls at once. Not part of the version")
    base_url: str | None = Field(
        default=None, description="The API's address. Not part of the version, though the `server` that it implies is"
    )
    api_key_env: str | None = Field(
        default=None, description="The environment variable that holds the key, if it is not the provider's usual one"
    )
    retries: int = Field(default=5, ge=0, le=20, description="Further tries after a fault of the API or the network")
    timeout_seconds: float = Field(default=600, gt=0, description="Longest wait for one reply")


class JudgeConfig(CallSettings, CanTranscribe):
    provider: Annotated[str, AnyCase] = Field(
        default="anthropic", description="`anthropic`, `openai-compatible`, `agent-sdk` or `python`"
    )
    platform: Annotated[Literal["bedrock", "bedrock-mantle", "vertex", "foundry"] | None, AnyCase] = Field(
        default=None, description="For `anthropic`: `bedrock`, `bedrock-mantle`, `vertex` or `foundry`"
    )
    schema_as: Annotated[Literal["format", "tool"] | None, AnyCase] = Field(
        default=None,
        description="For `anthropic`: send the schema as a `format` or a `tool`. Default: `tool` on `bedrock-mantle`",
    )
    server: Annotated[Literal["openai", "hosted", "local"] | None, AnyCase] = Field(
        default=None,
        description="For `openai-compatible`: `openai`, `hosted` or `local`. Default: from base_url and the model",
    )
    model: str = Field(description="A model id or, for the `python` provider, `FILE.py:FUNCTION`")
    prompt: str | None = Field(default=None, description="A prompt file beside this one")
    reply_schema: str | None = Field(
        default=None, alias="schema", description="A JSON Schema file for the reply, beside this one"
    )
    fields: dict[Literal["outcome", "category", "evidence", "score", "label", "winner"], str] = Field(
        default={}, description="What your schema calls each field, as in `{outcome: verdict}`"
    )
    examples: Annotated[int, Field(ge=0, strict=True)] | list[str] = Field(
        default=0, description="A count, or trace ids, from the train split"
    )
    attachments: Annotated[Literal["send", "with-steps", "ignore"], AnyCase] = Field(
        default="send",
        description="`send` puts them before the text, and `with-steps` each after its own line. `ignore` sends none",
    )
    listen: bool = Field(default=False, description="Send sound itself, to a model that takes it")
    frames: int | None = Field(default=None, ge=1, le=100, description="Show each video as at most this many frames")
    scene_change: float = Field(
        default=0.0005, gt=0, le=1, description="With `frames`: the share of the picture that changes in a new scene"
    )
    max_tokens: int = Field(default=4096, ge=1, description="Longest reply, thinking included")
    effort: Annotated[Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None, AnyCase] = Field(
        default=None, description="The model's effort. Unset leaves the model's own default"
    )
    temperature: float | None = Field(default=None, ge=0, le=2, description="For `openai-compatible`")
    max_budget_usd: float = Field(default=1, gt=0, description="For `agent-sdk`: its own limit on one call")
    login: bool = Field(default=False, description="For `agent-sdk`: use a Claude login, and not a key")
    shorten_to: int | None = Field(
        default=None,
        ge=200,
        description="Cut the middle out of a trace, input or output longer than this many characters",
    )
    batch_size: int = Field(default=100_000, ge=2, le=100_000, description="Most requests in one batch")

    @property
    def takes_recordings(self) -> bool:
        return bool(self.listen or self.frames or self.transcriber)

    @property
    def keeps_attachments_in_place(self) -> bool:
        return self.attachments == "with-steps" or self.takes_recordings

    @model_validator(mode="after")
    def _media_fit(self) -> Self:
        if self.attachments == "ignore" and (self.listen or self.frames):
            raise ValueError("with `attachments: ignore` it is sent no recording; remove that, or listen and frames")
        if "scene_change" in self.model_fields_set and not self.frames:
            raise ValueError("scene_change goes with frames; add that, such as `frames: 12`")
        if self.examples and self.takes_recordings:
            raise ValueError("an example shows no recording, so this judge takes none; describe any in its prompt")
        return self


class LabelConfig(JudgeConfig):
    labels: list[str] = Field(min_length=2, description="The labels to choose from")
    passing: Several = Field(min_length=1, description="Those that pass")

    @model_validator(mode="after")
    def _among_the_labels(self) -> Self:
        if len({label.lower() for label in self.labels}) < len(self.labels):
            raise ValueError("two labels differ only in case; rename one")
        if label := min(set(self.passing) - set(self.labels), default=None):
            raise ValueError(f'passing has "{label}", which is not in labels')
        return self


class ScoreConfig(JudgeConfig):
    range: tuple[float, float] = Field(default=(0, 1), description="The lowest and the highest score")
    threshold: float = Field(description="The least score that passes")

    @model_validator(mode="after")
    def _in_range(self) -> Self:
        low, high = self.range
        if low >= high or not low <= self.threshold <= high:
            raise ValueError("write range as [lowest, highest], with threshold inside it")
        return self


class RubricItem(Config):
    name: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,49}$", description="Letters, digits, `-` and `_`")
    definition: str = Field(min_length=1, description="When the item passes")
    pass_examples: Several = Field(default=[], description="Short examples that pass")
    fail_examples: Several = Field(default=[], description="Short examples that fail")

    @property
    def criterion(self) -> Criterion:
        return Criterion(rule=self.definition)


class RubricConfig(JudgeConfig):
    items: list[RubricItem] = Field(min_length=1, description="Judged in one call")
    unsure: Annotated[Literal["fail", "pass", "error"], AnyCase] = Field(
        default="fail", description="What an item counts as when the judge is unsure"
    )
    rule: Rule = RULE_FIELD

    @model_validator(mode="after")
    def _fits(self) -> Self:
        self.rule.check_against([item.name for item in self.items])
        if self.reply_schema or self.fields:
            raise ValueError("a rubric's schema is made from its items; remove schema and fields")
        return self


class PairwiseConfig(JudgeConfig):
    @model_validator(mode="after")
    def _no_examples(self) -> Self:
        if self.examples:
            raise ValueError("a pairwise judge takes no examples; write any into its prompt")
        return self
