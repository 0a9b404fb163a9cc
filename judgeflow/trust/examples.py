"""A label that a prompt shows as an example is part of the prompt, so changing it is an edit."""

from collections.abc import Iterator, Mapping

from judgeflow.errors import JudgeflowError
from judgeflow.graders.base import AnyGrader
from judgeflow.graders.load import load_grader, present_graders
from judgeflow.project.folder import ProjectFolder
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.graders import Example

Shown = Mapping[tuple[str, str], Example]  # by judge and trace

_PARTS = ("outcome", "category", "note")


def shown_by(grader: AnyGrader) -> Shown:
    return {
        (one.name, shown.trace_id): shown for one in grader.judges for shown in one.sources.definition.examples or ()
    }


def shown_in(project: ProjectFolder) -> Shown:
    return {key: shown for grader in present_graders(project).values() for key, shown in shown_by(grader).items()}


def changes(before: Shown, after: Shown) -> Iterator[Reason]:
    for (judge, trace_id), then in before.items():
        now = after.get((judge, trace_id))
        if parts := [part for part in _PARTS if now and getattr(now, part) != getattr(then, part)]:
            yield Reason(Why.EXAMPLE_CHANGED, parts=parts, trace_id=trace_id, judge=judge)


def changed_examples(grader: AnyGrader, version: str) -> list[Reason]:
    """Since that version of it."""
    if not (now := shown_by(grader)):
        return []
    try:
        return list(changes(shown_by(load_grader(grader.sources.project, f"{grader.name}@{version}")), now))
    except JudgeflowError:
        return []  # its files or examples are gone
