"""Reading one version's verdicts."""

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
