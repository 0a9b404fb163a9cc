"""Settling a disagreement between a grader and people, or a tie between people, and opening one again."""

from dataclasses import replace

from judgeflow.clock import now
from judgeflow.digest import digest
from judgeflow.errors import JudgeflowError
from judgeflow.graders.base import AnyGrader
from judgeflow.labels.choices import REVIEW
from judgeflow.labels.giving import Given, Reviewer, give_labels, take_back
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.config import Criterion
from judgeflow.schemas.rows import LabelRow, SettlementRow
from judgeflow.sql import Row
from judgeflow.store.labels import STANDING_VOTES, present_votes, read_said_by, ties
from judgeflow.store.snapshot import Snapshot
from judgeflow.trust.calibrate import disagreements

_CHOICES = ("judge_wrong", "label_wrong", "rule_unclear")
_MOST_LISTED = 200


def unsettled(snapshot: Snapshot, grader: AnyGrader) -> list[Row]:
    done = set(snapshot.column("SELECT trace_id FROM settlements WHERE version = $version", version=grader.version))
    return [row for row in disagreements(snapshot, grader) if row["trace_id"] not in done]


def settle(workspace: Workspace, grader: AnyGrader, reviewer: Reviewer, choice: str, given: Given) -> None:
    """For `label_wrong`, `given` is the right label. With no outcome, that is what the grader said."""
    trace_id, name = reviewer.trace.trace_id, grader.config.criterion
    with workspace.editing(SettlementRow) as snapshot:
        found = next((row for row in unsettled(snapshot, grader) if row["trace_id"] == trace_id), None)
        if choice not in _CHOICES or found is None:
            raise JudgeflowError("This is settled already, or the grader has changed. Reload the page.")
        if given.replaces not in (None, label_shown(found)):
            raise JudgeflowError("This trace's label has changed since it was shown. Reload the page.")
        if choice == "label_wrong":
            if not given.outcome:
                given = replace(
                    given, outcome=found["outcome"], category=category_taken(workspace.criterion(name), found)
                )
            give_labels(workspace, reviewer, [replace(given, criterion=name, replaces=None)])
        row = SettlementRow(
            trace_id=trace_id,
            criterion=name,
            grader=grader.name,
            version=grader.version,
            choice=choice,
            note=given.note or None,
            annotator=reviewer.annotator,
        )
        workspace.store.add([row])


def break_tie(workspace: Workspace, reviewer: Reviewer, given: Given) -> list[LabelRow]:
    with workspace.editing(SettlementRow) as snapshot:
        if not given.outcome or reviewer.trace.trace_id not in ties(snapshot, given.criterion):
            raise JudgeflowError("This tie is settled already. Reload the page.")
        votes = (vote for vote in present_votes(snapshot, given.criterion) if vote.trace_id == reviewer.trace.trace_id)
        categories = {vote.category for vote in votes if vote.outcome == given.outcome and vote.category}
        # Siding with an answer keeps its category, unless another is given.
        category = given.category or (categories.pop() if len(categories) == 1 else "")
        return give_labels(workspace, reviewer, [replace(given, category=category, replaces=None)])


def label_shown(disagreement: Row) -> str:
    return digest([disagreement["label_outcome"], disagreement["label_category"]])


def category_taken(criterion: Criterion, disagreement: Row) -> str:
    """The grader's category, if a label can have it. Empty if not."""
    category = disagreement["category"] or ""
    return criterion.category_named(category) or "" if criterion.categories else category


def reopen(workspace: Workspace, annotator: str, trace_id: str, version: str) -> None:
    """Undo one's own settlement, and the change that it made to the label."""
    with workspace.snapshot() as snapshot:
        query = "FROM settlements WHERE trace_id = $id AND version = $version AND annotator = $annotator"
        if not (found := snapshot.rows(query, id=trace_id, version=version, annotator=annotator)):
            raise JudgeflowError("That is not settled, or someone else settled it. Reload the page.")
        row = SettlementRow(**found[0])
        said = read_said_by(snapshot, annotator, trace_id)
    changes = [one for one in said if one.criterion == row.criterion and one.labelled_at <= row.recorded_at]
    if row.choice == "label_wrong" and changes:
        take_back(workspace, annotator, trace_id, [changes[-1].label_id])
    workspace.store.add([replace(row, choice="undone", note=None, recorded_at=now())])


def settled(snapshot: Snapshot) -> list[Row]:
    """The latest first. A tie has no `grader`, and a disagreement has an `outcome` only if its label was changed."""
    query = f"""
        WITH overruling AS (FROM {STANDING_VOTES} WHERE adjudicated AND source = $review)
        FROM (
            SELECT s.*, l.outcome, l.category FROM settlements s LEFT JOIN overruling l
                ON (l.trace_id, l.criterion, l.annotator) = (s.trace_id, s.criterion, s.annotator)
                AND choice = 'label_wrong'
            UNION ALL BY NAME
            SELECT trace_id, criterion, annotator, note, outcome, category, label_id, labelled_at AS recorded_at
            FROM overruling
            ANTI JOIN (FROM settlements WHERE choice = 'label_wrong') USING (trace_id, criterion, annotator)
        ) LEFT JOIN (SELECT trace_id, split FROM splits) USING (trace_id)
        ANTI JOIN forgotten USING (trace_id) ORDER BY recorded_at DESC LIMIT {_MOST_LISTED}
    """
    return snapshot.rows(query, review=REVIEW)
