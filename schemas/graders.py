"""Grader files: the keys that every kind has, and recorded verdicts."""

from typing import Annotated

from pydantic import Field

from judgeflow.schemas.config import DEFAULT_CRITERION, AnyCase, Config


class GraderConfig(Config):
    kind: Annotated[str, AnyCase] = Field(description="What sort of grader it is")
    criterion: str = Field(default=DEFAULT_CRITERION, description="The question that this grader answers")
    description: str = Field(default="", description="A note for people. Not part of the version")
    needs_trust: bool | None = Field(
        default=None, description="Whether a release may lean on this grader only while it is trusted"
    )
    when: str | None = Field(default=None, description="A SQL condition. Other traces are `not_applicable`")


class RecordedConfig(GraderConfig):
    when: None = Field(default=None, description="Not for recorded verdicts")
    revision: str = Field(default="1", description="Names the run of the outside judge that gave the verdicts")
