"""Grader files: the keys that every kind has, recorded verdicts, and the definition kept of each version."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from judgeflow.schemas.config import AnyCase, Config, Criterion
from judgeflow.schemas.names import DEFAULT_CRITERION, NAME_PATTERN


class GraderConfig(Config):
    kind: Annotated[str, AnyCase] = Field(description="What sort of grader it is")
    criterion: str = Field(default=DEFAULT_CRITERION, description="The question that this grader answers")
    description: str = Field(default="", description="A note for people. Not part of the version")
    needs_trust: bool | None = Field(
        default=None, description="Whether a release may lean on this grader only while it is trusted"
    )
    when: str | None = Field(default=None, description="A SQL condition. Other traces are `not_applicable`")


class CanTranscribe(GraderConfig):
    transcriber: str | None = Field(
        default=None,
        pattern=f"^{NAME_PATTERN}$",
        description="A file in `graders/transcribers/`, by name. It turns recordings into words",
    )


class RecordedConfig(GraderConfig):
    when: None = Field(default=None, description="Not for recorded verdicts")
    revision: str = Field(default="1", description="Names the revision of the outside judge that gave the verdicts")


class Example(BaseModel, frozen=True, defer_build=True):
    """A labelled train trace in a prompt. Its text stays in the store."""

    trace_id: str
    content_hash: str
    outcome: str
    category: str | None
    note: str | None
    # Its system prompt leaves out what an earlier example showed. Unset, it is in no hash.
    is_abridged: bool = Field(default=False, exclude_if=lambda value: not value)


class Definition(BaseModel, defer_build=True):
    """A grader's file with all that it refers to. The store keeps one for each version."""

    config: dict[str, Any]
    files: dict[str, str] = {}
    criterion: Criterion | None = None
    examples: list[Example] | None = None
    folders: dict[str, str] = {}
    members: dict[str, str] = {}
    examples_stay: bool = False  # unset before format 6, when they were chosen afresh each time, in another way
