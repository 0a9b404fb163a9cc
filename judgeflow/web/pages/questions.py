"""A criterion as a page asks it."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from judgeflow.labels.sides import turned
from judgeflow.project.folder import rule_hash
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.config import Criterion
from judgeflow.schemas.judges import RubricItem
from judgeflow.schemas.records import Trace
from judgeflow.schemas.rows import LabelRow
from judgeflow.traces.rows import is_pair

LONGEST_NOTE = 20_000
Typed = Annotated[str, Field(max_length=LONGEST_NOTE)]


@dataclass(frozen=True)
class Question:
    """`own` is the visitor's label, and `outcome` its answer by the places of the sides on the page."""

    name: str
    criterion: Criterion
    rule: str
    item: RubricItem | None
    own: LabelRow | None
    outcome: str | None


def question(workspace: Workspace, name: str, own: LabelRow | None = None, first: str | None = None) -> Question:
    criterion = workspace.criterion(name)
    item = workspace.rubric_definitions.get(name)
    return Question(name, criterion, rule_hash(criterion), item, own, turned(own.outcome if own else None, first))


def can_answer(criterion: Criterion, trace: Trace) -> bool:
    """A pair that has an output of its own too can be asked either way."""
    return is_pair(trace) if criterion.pairwise else not is_pair(trace) or trace.output is not None


def answerable(workspace: Workspace, trace: Trace) -> list[str]:
    """Without any criterion whose file is broken."""
    return [name for name, criterion in workspace.readable_criteria().items() if can_answer(criterion, trace)]
