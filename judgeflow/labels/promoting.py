"""Turning a category of failure into a criterion of its own."""

import re
from collections.abc import Sequence
from dataclasses import replace

from judgeflow.errors import JudgeflowError, suggest
from judgeflow.labels.carry import copies
from judgeflow.labels.evidence import HAND_PICKED
from judgeflow.labels.rules import keep_rule
from judgeflow.project.criterion_file import criterion_text, write_criterion
from judgeflow.project.files import validate
from judgeflow.project.folder import check_name, rule_hash
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.config import Criterion
from judgeflow.schemas.results import LabelsRecoded
from judgeflow.schemas.rows import LabelRow
from judgeflow.sql import Row
from judgeflow.store.labels import present_votes
from judgeflow.store.store import retried


@retried
def promote_category(
    workspace: Workspace, source: str, category: str, name: str | None, rule: str | None
) -> LabelsRecoded:
    """A pass shows that a run is free of this failure. A fail for another reason does not, so it is not kept."""
    parent, wanted = workspace.criterion(source), Criterion.spelling(category)
    name = name or re.sub(r"[^\w.-]+", "", wanted)
    check_name(name, "criterion")
    if name in workspace.criterion_names():
        raise JudgeflowError(f"There is a criterion {name} already. Give the new one another with --name.")
    meaning = parent.definitions.get(parent.category_named(category) or "", "")
    rule = rule or f"A run passes unless it shows this failure: {category}. {meaning}"
    criterion = validate(Criterion, {"rule": rule}, "--rule")
    with workspace.editing(LabelRow) as snapshot:
        query = f"FROM {snapshot.whole_labels()} WHERE criterion = $name AND rule_is_current"
        labels, given = snapshot.rows(query, name=source), present_votes(snapshot, source)
        in_use = {vote.category for vote in given if vote.outcome == "fail" and vote.category}
        known = in_use | {one for one, outcome in parent.categories.items() if outcome == "fail"}
        if wanted not in map(Criterion.spelling, known):
            raise JudgeflowError(f'"{category}" is no category of failure of {source}. {suggest(category, known)}')
        kept = _still_answering(given, labels, wanted)
        # By a try that was cut short.
        done = {row.carried_from for row in snapshot.read(LabelRow, criterion=name, rule_hash=rule_hash(criterion))}
        # Without the other fails they are no longer the sample that was drawn.
        picked = [
            replace(vote, criterion=name, sampling=HAND_PICKED, sample=None)
            for vote in kept
            if vote.label_id not in done
        ]
        keep_rule(workspace, name, criterion)
        snapshot.add(copies(picked, criterion, [None] * len(picked)))
    return LabelsRecoded(
        criterion=name,
        labels=len(kept),
        recoded=sum(vote.outcome == "fail" for vote in kept),
        promoted_from=source,
        unanswered=sorted({vote.trace_id for vote in given} - {vote.trace_id for vote in kept}),
        file=write_criterion(workspace, name, criterion_text(workspace, name, criterion)),
    )


def _still_answering(votes: Sequence[LabelRow], labels: Sequence[Row], wanted: str) -> list[LabelRow]:
    """All of a trace's votes if all answer it, so that disagreement shows. Otherwise only those behind a label that
    answers it, since a vote that was outvoted would be left to decide alone.
    """

    def answers(outcome: str | None, category: str | None) -> bool:
        return outcome == "pass" or Criterion.spelling(category or "") == wanted

    partly_answered = {vote.trace_id for vote in votes if not answers(vote.outcome, vote.category)}
    deciding = {name for one in labels if answers(one["outcome"], one["category"]) for name in one["label_ids"]}
    return [
        vote
        for vote in votes
        if answers(vote.outcome, vote.category) and (vote.trace_id not in partly_answered or vote.label_id in deciding)
    ]
