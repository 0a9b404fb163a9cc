"""Reading one version's verdicts."""

from collections.abc import Collection
from typing import Protocol

from judgeflow.sql import literal


class Versioned(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def version(self) -> str: ...


def verdicts_of(grader: Versioned) -> str:
    """A FROM clause with its last verdict on each content that a trace has had, in the columns of `VerdictRow`."""
    return f"(FROM resolved.attempts WHERE grader = {literal(grader.name)} AND version = {literal(grader.version)})"


def verdicts_of_any(graders: Collection[Versioned]) -> str:
    """The same for several."""
    versions = ", ".join(["NULL", *(literal(grader.version) for grader in graders)])
    addresses = ", ".join(["NULL", *(literal(f"{grader.name}@{grader.version}") for grader in graders)])
    return f"(FROM resolved.attempts WHERE version IN ({versions}) AND grader || '@' || version IN ({addresses}))"
