"""A trace and a verdict, as graders see them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from judgeflow.schemas.columns import Name, Text
from judgeflow.schemas.config import Outcome, Winner

NO_VERDICT = "no_verdict"  # the cause of the error where an outside judge gave none
STORED_AS = re.compile("media:[0-9a-f]{64}")  # the name of a recording in the store


@dataclass(frozen=True)
class Step:
    """A message, a tool call or a tool result. Only a call has a `tool_name`. An unread step holds JSON."""

    role: Text
    kind: Literal["text", "thinking", "tool_call", "tool_result", "attachment", "unread"]
    content: Text | None = None
    tool_name: Text | None = None
    tool_arguments: Text | None = None
    tool_call_id: Text | None = None
    is_error: bool = False


@dataclass(frozen=True)
class Attachment:
    """An image, a PDF or a recording. `data` is base64, or None for a path or URL that was not opened.

    A recording that is in the store has `stored_as`.
    """

    name: str
    media_type: str | None = None
    data: str | None = None
    stored_as: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Utterance:
    """Words that a transcriber heard. `start` and `end` are seconds into the trace's `recording`, counted from 1."""

    recording: int
    speaker: str | None
    start: float | None
    end: float | None
    text: str


@dataclass(frozen=True)
class Trace:
    """One run of the system under test. A grader that has a `transcriber` is given its `speech`."""

    trace_id: str
    content_hash: str = ""
    input: str | None = None
    output: str | None = None
    reference: list[str] | None = None
    steps: list[Step] = field(default_factory=list)
    messages: list[dict[str, Any]] | None = None
    state: Any = None
    metadata: dict[str, Any] = field(default_factory=dict)
    output_1: str | None = None
    output_2: str | None = None
    attachments: list[Attachment] = field(default_factory=list)
    speech: list[Utterance] = field(default_factory=list)


@dataclass(frozen=True)
class Call:
    """What a model call used. A cost that is not known is None, never zero."""

    answered_by: Name | None = None
    request_id: Name | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    latency_ms: float | None = None
    cached_tokens: int | None = None
    cache_saved_usd: float | None = None
    error_cause: Name | None = None


@dataclass(frozen=True)
class Answer:
    outcome: Outcome | Winner
    evidence: str | None = None
    category: str | None = None
    score: float | None = None
    details: dict[str, Any] = field(default_factory=dict)
    reply: str | None = None
    calls: Sequence[Call] = ()


@dataclass(frozen=True)
class Failure:
    """The grader gave no answer. With no outcome, it cannot be averaged into a pass rate."""

    cause: str
    message: str
    retryable: bool = False
    reply: str | None = None
    calls: Sequence[Call] = ()
    details: dict[str, Any] = field(default_factory=dict)
    retry_after: float | None = None


@dataclass(frozen=True)
class NotApplicable:
    """The grader's question does not arise for this trace."""


Verdict = Answer | Failure | NotApplicable


class CannotGrade(Exception):
    """Raised while grading a trace to give that trace an error verdict."""

    def __init__(self, cause: str, message: str, **fields: Any) -> None:
        super().__init__(message)
        self.failure = Failure(cause, message, **fields)
