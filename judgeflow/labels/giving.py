"""One label, given by a person in the review app."""

from dataclasses import dataclass

from judgeflow.errors import JudgeflowError
from judgeflow.labels.choices import REVIEW
from judgeflow.labels.importing import keep_rule
from judgeflow.labels.spellings import Spellings
from judgeflow.project.folder import rule_hash
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.config import Criterion
from judgeflow.schemas.rows import LabelRow, RuleRow
from judgeflow.sql import Row
from judgeflow.store.labels import read_votes
from judgeflow.store.store import retried


@dataclass(frozen=True)
class Given:
    """An answer from a page. `rule` is the hash of the rule that the page showed. No outcome withdraws a label."""

    trace_id: str
    rule: str
    outcome: str | None = None
    category: str | None = None
    note: str | None = None


@retried
def give_label(workspace: Workspace, name: str, annotator: str, given: Given, columns: Row) -> LabelRow:
    """`name` is the criterion's. `columns` say which trace it is on, and how that was drawn."""
    criterion = workspace.criterion(name)
    if given.rule != rule_hash(criterion):
        raise JudgeflowError("The rule has changed since this page was opened. Copy your note, and reload it.")
    answer = _checked(given, criterion)
    # It takes no turn: a person must not wait for an erasure that is itself waiting for a long run.
    with workspace.editing(LabelRow) as snapshot:
        if not snapshot.read(RuleRow, criterion=name, rule_hash=given.rule):
            keep_rule(workspace, name, criterion)
        if answer["category"] and not criterion.categories:
            in_use = (vote.category for vote in read_votes(snapshot, name))
            answer["category"] = Spellings(criterion, in_use).of(answer["category"])
        row = LabelRow(**columns, **answer, criterion=name, rule_hash=given.rule, annotator=annotator, source=REVIEW)
        snapshot.add([row])
    return row


def _checked(given: Given, criterion: Criterion) -> Row:
    if given.outcome not in (None, *(("1", "2", "tie") if criterion.pairwise else ("pass", "fail"))):
        raise JudgeflowError(f'"{given.outcome}" is not an answer to this criterion.')
    category = (given.category or "").strip() or criterion.only_category(given.outcome or "")
    if criterion.categories and category and criterion.categories.get(category) != given.outcome:
        raise JudgeflowError(f'"{category}" is not a category that means {given.outcome}.')
    return {"outcome": given.outcome, "category": category, "note": (given.note or "").strip() or None}
