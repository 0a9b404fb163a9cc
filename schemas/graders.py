"""Grader files: the keys that every kind has, judges and recorded verdicts."""

from typing import Annotated, Literal

from pydantic import Field

from judgeflow.schemas.config import DEFAULT_CRITERION, AnyCase, Config


class GraderConfig(Config):
    kind: Annotated[str, AnyCase] = Field(description="What sort of grader it is")
    criterion: str = Field(default=DEFAULT_CRITERION, description="The question that this grader answers")
    description: str = Field(default="", description="A note for people. Not part of the version")
    needs_trust: bool | None = Field(
        default=None, description="Whether a release may lean on this grader only while it is trusted"
    )


class RecordedConfig(GraderConfig):
    revision: str = Field(default="1", description="Names the run of the outside judge that gave the verdicts")


class JudgeConfig(GraderConfig):
    provider: Annotated[str, AnyCase] = Field(default="anthropic", description="`anthropic` or `python`")
    model: str = Field(description="A model id or, for the `python` provider, `FILE.py:FUNCTION`")
    prompt: str | None = Field(default=None, description="A prompt file beside this one")
    reply_schema: str | None = Field(
        default=None, alias="schema", description="A JSON Schema file for the reply, beside this one"
    )
    examples: Annotated[int, Field(ge=0, strict=True)] | list[str] = Field(
        default=0, description="A count, or trace ids, from the train split"
    )
    max_tokens: int = Field(default=4096, ge=1, description="Longest reply, thinking included")
    effort: Annotated[Literal["low", "medium", "high", "xhigh", "max"] | None, AnyCase] = Field(
        default=None, description="The model's effort. Unset leaves the model's own default"
    )
    depends_on: list[str] = Field(
        default=[], description="Text files that a `python` provider reads, so that they count in the version"
    )
    concurrency: int = Field(default=8, ge=1, le=512, description="Calls at once. Not part of the version")
    base_url: str | None = Field(default=None, description="The API's address. Not part of the version")
